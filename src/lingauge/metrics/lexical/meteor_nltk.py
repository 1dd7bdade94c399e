"""nltk's METEOR with its defaults (Porter stems and English WordNet), whatever the language."""

import io
import warnings
import zipfile
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from lingauge.errors import InputError, import_extra
from lingauge.metrics.lexical.tokenized_pair import TokenizedPair
from lingauge.metrics.resources import WORDNET

_WORD_CACHE_SIZE = 1 << 17
_PLACEHOLDER_LEXNAMES = "".join(f"{number} - 0\n" for number in range(100))


def score_meteor_nltk(pair: TokenizedPair) -> list[float]:
    return pair.resources.load_resource(WORDNET, NltkMeteor).score_segments(pair.hypotheses, pair.references)


def load_wordnet(path: Path) -> Any:
    """Return nltk's reader of `path`: wordnet.zip or a directory of WordNet's database files."""
    data = import_extra("nltk.data", "paper")
    reader = import_extra("nltk.corpus.reader.wordnet", "paper").WordNetCorpusReader
    # nltk reads only from directories on its data path.
    directory = str(path if path.is_dir() else path.parent)
    if directory not in data.path:
        data.path.append(directory)

    class SynonymReader(reader):  # type: ignore[misc, valid-type]
        def map_wn(self) -> None:
            """The map between WordNet versions serves other languages, and needs a second download."""

        def open(self, file: str) -> Any:
            """METEOR uses no category names, and Debian's WordNet has no list of them."""
            return io.StringIO(_PLACEHOLDER_LEXNAMES) if file == "lexnames" else super().open(file)

    try:
        with warnings.catch_warnings(action="ignore"):
            return SynonymReader(
                str(path) if path.is_dir() else data.ZipFilePathPointer(str(path), "wordnet/"), None
            )
    except (OSError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(
            f"Cannot read {path} as WordNet ({error}). Specify {WORDNET.description}."
        ) from error


class NltkMeteor:
    def __init__(self, wordnet_path: str) -> None:
        self._score = import_extra("nltk.translate.meteor_score", "paper").single_meteor_score
        porter = import_extra("nltk.stem.porter", "paper").PorterStemmer()
        self._stemmer = SimpleNamespace(stem=lru_cache(_WORD_CACHE_SIZE)(porter.stem))
        self._wordnet = SimpleNamespace(
            synsets=lru_cache(_WORD_CACHE_SIZE)(load_wordnet(Path(wordnet_path)).synsets)
        )

    def score_segments(self, hypotheses: Sequence[str], references: Sequence[str]) -> list[float]:
        return [
            self._score(reference.split(), hypothesis.split(), stemmer=self._stemmer, wordnet=self._wordnet)
            for hypothesis, reference in zip(hypotheses, references, strict=True)
        ]
