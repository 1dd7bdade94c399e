"""`Table`, its cell addresses, and which of its cells are text to translate."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from lingauge.io.text import replace_surrogates
from lingauge.tasks.tableqa.prompts import format_column_letters

Rows = list[list[str]]
_EXPONENT_FORM = re.compile(r"[-+]?\d+(?:[.,]\d+)?[eE][-+]?\d+")


@dataclass(frozen=True)
class Table:
    rows: Rows
    """A merged cell is repeated at each address that it spans."""
    merged: dict[str, str] = field(default_factory=dict)
    """Maps every other address in a merged range to the range's top left address."""
    table_type: str | None = None

    @cached_property
    def cells(self) -> dict[str, str]:
        """The content of each cell by address, starting at A1."""
        return {
            format_address(row, column): cell
            for row, cells in enumerate(self.rows)
            for column, cell in enumerate(cells)
        }

    @cached_property
    def texts(self) -> dict[str, str]:
        """Each distinct text with its first address. It gets one translation, so merged cells stay equal."""
        first_addresses: dict[str, str] = {}
        for address, cell in self.cells.items():
            if is_text(cell):
                first_addresses.setdefault(cell, address)
        return first_addresses

    def translate_rows(self, texts: Mapping[str, str]) -> Rows:
        return [[texts.get(cell, cell) for cell in row] for row in self.rows]


def format_address(row: int, column: int) -> str:
    return f"{format_column_letters(column)}{row + 1}"


def is_text(cell: str) -> bool:
    """Return whether `cell` is translatable. Numbers, numeric dates, dashes and empty cells are not."""
    return any(map(str.isalpha, cell)) and not _EXPONENT_FORM.fullmatch(cell)


def normalize_text(text: str) -> str:
    """Collapse whitespace in `text`, as prompts do, and replace surrogates from JSON escapes."""
    return " ".join(replace_surrogates(text).split())
