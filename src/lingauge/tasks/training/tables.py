"""The tables about training: the trained models, their logs, and the ablation of base, SFT and GRPO."""

from collections import Counter, defaultdict
from pathlib import Path

import polars as pl

from lingauge.io.table_spec import Row
from lingauge.jobs.result_tables import write_tables
from lingauge.jobs.running import RunningJob
from lingauge.languages import resolve_language
from lingauge.tasks.tableqa.answers import parse_answer
from lingauge.tasks.tableqa.scoring import score_response
from lingauge.tasks.tableqa.tables import score_answers
from lingauge.tasks.training.checkpoints import read_manifest
from lingauge.tasks.training.payloads import (
    EXPORT_ABLATION,
    EXPORT_TRAINED_MODELS,
    TRAIN,
    AblationExportPayload,
    TrainedModel,
    TrainedModelsExportPayload,
)
from lingauge.tasks.training.schemas import TRAINED_MODELS, TRAINING_ABLATION, TRAINING_LOG

_LINEAGE_SCHEMA = {
    **dict.fromkeys(("base", "model", "stage", "parent"), pl.String),
    "thinking": pl.Boolean,
    "order": pl.Int64,
}
_GROUPS = ("overall", "task", "family", "language")
_SCORE_KEYS = ("benchmark", "group", "value")


def tabulate_training(job: RunningJob[TrainedModelsExportPayload]) -> None:
    model_rows: list[Row] = []
    log_rows: list[Row] = []
    for trained in job.payload.trained_models:
        row = {"model": trained.name, "base": trained.base, "method": trained.method, "data": trained.data}
        if manifest := read_manifest(Path(trained.directory)):
            model_rows.append(row | {"folder": trained.directory, "identity": trained.fingerprint} | manifest)
            log_rows += [entry | {"model": trained.name} for entry in manifest["log"]]
        else:
            model_rows.append(row | {"reason": job.record_missing_cell(TRAIN.format_label(trained.name))})
    model_rows = [{column: row.get(column) for column in TRAINED_MODELS.columns} for row in model_rows]
    frames = {
        TRAINED_MODELS.name: TRAINED_MODELS.build_frame(model_rows),
        TRAINING_LOG.name: TRAINING_LOG.build_frame(log_rows),
    }
    write_tables(job, EXPORT_TRAINED_MODELS, frames)


def tabulate_ablation(job: RunningJob[AblationExportPayload]) -> None:
    trained_models = {model.name: model for model in job.payload.trained_models}
    items = score_answers(job, job.payload.answers)[0]
    seen_questions = _find_seen_questions(job, trained_models)
    families = {code: resolve_language(code).family for code in items["language"].unique()}
    items = items.with_columns(
        overall=pl.lit("all"),
        family=pl.col("language").replace_strict(families, return_dtype=pl.String),
        majority=pl.Series(compute_majority_scores(items.to_dicts()), dtype=pl.Float64),
        seen=pl.Series(
            [
                row in seen_questions
                for row in items.select("model", "benchmark", "language", "id").iter_rows()
            ],
            dtype=pl.Boolean,
        ),
    )
    scores = pl.concat(
        items.group_by("model", "benchmark", group=pl.lit(group), value=group, maintain_order=True).agg(
            pl.mean("score", "majority", "seen"),
            unparsed=pl.col("parsed").not_().mean(),
            n=pl.len().cast(pl.Int64),
        )
        for group in _GROUPS
    ).join(
        pl.from_dicts(_build_lineage_rows(trained_models), _LINEAGE_SCHEMA), on="model", maintain_order="left"
    )
    # Joining on `n` leaves the gain null unless the parent answered the same questions.
    parent_scores = scores.select(*_SCORE_KEYS, "n", parent="model", parent_score="score")
    table = (
        scores.join(parent_scores, on=[*_SCORE_KEYS, "n", "parent"], how="left", maintain_order="left")
        .with_columns(gain=pl.col("score") - pl.col("parent_score"))
        .sort("benchmark", "base", "order", maintain_order=True)
    )
    write_tables(job, EXPORT_ABLATION, {TRAINING_ABLATION.name: table})


def compute_majority_scores(items: list[Row]) -> list[float]:
    """Return the score of each of `items` if the response is the most frequent gold of its set and task."""
    group_keys = [(item["model"], item["benchmark"], item["task"]) for item in items]
    counts: dict[tuple[str, str, str], Counter[object]] = defaultdict(Counter)
    answer_texts: dict[object, str] = {}
    for group_key, item in zip(group_keys, items, strict=True):
        gold = item["task"], parse_answer(item["task"], item["answer"])
        counts[group_key][gold] += 1
        answer_texts[gold] = item["answer"]
    responses = {
        group_key: f"<answer>{answer_texts[golds.most_common(1)[0][0]]}</answer>"
        for group_key, golds in counts.items()
    }
    return [
        score_response(item["task"], item["answer"], responses[group_key], item["language"]).score
        for group_key, item in zip(group_keys, items, strict=True)
    ]


def _list_training_chain(trained_models: dict[str, TrainedModel], name: str) -> list[TrainedModel]:
    """Return the trained ancestors of the model `name`, oldest first and ending with that model."""
    model = trained_models.get(name)
    return [*_list_training_chain(trained_models, model.base), model] if model else []


def _build_lineage_rows(trained_models: dict[str, TrainedModel]) -> list[Row]:
    rows: dict[str, Row] = {}
    for name, model in trained_models.items():
        chain = _list_training_chain(trained_models, name)
        base = chain[0].base
        rows[base] = {
            "base": base,
            "model": base,
            "stage": "base",
            "thinking": chain[0].is_base_thinking,
            "order": 0,
        }
        stage = "+".join(ancestor.method for ancestor in chain)
        row = {"model": name, "stage": stage, "parent": model.base, "thinking": model.is_thinking}
        rows[name] = row | {"base": base, "order": len(chain)}
    return list(rows.values())


def _find_seen_questions(
    job: RunningJob[AblationExportPayload], trained_models: dict[str, TrainedModel]
) -> set[tuple[str, str, str, str]]:
    """Return (model, benchmark, language, id) for each test question in that model's training data."""
    keys = {model.examples_key for model in trained_models.values() if model.examples_key}
    training_prompts = {
        key: set(job.store.read_shard("examples", key, ["prompt"])["prompt"].to_pylist()) for key in keys
    }
    seen_questions = set()
    for cell in job.payload.answers:
        chain = _list_training_chain(trained_models, cell.model)
        if chain and job.store.has_shard("generation", cell.key):
            questions = job.store.read_shard("questions", cell.questions_key, ["id", "prompt"])
            for question in questions.to_pylist():
                if any(question["prompt"] in training_prompts[ancestor.examples_key] for ancestor in chain):
                    seen_questions.add((cell.model, cell.benchmark, cell.language, question["id"]))
    return seen_questions
