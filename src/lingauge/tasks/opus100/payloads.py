"""The export that aggregates the OPUS-100 benchmark, with its payload."""

from dataclasses import dataclass

from lingauge.jobs.stage import Export
from lingauge.jobs.task import Task
from lingauge.tasks.opus100.schemas import OPUS100, OPUS100_DIRECTIONS, OPUS100_LANGUAGES
from lingauge.tasks.scoring.payloads import ScoreCells


@dataclass(frozen=True)
class Opus100ExportPayload:
    cells: ScoreCells
    baseline: str | None


EXPORT_OPUS100 = Export(
    subject="opus100",
    rule="tabulate_opus100",
    directory="export_opus100",
    payload_type=Opus100ExportPayload,
    handler="lingauge.tasks.opus100.tables:tabulate_opus100",
    tables=(OPUS100, OPUS100_DIRECTIONS, OPUS100_LANGUAGES),
    required_config="`corpora: {opus100: {}}`",
)
TASK = Task(
    name="opus100", exports=(EXPORT_OPUS100,), report_section="lingauge.tasks.opus100.report:build_section"
)
