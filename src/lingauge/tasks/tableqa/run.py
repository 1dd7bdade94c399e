"""The tableqa stage: one model's missing responses to table questions."""

from functools import partial

from lingauge.jobs.generation import GenerationCell, generate_missing_cells
from lingauge.jobs.running import RunningJob
from lingauge.storage.store import Store
from lingauge.tasks.tableqa.payloads import AnswerTablesPayload


def answer_tables(job: RunningJob[AnswerTablesPayload]) -> None:
    cells = [
        GenerationCell(
            key=cell.key,
            input_shard=("questions", cell.questions_key),
            read_prompts=partial(_read_prompts, job.store, cell.questions_key),
            name=f"{cell.benchmark} in {cell.language}",
        )
        for cell in job.payload.cells
    ]
    generate_missing_cells(job, cells)


def _read_prompts(store: Store, questions_key: str) -> tuple[list[str], list[str]]:
    columns = store.read_shard("questions", questions_key, ["id", "prompt"]).to_pydict()
    return columns["id"], columns["prompt"]
