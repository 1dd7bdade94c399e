"""Validate local data files at plan time: small ones fully, large ones in part. Workers check every row."""

import json
from collections.abc import Sequence
from pathlib import Path

from lingauge.errors import InputError
from lingauge.tasks.benchmarks.documents import build_document, read_documents
from lingauge.tasks.benchmarks.spec import RowConverter

_MAX_PARSED_BYTES = {".jsonl": 1 << 16, ".json": 1 << 19, ".csv": 1 << 19, ".tsv": 1 << 19}
_MAX_COUNTED_BYTES = 1 << 20


def validate_files(paths: Sequence[Path], convert_row: RowConverter, limit: int | None) -> int | None:
    """Validate `paths`. Return their question count if it is cheap to compute or `limit` may reach it."""
    counts = [_validate_file(path, convert_row, limit) for path in paths]
    return None if None in counts else sum(filter(None, counts))


def _validate_file(path: Path, convert_row: RowConverter, limit: int | None) -> int | None:
    with path.open("rb") as file:
        first_line = file.readline(1 << 20)
        if first_line.startswith(b"version https://git-lfs"):
            raise InputError(
                f"{path} is a Git LFS pointer, not the data. Run `git lfs pull` in its directory."
            )
        if path.suffix == ".parquet":
            file.seek(max(path.stat().st_size - 4, 0))
            if file.read() != b"PAR1":
                raise InputError(f"{path} is not a complete Parquet file. Copy it again.")
            return None
        if path.stat().st_size <= _MAX_PARSED_BYTES.get(path.suffix, 1 << 62):
            return len(read_documents([path], convert_row))
        if path.suffix != ".jsonl":
            return None
        try:
            build_document(json.loads(first_line), convert_row, str(path))
        except ValueError:
            # A full read reports the invalid line, or succeeds if the first line was only blank.
            return len(read_documents([path], convert_row))
        if limit is None and path.stat().st_size > _MAX_COUNTED_BYTES:
            return None
        count = 1
        for line in file:
            count += not line.isspace()
            if limit is not None and count > limit:
                return None
        return count
