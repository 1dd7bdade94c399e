"""Writing an export's tables."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from lingauge.io.table_spec import Row, TableSpec
from lingauge.jobs.running import RunningJob
from lingauge.jobs.stage import Export
from lingauge.storage.paths import TABLES
from lingauge.tablefiles import write_table


def write_tables(job: RunningJob[Any], export: Export[Any], frames: Mapping[str, pl.DataFrame]) -> None:
    """Write each CSV table of `export` from its entry in `frames`, with the column `partial` added."""
    for table in export.tables:
        if "csv" in table.suffixes:
            frame = table.conform_frame(frames[table.name])
            write_table(frame.with_columns(partial=pl.lit(not job.is_complete)), TABLES, table.name)
            job.files += [TABLES / f"{table.name}.{suffix}" for suffix in table.suffixes]


def build_missing_cells_frame(table: TableSpec, missing: list[Row], skipped: list[Row]) -> pl.DataFrame:
    """Return the frame of `table`, which lists the `missing` and then the `skipped` cells."""
    groups = (("missing", missing), ("skipped", skipped))
    return table.build_frame(row | {"kind": kind} for kind, rows in groups for row in rows)
