"""Corpora with one file per language, aligned by line number."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from lingauge.corpora.base import Bitext
from lingauge.errors import InputError
from lingauge.io.text import count_lines_with_text, read_segments


@lru_cache(maxsize=8)
def make_line_ids(line_count: int) -> tuple[str, ...]:
    return tuple(map(str, range(1, line_count + 1)))


def check_line_counts(first_path: Path, first_count: int, second_path: Path, second_count: int) -> None:
    if first_count != second_count:
        raise InputError(
            f"{first_path} has {first_count:,} lines but {second_path} has {second_count:,}. "
            "Both need the same segments, one on each line, in the same order."
        )
    if first_count == 0:
        raise InputError(f"{first_path} and {second_path} are empty. Put one segment on each line.")


class AlignedFiles:
    """Caches only the last direction, so the pivot language is read once and memory use is constant."""

    def __init__(self, files: Mapping[str, Path], documents: Sequence[str] = ()) -> None:
        self.files = files
        self._documents = documents
        self._cached_lines: dict[str, list[str]] = {}

    def read_bitext(self, source: str, target: str) -> Bitext:
        self._cached_lines = {
            code: self._cached_lines.get(code) or read_segments(self.files[code]) for code in (source, target)
        }
        line_count = min(map(len, self._cached_lines.values()))
        sources, references = (
            _strip_trailing_blanks(self._cached_lines[code], line_count) for code in (source, target)
        )
        check_line_counts(self.files[source], len(sources), self.files[target], len(references))
        ids = make_line_ids(line_count)
        # A truncated copy no longer matches the upstream list of documents.
        documents = self._documents if len(self._documents) == line_count else ids
        return Bitext(ids, documents, sources, references, ids)


def _strip_trailing_blanks(lines: list[str], line_count: int) -> list[str]:
    """Truncate `lines` to `line_count` if only blank lines follow, which editors leave."""
    return lines[:line_count] if count_lines_with_text(lines) <= line_count < len(lines) else lines
