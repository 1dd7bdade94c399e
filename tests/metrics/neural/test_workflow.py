"""Real WMT24 translations through the workflow, in the environments that Snakemake builds from envs/."""

import json
import shutil
import subprocess
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from studies import Study

from lingauge.io.text import read_lines

pytestmark = pytest.mark.external

METRICS = ["xcomet", "ssa_comet", "comet", "metricx"]
LINE_COUNT = 8
LOOP_INDEX, COPY_INDEX = 0, 1
# No public output is at hand for Yoruba, which XLM-R lacks, so Hindi text is used under its code.
OUTPUTS = {"deu_Latn": ("en-de", "Llama3-70B"), "yor_Latn": ("en-hi", "Mistral-Large")}


def write_texts(study, wmt24):
    """Write the corpus and outputs. `corrupted` is `real` with one looping line and one source copy."""

    def read_sample(name):
        return read_lines(wmt24 / name)[1 : 1 + LINE_COUNT]

    def write_segments(name, texts):
        study.write(name, "".join(f"{text[:100]}\n" for text in texts))

    source = read_sample("sources/en-de.txt")
    write_segments("texts/eng_Latn.txt", source)
    for language, (pair, system) in OUTPUTS.items():
        write_segments(f"texts/{language}.txt", read_sample(f"references/{pair}.refA.txt"))
        write_segments(f"real/{language}.txt", read_sample(f"system-outputs/{pair}/{system}.txt"))
        corrupted = read_lines(study.directory / "real" / f"{language}.txt")
        corrupted[LOOP_INDEX] += " und so weiter" * 600
        corrupted[COPY_INDEX] = source[COPY_INDEX][:100]
        study.write(f"corrupted/{language}.txt", "\n".join(corrupted) + "\n")


@pytest.fixture(scope="module")
def scored_study(tmp_path_factory, public_data, conda_envs, comet_checkpoints, metricx_checkpoint):
    study = Study(tmp_path_factory.mktemp("neural study"))
    write_texts(study, public_data / "mt_outputs/wmt24/txt")
    checkpoints = {name: comet_checkpoints / name for name in METRICS} | {"metricx": metricx_checkpoint}
    study.configure(
        models={
            name: {"engine": "files", "path": f"{name}/{{target}}.txt"} for name in ("real", "corrupted")
        },
        corpora={"wmt24": {"format": "text", "path": "texts/{language}.txt"}},
        languages=list(OUTPUTS),
        metrics=METRICS,
        neural_metrics={name: {"checkpoint": directory} for name, directory in checkpoints.items()},
    )
    study.run("--", *conda_envs.build_options("comet", "metricx"))
    return study


def read_score_rows(study):
    return {
        (row["model"], row["language"], row["metric"]): row for row in study.read_table("translation_scores")
    }


def predict_upstream_xcomet(study, python, checkpoint):
    """Return unbabel-comet's scores and spans for the German output of `corrupted`."""
    files = [
        study.directory / name
        for name in ("texts/eng_Latn.txt", "corrupted/deu_Latn.txt", "texts/deu_Latn.txt")
    ]
    samples = [
        dict(zip(("src", "mt", "ref"), row, strict=True)) for row in zip(*map(read_lines, files), strict=True)
    ]
    script = (
        "import comet, json, sys\n"
        "result =  comet.load_from_checkpoint(sys.argv[1]).predict(json.load(sys.stdin), gpus=0)\n"
        "print('\\n', json.dumps([result.scores, result.metadata.error_spans]))"
    )
    command = [python, "-P", "-c", script, checkpoint / "checkpoints/model.ckpt"]
    return json.loads(subprocess.check_output(command, input=json.dumps(samples), text=True).splitlines()[-1])


def test_each_metric_runs_once_in_its_environment(scored_study, comet_python, metricx_python, conda_envs):
    plans = [
        json.loads(file.read_bytes())
        for file in scored_study.directory.glob("results/.work/plans/score/score-*.json")
    ]
    files = {plan["subject"]: Path(plan["conda_file"]).name for plan in plans if plan["conda_file"]}
    assert files == dict.fromkeys(METRICS, "comet.yaml") | {"metricx": "metricx.yaml"}
    assert {comet_python.parents[2], metricx_python.parents[2]} == {conda_envs.prefix}
    assert [scored_study.read_logs().count(f"Loading {name} on ") for name in METRICS] == [1] * len(METRICS)


@pytest.mark.parametrize("metric", METRICS)
def test_the_truncation_and_copy_shares_accompany_the_score(scored_study, metric):
    rows = read_score_rows(scored_study)
    for model, share in (("real", 0), ("corrupted", 1 / LINE_COUNT)):
        row = rows[model, "deu_Latn", metric]
        assert row["ci_low"] < row["score"] < row["ci_high"]
        assert row["n"] == LINE_COUNT
        assert "precision:reduced" in row["signature"]
        assert [rows[model, "deu_Latn", name]["score"] for name in (f"{metric}_cut", "copy")] == [share] * 2


def test_scores_outside_the_encoders_languages_are_marked(scored_study):
    marked = {
        cell[1:] for cell, row in read_score_rows(scored_study).items() if "outside" in (row["details"] or "")
    }
    # These encoders have no known name, so each metric takes its released encoder's list.
    assert marked == {("yor_Latn", "xcomet"), ("yor_Latn", "comet")}


def test_segment_scores_and_spans_equal_the_upstream_library(scored_study, comet_python, comet_checkpoints):
    scores, spans = predict_upstream_xcomet(scored_study, comet_python, comet_checkpoints / "xcomet")
    assert read_score_rows(scored_study)["corrupted", "deu_Latn", "xcomet"]["score"] == pytest.approx(
        sum(scores) / LINE_COUNT, abs=1e-4
    )
    shards = [pq.read_table(file).to_pydict() for file in scored_study.stat_shards("score")]
    [ids] = {tuple(shard["id"]) for shard in shards}
    samples = [
        row
        for row in scored_study.read_table("samples")
        if (row["model"], row["language"]) == ("corrupted", "deu_Latn")
    ]
    assert any(json.loads(row["spans"]) for row in samples)
    for row in samples:
        line, segment_scores = ids.index(row["id"]), json.loads(row["scores"])
        assert segment_scores["xcomet"] == pytest.approx(scores[line], abs=2e-4)  # the table rounds to 1e-4
        assert ("xcomet_cut" in segment_scores, "copy" in segment_scores) == (
            line == LOOP_INDEX,
            line == COPY_INDEX,
        )
        expected = [{key: span[key] for key in ("start", "end", "severity")} for span in spans[line]]
        assert json.loads(row["spans"]) == expected


def publish_checkpoint(hub, checkpoint):
    """Add `checkpoint` to `hub` in the released layout: the tokenizer is in the encoder's repository."""
    encoder = "lab/afro-xlmr-tiny"
    hub.add(encoder, {file.name: file.read_bytes() for file in (checkpoint / "encoder").iterdir()})
    hparams = (
        (checkpoint / "hparams.yaml")
        .read_text()
        .replace("pretrained_model: encoder", f"pretrained_model: {encoder}")
    )
    weights = (checkpoint / "checkpoints/model.ckpt").read_bytes()
    return hub.add("lab/comet", {"hparams.yaml": hparams.encode(), "checkpoints/model.ckpt": weights})


def test_a_new_checkpoint_from_the_hub_rescores_its_metric_and_nothing_else(
    scored_study, conda_envs, comet_checkpoints, hub, tmp_path
):
    commit = publish_checkpoint(hub, comet_checkpoints / "comet_qe")
    study = Study(shutil.copytree(scored_study.directory, tmp_path / "study", symlinks=True))
    settings = scored_study.config["neural_metrics"] | {"comet": {"checkpoint": "lab/comet"}}
    study.configure(**scored_study.config | {"neural_metrics": settings})
    stages = study.plan()["stages"]
    assert (stages["translate"]["missing"], stages["score"]["missing"], stages["score"]["jobs"]) == (0, 4, 1)

    shards, scores, before = study.stat_shards(), study.stat_shards("score"), read_score_rows(study)
    study.run("scores", "--", *conda_envs.build_options("comet", "metricx"))
    assert shards.items() <= study.stat_shards().items()
    assert len(study.stat_shards()) - len(shards) == len(study.stat_shards("score")) - len(scores) == 4
    after = read_score_rows(study)
    changed = {cell for cell in after if after[cell]["score"] != before[cell]["score"]}
    assert changed == {cell for cell in before if cell[2] == "comet"}
    yoruba = after["real", "yor_Latn", "comet"]
    assert f"model:lab/comet@{commit[:12]}" in yoruba["signature"]
    assert "outside" not in yoruba["details"]
