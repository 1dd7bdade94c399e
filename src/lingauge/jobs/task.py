"""`Task`: a task's own result tables and its section of the report."""

from dataclasses import dataclass
from typing import Any

from lingauge.io.table_spec import TableSpec
from lingauge.jobs.stage import Export
from lingauge.plugins import check_references


@dataclass(frozen=True, kw_only=True)
class Task:
    name: str
    exports: tuple[Export[Any], ...]
    report_section: str | None = None
    """`module:attribute` of the function that builds its section. None if cross-task sections cover it."""

    def __post_init__(self) -> None:
        check_references(f"Task {self.name}", report_section=self.report_section)

    @property
    def tables(self) -> tuple[TableSpec, ...]:
        return tuple(table for export in self.exports for table in export.tables)
