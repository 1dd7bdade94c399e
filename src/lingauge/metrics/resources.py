"""The data files and library versions that determine scores. Planning imports this, so it avoids numpy."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from lingauge.errors import InputError
from lingauge.storage.keys import hash_file, hash_value

IDENTIFIER_MODEL = Path(__file__).parent / "lexical" / "identifier_model" / "ngrams.npz"


@dataclass(frozen=True)
class Resource:
    """A file that a metric needs and no library ships."""

    name: str
    url: str
    variable: str
    """The environment variable that points to a local copy."""
    description: str
    marker_file: str | None = None
    """If set, a local copy may also be a directory that contains this file."""

    def find_local_path(self) -> Path | None:
        """Return the path in the environment variable `variable`, or None if it is unset."""
        value = os.environ.get(self.variable)
        if not value:
            return None
        path = Path(value).expanduser().resolve()
        if not (path.is_file() or (self.marker_file and (path / self.marker_file).is_file())):
            raise InputError(
                f"{self.variable} is {value}, which is not {self.description}. Correct or unset it."
            )
        return path

    def compute_fingerprint(self, default_fingerprint: str) -> str:
        """Return a checksum of the local copy, or `default_fingerprint` if `url` is used."""
        path = self.find_local_path()
        if path is None:
            return default_fingerprint
        files = sorted(file for file in path.iterdir() if file.is_file()) if path.is_dir() else [path]
        return "local-" + hash_value(list(map(compute_checksum, files)))[:12]


SENTENCEPIECE = Resource(
    "sentencepiece",
    "https://dl.fbaipublicfiles.com/large_objects/nllb/models/spm_200/flores200_sacrebleu_tokenizer_spm.model",
    "LINGAUGE_SPBLEU_MODEL",
    "a SentencePiece model file",
)
WORDNET = Resource(
    "wordnet",
    "https://raw.githubusercontent.com/nltk/nltk_data/gh-pages/packages/corpora/wordnet.zip",
    "LINGAUGE_WORDNET",
    "nltk's wordnet.zip or a directory of WordNet's database files",
    marker_file="index.noun",
)


def compute_checksum(path: Path) -> str:
    """Return the checksum of `path`, cached until the file is modified."""
    return _hash_file_version(path, path.stat().st_mtime_ns)


@cache
def _hash_file_version(path: Path, modified_time: int) -> str:
    return hash_file(path)


@cache
def get_library_version(distribution: str) -> str:
    from importlib import metadata  # Slow to import, and most commands never build a signature.

    return metadata.version(distribution)
