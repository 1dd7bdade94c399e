"""Read a user's source tables, questions and seed questions."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

from lingauge.errors import InputError, suggest_choice
from lingauge.io.spreadsheets import Span, parse_column_letters
from lingauge.io.text import read_jsonl, read_text
from lingauge.storage.keys import hash_value
from lingauge.tasks.tableqa.answers import validate_gold
from lingauge.tasks.tableqa.rows import get_optional_text
from lingauge.tasks.tablesets.questions import validate_question
from lingauge.tasks.tablesets.requests import JSON_DECODER, InvalidResponseError, Json
from lingauge.tasks.tablesets.sheets import SUFFIXES, Sheet, list_files, read_sheets
from lingauge.tasks.tablesets.table import Table, format_address, normalize_text

MAX_CELLS = 5000
MAX_CHARACTERS = 200_000
_SUFFIXES = (*SUFFIXES, ".json")
_SPAN = re.compile(r"([A-Z]{1,3})([1-9]\d{0,6}):([A-Z]{1,3})([1-9]\d{0,6})")
_JSON_KEYS = ("table", "name", "merged", "table_type")


def read_tables(path: Path) -> dict[str, Table]:
    """Return the tables in the file or directory `path` by name.

    A name is the file's stem, followed by the sheet name or table number if the file has several tables.
    """
    files = list_files(path, _SUFFIXES) if path.is_dir() else [path]
    if not path.exists() or not files or files[0].suffix.lower() not in _SUFFIXES:
        raise InputError(
            f"{path} is not a table file or a directory of them. Provide {', '.join(_SUFFIXES)} files."
        )
    tables: dict[str, Table] = {}
    for file in files:
        if file.suffix.lower() == ".json":
            entries = list(_read_json_sheets(file))
        else:
            sheets = read_sheets(file)
            names = [f"{file.stem}/{sheet.name}" if len(sheets) > 1 else file.stem for sheet in sheets]
            entries = [(name, sheet, None) for name, sheet in zip(names, sheets, strict=True)]
        if not entries:
            raise InputError(f"{file} contains no table. Remove it.")
        for name, sheet, table_type in entries:
            if (name := normalize_text(name)) in tables:
                raise InputError(f"{file}: there is already a table named '{name}'. Rename one.")
            tables[name] = _build_table(sheet, table_type, f"{file}, table '{name}'")
    return tables


def read_seeds(path: Path) -> list[Json]:
    return [seed for _, seed in _read_question_rows(path)]


def read_questions(path: Path, tables: dict[str, Table]) -> dict[str, list[Json]]:
    by_table: dict[str, dict[str, Json]] = defaultdict(dict)
    for location, row in _read_question_rows(path):
        if (name := row["table"]) not in tables:
            hint = suggest_choice(name or "", tables) or f" A valid name is '{next(iter(tables))}'."
            raise InputError(f"{location}: 'table' is {name!r:.60}, which names no table.{hint}")
        try:
            item = validate_question(row["task"], row, tables[name])
        except InvalidResponseError as error:
            raise InputError(f"{location}: {error}. Correct it.") from None
        if (key := row["id"] or hash_value(item)[:8]) in by_table[name]:
            raise InputError(f"{location}: table '{name}' already has this question or id. Remove one.")
        by_table[name][key] = item | {"id": key}
    return {name: list(items.values()) for name, items in by_table.items()}


def _read_question_rows(path: Path) -> Iterator[tuple[str, Json]]:
    for number, row in read_jsonl(path):
        location = f"{path}, line {number}"
        if not (question := get_optional_text(row, "question", location)):
            raise InputError(f"{location}, has no question. Each line needs task, question and answer.")
        task = str(row.get("task")).strip().lower()
        table = row.get("table")
        yield (
            location,
            {
                "task": task,
                "question": normalize_text(question),
                "answer": normalize_text(validate_gold(task, row.get("answer"), location)),
                "table": normalize_text(str(table)) if isinstance(table, str | int) else None,
                "id": normalize_text(get_optional_text(row, "id", location) or ""),
            },
        )


def _build_table(sheet: Sheet, table_type: str | None, location: str) -> Table:
    filled_cells = {
        (row, column) for row, cells in enumerate(sheet.rows) for column, cell in enumerate(cells) if cell
    }
    if not filled_cells:
        raise InputError(f"{location}, is empty. Remove it.")
    spans = [(first, last) for first, last in sheet.merged if first in filled_cells]
    height, width = (
        max(indexes) + 1 for indexes in zip(*filled_cells, *(last for _, last in spans), strict=True)
    )
    _check_size(location, height * width, sum(len(cell) for row in sheet.rows for cell in row))
    rows = [(cells + [""] * width)[:width] for cells in (sheet.rows + [[]] * height)[:height]]
    merged = {}
    for (top, left), (bottom, right) in spans:
        for row, column in list(product(range(top, bottom + 1), range(left, right + 1)))[1:]:
            rows[row][column] = rows[top][left]
            merged[format_address(row, column)] = format_address(top, left)
    return Table(rows, merged, table_type)


def _check_size(location: str, cell_count: int, character_count: int = 0) -> None:
    if cell_count > MAX_CELLS or character_count > MAX_CHARACTERS:
        raise InputError(
            f"{location}, is over the limit of {MAX_CELLS:,} cells and {MAX_CHARACTERS:,} characters. "
            "Split it."
        )


def _read_json_sheets(path: Path) -> Iterator[tuple[str, Sheet, str | None]]:
    text = read_text(path)
    try:
        raw_value = JSON_DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON ({error}). Correct it.") from error
    entries = raw_value if isinstance(raw_value, list) and all(map(_is_entry, raw_value)) else [raw_value]
    for number, entry in enumerate(entries, 1):
        entry, location = entry if _is_entry(entry) else {"table": entry}, f"{path}, table {number}"
        if unknown_keys := [key for key in entry if key not in _JSON_KEYS]:
            raise InputError(
                f"{location}: unknown key '{unknown_keys[0]:.40}'. Known: {', '.join(_JSON_KEYS)}."
            )
        name = get_optional_text(entry, "name", location) or path.stem + (
            f"/{number}" if len(entries) > 1 else ""
        )
        raw_spans = entry.get("merged") or []
        spans = [
            _parse_span(span, location)
            for span in (raw_spans if isinstance(raw_spans, list) else [raw_spans])
        ]
        table_type = normalize_text(get_optional_text(entry, "table_type", location) or "") or None
        yield name, Sheet(name, _parse_json_rows(entry["table"], location), spans), table_type


def _is_entry(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("table"), list)


def _parse_json_rows(rows: Any, location: str) -> list[list[str]]:
    if isinstance(rows, list) and all(isinstance(row, dict) for row in rows):
        header = list(dict.fromkeys(key for row in rows for key in row))
        _check_size(location, len(header) * len(rows))
        rows = [header, *([row.get(key) for key in header] for row in rows)]
    is_flat = isinstance(rows, list) and all(
        isinstance(row, list) and not any(isinstance(cell, list | dict) for cell in row) for row in rows
    )
    if not is_flat:
        raise InputError(f'{location}, is not a list of rows, such as [["City", "Area"], ["Oslo", 454]].')
    return [["" if cell is None else normalize_text(str(cell)) for cell in row] for row in rows]


def _parse_span(raw_value: Any, location: str) -> Span:
    if match := _SPAN.fullmatch(str(raw_value).upper()):
        left, right = parse_column_letters(match[1]) - 1, parse_column_letters(match[3]) - 1
        if int(match[2]) <= int(match[4]) and left <= right:
            return (int(match[2]) - 1, left), (int(match[4]) - 1, right)
    raise InputError(f"{location}: {raw_value!r:.40} in 'merged' is not a range such as A1:B2.")
