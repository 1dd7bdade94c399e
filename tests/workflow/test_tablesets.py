"""Build, review and evaluate a table set through the CLI."""

import csv
import json
import os
import signal

import pytest
from api_server import build_error_response
from scripted_tables import CITIES, FRUIT, ScriptedTranslator, build_table_set_config, write_tables
from studies import ROOT


def read_split(study, split):
    text = (study.directory / "results/tablesets/mine" / f"{split}.jsonl").read_text(encoding="utf-8")
    return list(map(json.loads, text.splitlines()))


def read_modification_times(study):
    return {
        file: file.stat().st_mtime_ns for file in study.directory.rglob("*") if ".snakemake" not in file.parts
    }


def test_a_set_is_built_evaluated_and_corrected(study, api):
    translator = ScriptedTranslator(api)
    write_tables(study.directory / "tables", cities=CITIES)
    config = build_table_set_config(api, test_share=1, writer="other")
    config["models"]["other"] = api.build_model_config("other")
    study.configure(**config)

    before = read_modification_times(study)
    stages = study.plan()["stages"]
    assert (stages["tables"]["missing"], stages["tables"]["jobs"], stages["tableqa"]["missing"]) == (6, 2, 1)
    study.run("--", "--dry-run")
    assert read_modification_times(study) == before

    study.run("tablesets", "m3tqa")
    assert translator.pop_requested_steps().count("evaluation") == 4
    rows = read_split(study, "test")
    assert rows[0]["table"] == [
        ["City", "Area", "People"],
        ["Beijing", "16,410.50", "2189"],
        ["Shanghai", "6340", "-"],
    ]
    assert {row["test_set"] for row in rows} == {"model-written question, model-translated table"}
    data_card = study.directory / "results/tablesets/mine/README.md"
    assert "Model-translated: a person has checked 0 of its 1" in data_card.read_text(encoding="utf-8")
    (score_row,) = study.read_table("benchmark_scores")
    assert (score_row["model"], score_row["benchmark"], score_row["n"], score_row["score"]) == (
        "other",
        "mine",
        4,
        1,
    )

    (sheet,) = (study.directory / "review/mine").iterdir()
    cells = list(csv.DictReader(sheet.read_text(encoding="utf-8-sig").splitlines()))
    with sheet.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(cells[0]), delimiter=";")
        writer.writeheader()
        writer.writerows(
            cell | ({"correction": "Population"} if cell["source"] == "人口" else {"checked": "x"})
            for cell in cells
        )
    original_bytes = sheet.read_bytes()
    study.call("tablesets", "--snakefile", ROOT / "Snakefile", program="snakemake")
    assert translator.pop_requested_steps() == ["writing"] * 4
    rows = read_split(study, "test")
    assert rows[0]["table"][0] == ["City", "Area", "Population"]
    assert rows[0]["test_set"] == "model-written question, person-checked table"
    assert "A person has checked all 1" in data_card.read_text(encoding="utf-8")
    assert [file.read_bytes() for file in sheet.parent.iterdir()] == [original_bytes]
    assert not (study.directory / "results/tables/benchmark_scores.csv").exists()


@pytest.mark.slow
def test_a_killed_or_failed_build_resumes_without_repeating_requests(study, api):
    translator = ScriptedTranslator(api)
    write_tables(study.directory / "tables", cities=CITIES, fruit=FRUIT)
    study.configure(**build_table_set_config(api))
    api.stall_after(7)  # two translations, two refinements, and three of the first table's five cells
    with study.start("run", "tablesets") as process:
        try:
            api.wait_until_stalled()
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    api.release()

    translator.responses["writing"] = [build_error_response(500, "the server is down")]
    failed = study.run("tablesets", code=1)
    assert "the server is down" in failed.stderr
    requested_steps = translator.pop_requested_steps()
    assert [
        requested_steps.count(step) for step in ("translation", "cell refinement", "back-translation")
    ] == [2, 9, 2]
    assert {(row["status"], row["partial"]) for row in study.read_table("tableset_tables")} == {
        ("unfinished", True)
    }
    assert not (study.directory / "results/tablesets/mine/test.jsonl").exists()

    study.run("tablesets")
    assert translator.pop_requested_steps() == ["writing"] * 8
    assert [len(read_split(study, split)) for split in ("train", "test")] == [4, 4]
