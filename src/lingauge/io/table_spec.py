"""`TableSpec`: the name and columns of a result table. Planning imports it, so polars loads on first use."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl

ColumnType = type[str] | type[int] | type[float] | type[bool] | type[list[float]]
Row = dict[str, Any]


@dataclass(frozen=True)
class TableSpec:
    name: str
    """The stem of its files in results/tables/."""
    columns: Mapping[str, ColumnType]
    suffixes: tuple[str, ...] = ("csv", "parquet")

    @property
    def schema(self) -> "pl.Schema":
        import polars as pl

        return pl.Schema(self.columns)

    def build_frame(self, rows: Iterable[Mapping[str, Any]] = ()) -> "pl.DataFrame":
        """Return `rows` as a typed frame. A missing key becomes null, and an undeclared one is dropped."""
        import polars as pl

        return pl.from_dicts(list(rows), schema=self.schema)

    def conform_frame(self, frame: "pl.DataFrame") -> "pl.DataFrame":
        """Return `frame` with exactly the declared columns, in their order and types."""
        import polars as pl

        return frame.select(pl.col(name).cast(dtype) for name, dtype in self.schema.items())


def declare_columns(*groups: tuple[ColumnType, str]) -> dict[str, ColumnType]:
    """Return the type of each column, from `groups` of a type and space-separated column names."""
    return {name: column_type for column_type, names in groups for name in names.split()}
