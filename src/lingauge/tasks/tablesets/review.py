"""Step six of the m³TQA method: review sheets, and the approvals and corrections in them.

Users edit the sheets, so each is written once, outside results/, and is never overwritten or removed.
"""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from lingauge.errors import InputError
from lingauge.storage.keys import hash_value
from lingauge.storage.paths import escape_path_component
from lingauge.tasks.tablesets.build import TableState
from lingauge.tasks.tablesets.requests import Json
from lingauge.tasks.tablesets.sheets import SUFFIXES, list_files, read_sheets
from lingauge.tasks.tablesets.table import Table

_REQUIRED_COLUMNS = ("id", "translation", "correction", "checked")
_TRUE_VALUES = {"x", "y", "yes", "ok", "1", "true", "✓", "✔"}
_FALSE_VALUES = {"", "n", "no", "0", "false"}


@dataclass
class Review:
    row_ids: set[str] = field(default_factory=set)
    """The ids on the sheets."""
    approvals: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The approved text and its location on a sheet, by cell id (the first half of a row id)."""

    def select_approved_texts(self, name: str, table: Table, language: str) -> dict[str, str]:
        cells = {text: _build_cell_id(name, language, text) for text in table.texts} if self.approvals else {}
        return {text: self.approvals[cell][0] for text, cell in cells.items() if cell in self.approvals}

    def list_new_rows(self, state: TableState) -> list[Json]:
        """Return the review rows of `state` that no sheet has yet. A rejected table has none."""
        if state.rejection_reason or "back" not in state.results:
            return []
        rows = [
            {
                "table": state.name,
                "cell": state.table.texts[text],
                "source": text,
                "translation": translation,
                "correction": None,
                "checked": None,
                "back_translation": state.results["back"][text],
                "bleu": round(state.results["bleu"][text]),
                "id": f"{_build_cell_id(state.name, state.language, text)}-{_hash_translation(translation)}",
            }
            for text, translation in state.results["texts"].items()
            if text not in state.approved_texts
        ]
        return [row for row in rows if row["id"] not in self.row_ids]


def get_review_directory(name: str) -> Path:
    return Path("review") / escape_path_component(name)


def read_review(name: str) -> Review:
    review, directory = Review(), get_review_directory(name)
    if unsupported_files := list_files(directory, (".ods", ".numbers", ".xlsb", ".txt")):
        raise InputError(
            f"{unsupported_files[0]} cannot be read as a sheet. Save it as xlsx or CSV, or move it elsewhere."
        )
    for file in list_files(directory, SUFFIXES):
        for location, row in _read_rows(file):
            review.row_ids.add(row["id"])
            if text := _parse_approved_text(row, location):
                first_text, first_location = review.approvals.setdefault(
                    row["id"].partition("-")[0], (text, location)
                )
                if first_text != text:
                    raise InputError(
                        f"{first_location} and {location} give different texts for one cell. Clear one."
                    )
    return review


def _build_cell_id(name: str, language: str, text: str) -> str:
    """Return the id of `text` in table `name`. Its prefix stops spreadsheets parsing it as a number."""
    return "c" + hash_value([name, language, text])[:12]


def _hash_translation(translation: str) -> str:
    """Return a checksum of `translation`, which detects edits to that column of a sheet."""
    return hash_value(unicodedata.normalize("NFC", translation.lstrip("'")))[:6]


def _read_rows(file: Path) -> Iterator[tuple[str, dict[str, str]]]:
    import polars as pl

    from lingauge.tablefiles import unescape_formulas

    header: list[str] = []
    for sheet in read_sheets(file):
        has_header = False
        for number, cells in enumerate(sheet.rows, 1):
            names, location = [cell.lower() for cell in cells], f"{file}, row {number}"
            if set(_REQUIRED_COLUMNS) <= set(names):
                header, has_header = names, True
                if duplicates := [name for name in _REQUIRED_COLUMNS if names.count(name) > 1]:
                    raise InputError(f"{location}: two columns are named '{duplicates[0]}'. Keep one.")
            elif has_header and any(cells):
                if any(cell.startswith("'") for cell in cells):
                    cells = unescape_formulas(pl.Series(cells)).to_list()
                yield location, dict.fromkeys(_REQUIRED_COLUMNS, "") | dict(zip(header, cells, strict=False))
    if not header:
        raise InputError(
            f"{file} lacks one of the columns {', '.join(_REQUIRED_COLUMNS)}. Restore it, or move the file."
        )


def _parse_approved_text(row: dict[str, str], location: str) -> str | None:
    checked, correction = row["checked"].lower(), row["correction"]
    cell, _, translation_hash = row["id"].partition("-")
    if not (cell or correction or checked):
        return None
    if (len(cell), len(translation_hash)) != (13, 6):
        raise InputError(
            f"{location}: the id is missing or changed. Restore it; a comma in a cell needs quotes."
        )
    if checked not in _TRUE_VALUES | _FALSE_VALUES:
        raise InputError(f"{location}: 'checked' is {checked!r:.40}. Write x, or leave it empty.")
    if correction and not any(map(str.isalnum, correction)):
        raise InputError(
            f"{location}: the correction {correction!r:.40} has no letters. Save it as xlsx or UTF-8."
        )
    if not correction and _hash_translation(row["translation"]) != translation_hash:
        raise InputError(
            f"{location}: the translation was changed, by hand or by the spreadsheet. "
            "Put the corrected text in the column 'correction'."
        )
    return correction or (row["translation"] if checked in _TRUE_VALUES else None)
