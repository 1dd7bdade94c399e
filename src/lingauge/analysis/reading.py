"""Read users' score tables into frames of text."""

import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from lingauge.errors import InputError, suggest_choice
from lingauge.io.table_reader import (
    DELIMITERS,
    NumberedRow,
    check_row_width,
    drop_blank_rows,
    find_header,
    iterate_body_rows,
    read_csv_rows,
    read_workbook_rows,
)
from lingauge.tablefiles import read_table, unescape_formulas

LINE = "_line"
"""The name of the column with each row's line number, for error messages."""
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_HEADER_SEARCH_ROWS = 50


def normalize_column_name(header: str) -> str:
    return re.sub(r"[\s-]+", "_", header.strip().lower())


def read_scores(path: Path, required: Sequence[str]) -> pl.DataFrame:
    """Read a CSV, TSV, Parquet or workbook file. The header is the first row with every `required` column."""
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        return read_table(path)
    is_workbook = suffix in _WORKBOOK_SUFFIXES
    rows = drop_blank_rows(read_workbook_rows(path, _format_cell) if is_workbook else read_csv_rows(path))
    header = find_header(
        rows[:_HEADER_SEARCH_ROWS], lambda cells: len(set(required) & set(map(normalize_column_name, cells)))
    )
    if header is None:
        raise InputError(f"{path} is empty. It needs the columns {', '.join(required)}.")
    names = list(map(normalize_column_name, header[1]))
    require_columns(names, required, str(path))
    name_by_index = {index: name for index, name in enumerate(names) if name and name != LINE}
    for name in name_by_index.values():
        if names.count(name) > 1:
            raise InputError(f"{path} has two columns named '{name}'. Remove one.")
    body = list(iterate_body_rows(rows, header))
    width = max(index for index, name in enumerate(names, 1) if name)
    for row in body:
        _check_row(path, row, width)
    columns = [
        unescape_formulas(pl.Series(name, [cells[index] for _, cells in body], pl.String))
        for index, name in name_by_index.items()
    ]
    return pl.DataFrame([*columns, pl.Series(LINE, [line_number for line_number, _ in body], pl.Int64)])


def _check_row(path: Path, row: NumberedRow, width: int) -> None:
    # A value beyond the last named column is usually the fraction of a number with a decimal comma.
    hint = "Remove notes and totals, and quote each value that contains the delimiter."
    check_row_width(path, row, width, hint, is_padding=lambda cell: not cell.strip())
    line_number, cells = row
    if any("\n" in cell and max(map(cell.count, DELIMITERS)) >= width - 1 for cell in cells):
        raise InputError(
            f"{path}, line {line_number}: a quoted cell that ends here holds other rows. Remove stray quotes."
        )


def _format_cell(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def require_columns(columns: Sequence[str], required: Sequence[str], location: str) -> None:
    if missing := [name for name in required if name not in columns]:
        hint = suggest_choice(missing[0], set(columns) - set(required)).replace("Did you mean", "Is it")
        raise InputError(
            f"{location} has no column {', '.join(map(repr, missing))}.{hint} "
            f"It needs {', '.join(required)}, with one score in each row; "
            f"it has {', '.join(columns[:12])[:300] or 'no columns'}."
        )
