"""The stages that build table sets and write their files, with their payloads."""

from dataclasses import dataclass

from lingauge.io.table_spec import Row
from lingauge.jobs.stage import Export, GenerationPayload, Stage
from lingauge.jobs.task import Task
from lingauge.tasks.tablesets.build import DatasetSpec
from lingauge.tasks.tablesets.schemas import TABLESET_DROPPED, TABLESET_STATISTICS, TABLESET_TABLES


@dataclass(frozen=True, kw_only=True)
class BuildTablesPayload(GenerationPayload):
    dataset: DatasetSpec
    steps: list[str]
    tries: int


@dataclass(frozen=True)
class TableSetSummary:
    dataset: DatasetSpec
    models: dict[str, Row]
    """The `models` table's row of the model that runs each step."""
    results_hash: str
    """Makes the export's id change with the stored results."""
    unused_corrections: int


@dataclass(frozen=True)
class TableSetsExportPayload:
    sets: dict[str, TableSetSummary]


BUILD_TABLES = Stage(
    name="tables",
    rule="build_tables",
    directory="tables",
    payload_type=BuildTablesPayload,
    handler="lingauge.tasks.tablesets.run:build_tables",
    unit="table steps",
    is_checkpoint=True,
    blocks_all_models=True,
    is_recomputable=True,
)
EXPORT_TABLE_SETS = Export(
    subject="table_sets",
    rule="write_table_sets",
    directory="export_table_sets",
    payload_type=TableSetsExportPayload,
    handler="lingauge.tasks.tablesets.tables:write_table_sets",
    tables=(TABLESET_STATISTICS, TABLESET_TABLES, TABLESET_DROPPED),
    required_config="`tablesets`",
)
TASK = Task(
    name="tablesets",
    exports=(EXPORT_TABLE_SETS,),
    report_section="lingauge.tasks.tablesets.report:build_section",
)
