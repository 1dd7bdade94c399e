"""`run --recompute MODEL`, through the real command."""

import shutil
from collections import Counter
from pathlib import Path

import pytest
from api_server import build_completion, build_error_response
from benchmark_data import write_benchmarks
from plans import CORPUS, TEXTS, plan_in_process, snapshot_directory, write_texts
from scripted_tables import CITIES, ScriptedTranslator, build_table_set_config, write_tables
from studies import ROOT, Study

from lingauge.config.loading import load_config
from lingauge.storage.locks import acquire_lock
from lingauge.storage.paths import RUN_LOCK, get_lock_file
from lingauge.tasks.benchmarks.payloads import EXPORT_BENCHMARKS
from lingauge.tasks.screening.payloads import CHOOSE
from lingauge.workflow.recompute import RecomputeRequest, plan_quarantine
from lingauge.workflow.study import plan_study

REFERENCES = dict(zip(TEXTS["eng_Latn"], TEXTS["deu_Latn"], strict=True))


def build_correct_completion(prompt, _):
    return build_completion(next((text for source, text in REFERENCES.items() if source in prompt), "18"))


def read_scores(study):
    rows = study.read_table("translation_scores")
    return {row["model"]: row["score"] for row in rows if row["metric"] == "chrf++"}


def read_quarantined_shards(study):
    return {file.name: file.read_bytes() for file in study.directory.glob("store/quarantine/**/*.parquet")}


@pytest.fixture
def api_study(study, api):
    write_texts(study)
    api.answer = lambda *_: build_completion("0000")
    models = {name: api.build_model_config(name, batch_size=1) for name in ("alpha", "beta")}
    return study.configure(models=models, corpora=CORPUS, languages=["de"], metrics=["chrf++"])


@pytest.mark.slow
def test_model_is_recomputed_once_and_every_dependent_table_is_rewritten(api_study, api, tmp_path):
    api_study.run("scores")
    other_study = Study(tmp_path / "other")
    write_texts(other_study)
    other_study.configure(**api_study.config, store=api_study.directory / "store").run("scores")
    shards = {file.name: file.read_bytes() for file in api_study.stat_shards("generation")}
    api.pop_requests()

    files = snapshot_directory(api_study.directory / "store") | snapshot_directory(
        api_study.directory / "results"
    )
    dry_run = api_study.run("scores", "--recompute", "alpha", "--", "--dry-run")
    assert "translate-alpha" in dry_run.stdout + dry_run.stderr
    assert "translate-beta" not in dry_run.stdout + dry_run.stderr
    assert (
        snapshot_directory(api_study.directory / "store")
        | snapshot_directory(api_study.directory / "results")
        == files
    )

    # A failing model makes the command restart Snakemake.
    api_study.configure(
        models=api_study.config["models"] | {"down": api.build_model_config("down", batch_size=1)}
    )
    api.answer = lambda prompt, body: (
        build_error_response(500, "outage")
        if body["model"] == "down"
        else build_correct_completion(prompt, body)
    )
    api_study.run("scores", "--recompute", "alpha", code=1)
    assert [model for model, _ in api.pop_requests() if model != "down"] == ["alpha"] * len(REFERENCES)
    assert read_scores(api_study) == {"alpha": 100, "beta": 0, "down": None}
    [quarantined_shard] = read_quarantined_shards(api_study).items()
    assert quarantined_shard in shards.items()

    other_study.run("scores")
    assert (read_scores(other_study), api.pop_requests()) == ({"alpha": 100, "beta": 0}, [])
    assert "Nothing to do" in other_study.run("scores").stderr


@pytest.mark.slow
def test_only_the_targets_cells_and_journals_are_quarantined(api_study, api, tmp_path):
    api_study.configure(
        models={"alpha": api_study.config["models"]["alpha"]},
        benchmarks={"mgsm": {"path": write_benchmarks(tmp_path / "benchmarks")["mgsm"]}},
    )
    api.answer = lambda prompt, _: (
        build_completion("0")
        if "Heft" in prompt or "ferry" in prompt
        else build_error_response(500, "outage")
    )
    api_study.run("translations", "benchmarks", code=1)
    assert len(list(api_study.directory.glob("store/v1/journals/*"))) == 2

    api.pop_requests()
    api.answer = build_correct_completion
    api_study.run("benchmarks", "--recompute", "alpha")
    assert (len(api.pop_requests()), api_study.read_table("benchmark_scores")[0]["score"]) == (2, 0.5)
    assert len(list(api_study.directory.glob("store/v1/journals/*"))) == 1
    api_study.run("translations", "--recompute", "alpha")
    assert len(api.pop_requests()) == len(REFERENCES)
    [benchmarks_export] = plan_in_process(api_study).select_jobs(EXPORT_BENCHMARKS)
    assert not benchmarks_export.is_pending
    assert len(list(api_study.directory.glob("store/quarantine/*/v1/journals/*"))) == 2


@pytest.mark.slow
def test_table_set_steps_and_answers_of_the_model_are_recomputed(study, api):
    ScriptedTranslator(api)
    write_tables(study.directory / "tables", cities=CITIES)
    config = build_table_set_config(api, test_share=1, writer="other")
    config["models"]["other"] = api.build_model_config("other")
    study.configure(**config).run("tablesets", "m3tqa")
    expected = sorted(request for request in api.pop_requests() if request[0] == "other")
    study.run("tablesets", "m3tqa", "--recompute", "other")
    assert sorted(api.pop_requests()) == expected
    assert not any(job.is_pending for job in plan_in_process(study).jobs)


def test_screen_quarantines_the_choice_and_the_cells_of_every_candidate_language(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "tests/release/study-0.1.0", tmp_path / "study"))
    study = plan_study(load_config(Path("config/screen.yaml")), online=False)
    choice = study.select_jobs(CHOOSE)[0]

    def count_quarantined_shards(target):
        request = RecomputeRequest((choice.subject,), (target,))
        shards = plan_quarantine(study, request, (), online=False).shards
        return Counter(kind for kind, key in shards if kind != "choice" or study.store.has_shard(kind, key))

    assert count_quarantined_shards("translations").keys() == {"generation", "choice"}
    assert count_quarantined_shards("benchmarks").keys() == {"benchmark"}
    assert count_quarantined_shards("report")["benchmark"] >= sum(
        map(len, choice.payload.candidates.values())
    )


@pytest.mark.slow
def test_invalid_request_quarantines_nothing(api_study, api):
    api_study.run("translations")
    shards = api_study.stat_shards()
    assert "Did you mean 'alpha'?" in api_study.run("--recompute", "alhpa", code=2).stderr
    assert "Use another target" in api_study.run("benchmarks", "--recompute", "alpha", code=2).stderr
    for lock, message in (
        (RUN_LOCK, "Another run"),
        (get_lock_file(plan_in_process(api_study).jobs[0].id), "earlier run"),
    ):
        with acquire_lock(api_study.directory / lock):
            assert message in api_study.run("--recompute", "alpha", code=2).stderr
    api_study.configure(models={"alpha": api.build_model_config("alpha", api_key_env="UNSET_KEY")})
    assert "UNSET_KEY" in api_study.run("--recompute", "alpha", code=2).stderr
    assert api_study.stat_shards() == shards
