"""The base of the public corpora, which come from a local copy, a mirror or the upstream download."""

from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from lingauge.config.corpora import CorpusSettings
from lingauge.corpora.base import Bitext, Corpus
from lingauge.corpora.spec import CorpusSpec
from lingauge.errors import InputError
from lingauge.fetching.fetcher import Fetcher
from lingauge.io.text import read_jsonl


class PublicCorpus(Corpus):
    file_pattern: ClassVar[str]
    """A glob of the corpus's files, relative to its root directory."""
    known_issues: ClassVar[Mapping[str, str]] = {}
    """Notes for the report on the text of a language, by language code."""

    def __init__(self, spec: CorpusSpec, settings: CorpusSettings, fetcher: Fetcher) -> None:
        self._label = spec.label
        self._root: Path | None
        if settings.path:
            self._root = self._find_root(settings.path)
        elif settings.url:
            self._root = self._fetch_from_archive(fetcher, settings.url)
        else:
            self._root = self._download_corpus(fetcher)
        self._languages = frozenset(
            self._index_files(self._root) if self._root else self._list_published_languages()
        )

    def list_languages(self) -> frozenset[str]:
        return self._languages

    def read_bitext(self, source: str, target: str) -> Bitext | None:
        return self._read_direction(self._root, source, target) if self._root else None

    def get_notes(self, language: str) -> list[str]:
        return [self.known_issues[language]] if language in self.known_issues else []

    @abstractmethod
    def _download_corpus(self, fetcher: Fetcher) -> Path | None:
        """Return the root directory of the upstream download, or None if an offline `fetcher` lacks it."""

    @abstractmethod
    def _list_published_languages(self) -> set[str]:
        """Return the languages of the upstream release."""

    @abstractmethod
    def _index_files(self, root: Path) -> set[str]:
        """Locate each language's files under `root`, without reading their text, and return the languages."""

    @abstractmethod
    def _read_direction(self, root: Path, source: str, target: str) -> Bitext: ...

    def _fetch_from_archive(self, fetcher: Fetcher, url: str, sha256: str | None = None) -> Path | None:
        directory = fetcher.fetch_archive(url, sha256=sha256)
        return self._find_root(directory) if directory else None

    def _fetch_from_hub(self, fetcher: Fetcher, name: str, pattern: str) -> Path | None:
        snapshot = fetcher.fetch_hub_files(name, [pattern], kind="dataset")
        if snapshot is None:
            return None
        directory, self.revision = snapshot
        if not any(directory.glob(pattern)):
            raise InputError(f"{name} on the Hub has no files like {pattern}. Set `path` to a local copy.")
        return directory

    def _find_root(self, directory: Path) -> Path:
        """Return the corpus root, which may be `directory`, its parent, or up to two levels below it."""
        if not directory.is_dir():
            raise InputError(
                f"{directory} is not a directory. Correct `path`, or remove it to download {self._label}."
            )
        root_depth = len(Path(self.file_pattern).parts) - 1
        for prefix in ("", "*/", "*/*/"):
            roots = {file.parents[root_depth] for file in directory.glob(prefix + self.file_pattern)}
            if len(roots) > 1:
                copies = ", ".join(sorted(map(str, roots)))
                raise InputError(
                    f"{directory} contains several copies of {self._label}. Set `path` to one: {copies}."
                )
            if roots:
                return roots.pop()
        if any(file.is_relative_to(directory) for file in directory.parent.glob(self.file_pattern)):
            return directory.parent
        raise InputError(
            f"{directory} contains no {self._label} files ({self.file_pattern}). "
            "Provide a copy in the upstream layout, or remove `path` and `url` to download it."
        )


def read_jsonl_fields(path: Path, field_types: Mapping[str, type | tuple[type, ...]]) -> list[list[Any]]:
    """Return one column per key of `field_types`. Every record of `path` must have it, with that type."""
    records = dict(read_jsonl(path))
    if not records:
        raise InputError(f"{path} is empty. Use the unmodified upstream file.")
    columns = [[record.get(field_name) for record in records.values()] for field_name in field_types]
    for (field_name, field_type), column in zip(field_types.items(), columns, strict=True):
        is_valid = list(map(isinstance, column, [field_type] * len(column), strict=True))
        if not all(is_valid):
            number = list(records)[is_valid.index(False)]
            raise InputError(
                f"{path}, line {number}, has no valid '{field_name}'. Use the unmodified upstream file."
            )
    return columns
