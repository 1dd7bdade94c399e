"""Read CSV files and workbooks as sheets of text cells."""

import datetime
from dataclasses import dataclass, field
from pathlib import Path

from lingauge.io.spreadsheets import Span, read_worksheets
from lingauge.io.table_reader import read_csv_rows
from lingauge.tasks.tablesets.table import Rows, normalize_text

SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls")


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: Rows
    merged: list[Span] = field(default_factory=list)


def list_files(directory: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """Return the files in `directory` with one of `suffixes`, except hidden files and Office lock files."""
    files = (file for file in directory.glob("*") if not file.name.startswith((".", "~$")))
    return sorted(file for file in files if file.suffix.lower() in suffixes)


def read_sheets(path: Path) -> list[Sheet]:
    """Return the visible, non-empty sheets of `path`. Each grid starts at A1, so cell addresses are valid."""
    if (suffix := path.suffix.lower()) in (".csv", ".tsv"):
        rows = read_csv_rows(path, "\t" if suffix == ".tsv" else None)
        sheets = [Sheet("", [list(map(normalize_text, cells)) for _, cells in rows])]
    else:
        sheets = [
            Sheet(name, [list(map(_format_cell, row)) for row in cells], merged)
            for name, cells, merged in read_worksheets(path)
        ]
    return [sheet for sheet in sheets if any(map(any, sheet.rows))]


def _format_cell(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.15g}"  # the precision of spreadsheet applications
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return normalize_text(str(cell))
