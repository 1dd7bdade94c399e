"""Planning a study in this process, with placeholders for the weights and shards that it never reads."""

import contextlib
from collections import Counter

from lingauge.config.loading import load_config
from lingauge.jobs.download import FETCH
from lingauge.tasks.scoring.keys import compute_score_key
from lingauge.tasks.scoring.payloads import DIAGNOSE, SCORE
from lingauge.workflow.study import plan_study

CHECKPOINT = {"config.json": "{}", "model.safetensors": "weights", "chat_template.jinja": "{{ messages }}"}
TEXTS = {
    "eng_Latn": ["The ferry is late.", "We bake bread today.", "It rains in May.", "She reads a long book."],
    "deu_Latn": ["Die Fähre ist spät.", "Wir backen heute Brot.", "Es regnet im Mai.", "Sie liest ein Buch."],
    "fra_Latn": ["Le bac est en retard.", "Nous cuisons du pain.", "Il pleut en mai.", "Elle lit un livre."],
    "rus_Cyrl": ["Паром опаздывает.", "Мы сегодня печём хлеб.", "В мае идёт дождь.", "Она читает книгу."],
}
"""Model-written."""
CORPUS = {"mine": {"path": "texts/{language}.txt"}}


def write_texts(study, pattern="texts/{language}.txt", **overrides):
    for language, lines in (TEXTS | overrides).items():
        study.write(pattern.format(language=language), "".join(f"{line}\n" for line in lines))


def write_checkpoint(study, directory, **overrides):
    for name, text in CHECKPOINT.items():
        study.write(f"{directory}/{name}", overrides.get(name.partition(".")[0], text))


def plan_in_process(study, *, online=False):
    with contextlib.chdir(study.directory):
        return plan_study(load_config(), online=online)


def list_expected_shards(planned):
    """Return the kind and key of each cell of `planned`, if each translation's content hash is its key."""
    shards = set()
    for job in planned.jobs:
        if job.stage.name in ("translate", "tableqa", "benchmark"):
            kind = "benchmark" if job.stage.name == "benchmark" else "generation"
            shards.update((kind, cell.key) for cell in job.payload.cells)
        elif job.stage in (SCORE, DIAGNOSE):
            signatures = job.payload.signatures
            shards.update(
                ("score", compute_score_key(request.text_key, key, signatures[name], request.documents_key))
                for request in job.payload.requests
                for key in request.generation_keys
                for name in request.shard_names
            )
    return shards


def publish_all_shards(study):
    """Publish a placeholder shard for every cell of `study`."""
    planned = plan_in_process(study, online=True)
    for kind, key in list_expected_shards(planned):
        planned.store.publish_shard(kind, key, {"id": ["1"]}, {"content": key})


def count_missing_cells(study):
    """Return the number of missing cells of `study` by stage name, omitting downloads and complete stages."""
    counts = Counter()
    for job in plan_in_process(study).jobs:
        if job.is_pending and job.stage is not FETCH:
            counts[job.stage.name] += len(job.missing_cells)
    return dict(counts)


def list_missing_reasons(study, stage_name):
    jobs = [job for job in plan_in_process(study).jobs if job.stage.name == stage_name]
    return {reason for job in jobs for _, reason in job.missing_counts}


def snapshot_directory(directory):
    """Return a value that changes whenever an entry of `directory` is created, deleted or written."""
    return {path: (path.is_file() and path.stat().st_mtime_ns) for path in directory.rglob("*")}
