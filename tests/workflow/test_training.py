"""Training through the real commands: a tiny model, real TRL steps."""

import json
import os
import signal
import time

import pytest
from scripted_tables import CITIES, FRUIT, ScriptedTranslator, build_table_set_config, write_tables
from studies import DEMO_CORPUS, ROOT
from tableqa_data import write_rows
from training_data import build_question_rows, save_tiny_model

pytestmark = pytest.mark.slow
SFT = {"base": "base", "data": "train.jsonl", "batch_size": 4, "learning_rate": 0.01, "steps": 60}


def create_base_model(study):
    directory = save_tiny_model(study.directory / "tiny")
    return {"path": str(directory), "engine": "transformers", "sampling": {"max_tokens": 16}}


def read_overall_ablation(study):
    return {row["stage"]: row for row in study.read_table("training_ablation") if row["group"] == "overall"}


def kill_run_after_checkpoint(study, *targets):
    with study.start("run", *targets) as process:
        try:
            while not list(study.directory.glob("store/*/models/*/checkpoint-*/training_results.json")):
                assert process.poll() is None, study.read_logs()
                time.sleep(0.01)
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def test_sft_and_grpo_resume_after_sigkill_and_appear_in_the_ablation(study):
    training_rows = build_question_rows(16, seed=1)
    write_rows(study.directory / "train.jsonl", training_rows)
    write_rows(study.directory / "test.jsonl", [*build_question_rows(6, seed=2), *training_rows[:2]])
    grpo = {
        "base": "sft",
        "method": "grpo",
        "data": "train.jsonl",
        "batch_size": 2,
        "steps": 3,
        "max_tokens": 12,
    }
    study.configure(
        models={
            "base": create_base_model(study),
            "grpo": {"train": grpo},
            "sft": {"train": SFT | {"checkpoint_steps": 5}},
        },
        tableqa={"test": {"path": "test.jsonl"}},
    )
    kill_run_after_checkpoint(study, "train")
    study.run()
    assert "Resuming from checkpoint-" in study.read_logs()
    assert "step 1 of 60:" not in study.read_logs()  # Snakemake starts each log anew

    rows = read_overall_ablation(study)
    assert [(stage, row["unparsed"], row["seen"]) for stage, row in rows.items()] == [
        ("base", 1, 0),
        ("sft", 0, 0.25),
        ("sft+grpo", 0, 0.25),
    ]
    assert {row["majority"] for row in rows.values()} == {0.5}
    assert rows["sft"]["gain"] == rows["sft"]["score"] > 0
    assert any(row["reward_std"] for row in study.read_table("training_log"))
    report = (study.directory / "results/report.html").read_text(encoding="utf-8")
    assert "sft+grpo" in report.lower().replace(" ", "")
    assert not any(stage["missing"] for stage in study.plan()["stages"].values())


@pytest.mark.external
def test_a_built_set_is_trained_on_in_the_pinned_environment(study, api, conda_envs):
    translator = ScriptedTranslator(api)
    write_tables(study.directory / "tables", cities=CITIES, fruit=FRUIT)
    config = build_table_set_config(api, teacher="big")
    sft = {"thinking": True, "train": SFT | {"data": "mine", "steps": 2, "lora_rank": 2}}
    grpo = {
        "train": {
            "base": "sft",
            "data": "mine",
            "method": "grpo",
            "batch_size": 4,
            "steps": 1,
            "max_tokens": 4,
        }
    }
    config["models"] |= {"base": create_base_model(study), "sft": sft, "grpo": grpo}
    study.configure(**config).run("train", "--", *conda_envs.build_options("train"))
    assert translator.pop_requested_steps().count("teaching") == 4
    assert [(row["model"], row["examples"]) for row in study.read_table("trained_models")] == [
        ("sft", 4),
        ("grpo", 4),
    ]
    plans = [
        json.loads(file.read_bytes()) for file in study.directory.glob("results/.work/plans/train/*.json")
    ]
    assert {plan["conda_file"] for plan in plans} == {str(ROOT / "envs/train.yaml")}


def test_a_model_whose_training_cannot_run_is_listed_as_missing(study, api):
    translator = ScriptedTranslator(api)
    translator.repeats_response, translator.responses = True, {"translation": ["No."]}
    write_tables(study.directory / "tables", cities=CITIES, fruit=FRUIT)
    config = build_table_set_config(api)
    config["models"] |= {
        "hosted": api.build_model_config("hosted"),
        "base": create_base_model(study) | {"evaluate": False},
        "sft": {"train": SFT | {"data": "mine"}},
    }
    study.configure(**config, corpora=DEMO_CORPUS, languages=["de"], metrics=["chrf"], limit=1)
    process = study.run("scores", "tablesets", "m3tqa", code=1)
    assert "mine has no training question" in process.stderr
    scores = {row["model"]: row for row in study.read_table("translation_scores") if row["metric"] == "chrf"}
    assert (scores["hosted"]["score"] is None, scores["sft"]["score"] is None) == (False, True)
    assert "mine has no training question" in scores["sft"]["reason"]
    assert {row["status"] for row in study.read_table("tableset_tables")} == {"rejected"}
