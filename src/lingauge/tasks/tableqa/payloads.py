"""The stages that answer table questions and write their scores, with their payloads."""

from dataclasses import dataclass

from lingauge.io.table_spec import Row
from lingauge.jobs.stage import Export, GenerationPayload, Stage
from lingauge.jobs.task import Task
from lingauge.tasks.tableqa.schemas import TABLEQA_ITEMS, TABLEQA_SCORES


@dataclass(frozen=True)
class AnswerCell:
    """One model's responses to one set's questions in one language."""

    model: str
    benchmark: str
    language: str
    questions_key: str
    key: str
    signature: str

    def to_labels(self) -> Row:
        return {"model": self.model, "benchmark": self.benchmark, "language": self.language}


@dataclass(frozen=True, kw_only=True)
class AnswerTablesPayload(GenerationPayload):
    cells: list[AnswerCell]


@dataclass(frozen=True)
class TableQaExportPayload:
    answers: list[AnswerCell]


ANSWER_TABLES = Stage(
    name="tableqa",
    rule="answer_tables",
    directory="tableqa",
    payload_type=AnswerTablesPayload,
    handler="lingauge.tasks.tableqa.run:answer_tables",
    unit="questions",
    is_recomputable=True,
)
EXPORT_TABLEQA = Export(
    subject="tableqa",
    rule="tabulate_tableqa",
    directory="export_tableqa",
    payload_type=TableQaExportPayload,
    handler="lingauge.tasks.tableqa.tables:tabulate_tableqa",
    tables=(TABLEQA_SCORES, TABLEQA_ITEMS),
    required_config="`tableqa: {m3tqa: {}}`",
)
TASK = Task(
    name="tableqa", exports=(EXPORT_TABLEQA,), report_section="lingauge.tasks.tableqa.report:build_section"
)
