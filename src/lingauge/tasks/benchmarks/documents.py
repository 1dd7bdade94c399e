"""Hash benchmark data files, and read them as lm-eval documents."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lingauge.errors import InputError
from lingauge.io.table_reader import LocatedRecords, read_delimited_records, read_records
from lingauge.storage.keys import hash_file
from lingauge.tasks.benchmarks.registry import BENCHMARK_SPECS
from lingauge.tasks.benchmarks.spec import ID_COLUMN, Row, RowConverter

_HUB_LARGE_FILE_BYTES = 10_000_000


def hash_content(path: Path) -> str:
    """Return the Hub's blob name for the content of `path`, so that files in its cache need not be read."""
    try:
        if path.is_symlink():
            blob = path.readlink()
            if blob.parent.name == "blobs" and re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", blob.name):
                path.stat()
                return blob.name
        if path.suffix == ".parquet" or path.stat().st_size >= _HUB_LARGE_FILE_BYTES:
            return hash_file(path)
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    digest = hashlib.sha1(b"blob %d\0" % len(data), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()


def read_documents(paths: Sequence[Path], convert_row: RowConverter) -> list[Row]:
    """Return the rows of `paths`, converted by `convert_row`, each with a unique id."""
    documents = [
        build_document(row, convert_row, f"{path}, {location}")
        for path in paths
        for location, row in _read_rows(path)
    ]
    if not documents:
        raise InputError(f"{paths[0]} contains no questions.")
    id_counts: Counter[str] = Counter()
    for document in documents:
        raw_id = document.get(ID_COLUMN, "/")
        if raw_id.endswith("/"):
            document[ID_COLUMN] = f"{raw_id}{id_counts[raw_id]}".lstrip("/")
        elif id_counts[raw_id]:
            document[ID_COLUMN] = f"{raw_id}~{id_counts[raw_id]}"
        id_counts[raw_id] += 1
    return documents


def build_document(row: Row, convert_row: RowConverter, location: str) -> Row:
    """Return `convert_row(row)`. Raise `InputError` with `location` if `row` is invalid."""
    try:
        return convert_row(row)
    except KeyError as error:
        raise InputError(f"{location}, has no {error}. Its columns are: {', '.join(row)[:200]}.") from error
    except (ValueError, TypeError, SyntaxError) as error:
        raise InputError(f"{location}, is invalid: {error}.") from error


def _read_rows(path: Path) -> LocatedRecords:
    # A custom task may read a registered benchmark's files, so the patterns of all specs apply.
    for spec in BENCHMARK_SPECS.values():
        for pattern, columns in spec.headerless_files.items():
            if path.match(pattern):
                return read_delimited_records(path, "\t", column_names=list(columns), is_quoted=False)
    return read_records(path, lambda document: _flatten_squad(path, document))


def _flatten_squad(path: Path, document: Any) -> list[Any]:
    """Return one row per question of a SQuAD `document`. A list is returned unchanged."""
    if isinstance(document, list):
        return document
    try:
        return [
            question | {"context": paragraph["context"]}
            for article in document["data"]
            for paragraph in article["paragraphs"]
            for question in paragraph["qas"]
        ]
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} is neither a list of objects nor in the SQuAD format.") from error
