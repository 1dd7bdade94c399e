"""The score stage: normalization, blank references, documents, and neural scores that 0.1.0 stored."""

import contextlib
import hashlib
import json
import unicodedata

import numpy as np
import pyarrow as pa
import pytest
from plans import TEXTS, plan_in_process, write_checkpoint, write_texts

import lingauge
from lingauge.jobs.plan_file import build_plan, write_plan
from lingauge.metrics.base import SegmentStatistics
from lingauge.storage.paths import get_plan_file
from lingauge.tasks.scoring import run as score_stage
from lingauge.tasks.scoring.payloads import SCORE
from lingauge.tasks.translation.payloads import TRANSLATE
from lingauge.worker import run_plan

OUTPUTS = {"engine": "files", "path": "out/{target}.txt"}


def test_the_workflow_and_the_api_agree_on_documents_blanks_and_unicode_forms(study):
    generator = np.random.default_rng(0)
    documents = [f"article-{index // 4}" for index in range(60)]
    references = [" ".join(generator.choice(["é", "b", "cö", "d"], 8)) for _ in documents]
    systems = {
        name: [
            unicodedata.normalize("NFD", text[: 6 + index // 4 % step])
            for index, text in enumerate(references)
        ]
        for name, step in (("first", 7), ("second", 5))
    }
    references[3] = "\u200b"
    rows = (
        {"document": name, "en": "Text.", "fr": text}
        for name, text in zip(documents, references, strict=True)
    )
    study.write("corpus.jsonl", "".join(f"{json.dumps(row)}\n" for row in rows))
    for name, segments in systems.items():
        study.write(f"{name}.txt", "\n".join(segments) + "\n\n\n")
    models = {name: {"engine": "files", "path": f"{name}.txt"} for name in systems}
    study.configure(models=models, corpora={"mine": {"path": "corpus.jsonl"}}, metrics=["chrf"]).run("scores")

    expected = lingauge.score(systems, references, "fr", metrics="chrf", documents=documents)
    actual = [row for row in study.read_table("translation_scores") if row["metric"] == "chrf"]
    for row, api_row in zip(actual, expected, strict=True):
        assert (row["n"], row["details"]) == (59, "blank_references:1|resampled:documents|documents:15")
        assert [row[name] for name in ("score", "ci_low", "ci_high")] == pytest.approx(
            [api_row.score, api_row.ci_low, api_row.ci_high]
        )
        assert row["signature"].startswith(api_row.signature)
    assert [row["p"] for row in study.read_table("comparisons")] == pytest.approx([expected[1].p_value])


def test_a_blank_reference_file_gives_null_with_a_reason(study):
    write_texts(study, deu_Latn=[""] * 4)
    write_texts(study, "out/{language}.txt")
    study.configure(models={"m": OUTPUTS}, corpora={"mine": {"path": "texts/{language}.txt"}}).run("scores")
    rows = {
        row["language"]: row for row in study.read_table("translation_scores") if row["metric"] == "chrf++"
    }
    assert (rows["deu_Latn"]["score"], rows["deu_Latn"]["reason"]) == (None, "every reference is blank")
    assert rows["fra_Latn"]["score"] == 100


def test_a_zawgyi_source_reaches_the_model_in_unicode(study):
    write_texts(study, mya_Mymr=["\u103b\u1019\u1014\u1039\u1019\u102c"] * 4)
    write_checkpoint(study, "model")
    study.configure(
        models={"m": "./model"}, corpora={"c": {"path": "texts/{language}.txt"}}, directions=["my>en"]
    )
    planned = plan_in_process(study, online=True)
    [cell] = next(job for job in planned.jobs if job.stage is TRANSLATE).payload.cells
    sources = planned.store.read_shard("text", cell.text_key)["source"].to_pylist()
    assert sources == ["\u1019\u103c\u1014\u103a\u1019\u102c"] * 4


class ConstantScorer:
    def __init__(self):
        self.languages = []

    def score(self, tasks):
        for task in tasks:
            self.languages.append(task.reference.language)
            yield (
                task,
                [
                    SegmentStatistics("metricx", np.full((4, 1), 9.0)),
                    SegmentStatistics("metricx_cut", np.zeros((4, 1))),
                ],
            )


def run_job(job, store):
    write_plan(build_plan(job, store.root))
    assert run_plan(get_plan_file(job.id)) == 0


def publish_released_score(store, text_key, generation_key, signature):
    """Store a score as 0.1.0 did: under its key formula, with its columns and header."""
    content = store.read_header("generation", generation_key)["content"]
    key = hashlib.sha256(f"{text_key} {content} 1 {signature}".encode()).hexdigest()[:32]
    values = {"metricx": [1.0, 2.0, 3.0, 4.0], "metricx_cut": [0.0] * 4}
    columns = {name: pa.FixedSizeListArray.from_arrays(column, 1) for name, column in values.items()}
    rows = [{"metric": name, "details": "bf16", "n": 4} for name in values]
    store.publish_shard("score", key, {"id": list("1234")} | columns, {"scores": rows})


@pytest.mark.parametrize(
    ("french_suffix", "german_prefix", "rescored"),
    [("", "<think>Easy.</think> ", []), ("\u200b", "<thought>Easy.</thought>", ["deu_Latn", "fra_Latn"])],
)
def test_released_neural_scores_are_reused_where_the_scored_text_is_unchanged(
    study, monkeypatch, french_suffix, german_prefix, rescored
):
    write_texts(study, fra_Latn=[line + french_suffix for line in TEXTS["fra_Latn"]])
    write_texts(study, "out/{language}.txt", deu_Latn=[german_prefix + line for line in TEXTS["deu_Latn"]])
    write_checkpoint(study, "metricx")
    study.write("metricx/tokenizer.json", "{}")
    study.configure(
        models={"m": OUTPUTS},
        corpora={"mine": {"path": "texts/{language}.txt"}},
        metrics=["metricx"],
        neural_metrics={"metricx": {"checkpoint": "./metricx"}},
    )
    planned = plan_in_process(study, online=True)
    translate_job, score_job = (job for job in planned.jobs if job.stage in (TRANSLATE, SCORE))
    scorer = ConstantScorer()
    monkeypatch.setattr(score_stage, "_open_scorer", lambda job: scorer if rescored else None)
    with contextlib.chdir(study.directory):
        run_job(translate_job, planned.store)
        signature = score_job.payload.signatures["metricx"].partition("|norm:")[0]
        for request in score_job.payload.requests:
            publish_released_score(planned.store, request.text_key, request.generation_keys[0], signature)
        run_job(score_job, planned.store)
    assert scorer.languages == rescored
    headers = [planned.store.read_header("score", path.stem) for path in study.stat_shards("score")]
    scores = sorted(header["scores"][0]["score"] for header in headers if "signature" in header)
    assert scores == [2.5] * (3 - len(rescored)) + [9] * len(rescored)
    assert not any(job.missing_cells for job in plan_in_process(study).jobs if job.stage is SCORE)
