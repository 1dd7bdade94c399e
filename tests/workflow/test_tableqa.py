"""Table questions through the workflow."""

import csv
import re

import pytest
from api_server import build_completion, build_error_response
from scipy.stats import pearsonr
from studies import DEMO_CORPUS
from tableqa_data import GOLD, read_multitat_rows, write_release, write_rows

TABLE = [["City", "Area"], ["Ulm", 119], ["Bonn", 141]]


def build_question_row(language, number, **changes):
    row = {"language": language, "task": "numerical", "table": TABLE, "answer": [number]}
    return row | {"question": f"{language} asks for {number}"} | changes


def read_overall_scores(study):
    return {row["model"]: row for row in study.read_table("tableqa_scores") if row["group"] == "overall"}


def test_the_m3tqa_target_scores_the_release_and_survives_a_failing_model(study, api):
    def build_response(prompt, body):
        if body["model"] == "broken":
            return build_error_response(500, "out of order")
        gold = f"<answer>{GOLD[prompt[-1]]}</answer>"
        completions = {
            "1": build_completion("<answer>[3]</answer>"),
            "2": build_completion("<answer>[{", "length"),
        }
        return completions.get(prompt[-1], build_completion(gold))

    api.answer = build_response
    study.configure(
        models={"hosted": api.build_model_config(), "broken": api.build_model_config("broken")},
        tableqa={"m3tqa": {"path": write_release(study.directory / "release")}},
    )
    study.run("m3tqa", code=1)
    assert {body["max_tokens"] for _, body in api.seen} == {4096}
    [total] = read_overall_scores(study).values()
    assert (total["score"], total["unparsed"], total["truncated"], total["n"]) == (2.5 / 4, 0.25, 0.25, 8)
    assert total["partial"]
    groups = {row["group"] for row in study.read_table("tableqa_scores")}
    assert groups >= {"task", "language", "family", "table_type", "test_set"}
    rows = {(row["model"], row["language"]): row for row in study.read_table("benchmark_scores")}
    assert [rows["hosted", code]["score"] for code in ("deu_Latn", "lao_Laoo", "zho_Hans")] == [0.75, 0, 1]
    assert rows["hosted", "lao_Laoo"]["details"] == "unparsed:2|truncated_replies:2|too_long:0|invalid_gold:0"
    assert rows["hosted", "lao_Laoo"]["signature"] == total["signature"]
    assert rows["broken", "deu_Latn"]["score"] is None
    assert "out of order" in rows["broken", "deu_Latn"]["reason"]
    with (study.directory / "results/tables/tableqa_items.csv").open(encoding="utf-8-sig") as file:
        items = {row["id"]: row for row in csv.DictReader(file)}
    assert (items["human-1"]["response"], items["human-1"]["score"]) == ("<answer>[3]</answer>", "0.5")
    assert not (study.directory / "results/report.html").exists()


@pytest.mark.slow
def test_a_jsonl_set_is_correlated_and_a_corrected_gold_sends_no_requests(study, api):
    correct_counts = {"deu_Latn": 4, "fra_Latn": 3, "ita_Latn": 1, "spa_Latn": 2, "swh_Latn": 0}

    def build_response(prompt, body):
        if match := re.search(r"(\w+) asks for (\d)", prompt):
            return build_completion(
                f"<answer>[{match[2] if int(match[2]) < correct_counts[match[1]] else 9}]</answer>"
            )
        return build_completion(prompt.splitlines()[1])

    api.answer = build_response
    rows = [build_question_row(language, number) for language in correct_counts for number in range(4)]
    path = write_rows(study.directory / "mine.jsonl", rows)
    study.configure(
        models={"hosted": api.build_model_config()},
        corpora=DEMO_CORPUS,
        languages=list(correct_counts),
        metrics=["chrf"],
        tableqa={"mine": {"path": "mine.jsonl"}},
    )
    study.run("analysis")
    chrf = {
        r["language"]: r["score"] for r in study.read_table("translation_scores") if r["metric"] == "chrf"
    }
    [correlation] = study.read_table("correlations")
    assert (correlation["benchmark"], correlation["n"]) == ("mine", 5)
    assert correlation["pearson"] == pytest.approx(
        pearsonr([chrf[c] for c in correct_counts], [*correct_counts.values()])[0]
    )

    api.pop_requests()
    write_rows(path, [*rows[:-1], rows[-1] | {"answer": [9]}])
    study.run("m3tqa")
    assert (read_overall_scores(study)["hosted"]["score"], api.pop_requests()) == (11 / 20, [])


def test_a_malformed_gold_stops_the_run_before_any_request(study, api):
    write_rows(
        study.directory / "mine.jsonl",
        [build_question_row("de", 1), build_question_row("de", 2, answer="about two")],
    )
    study.configure(models={"hosted": api.build_model_config()}, tableqa={"mine": {"path": "mine.jsonl"}})
    assert "mine.jsonl, line 2: the gold answer 'about two'" in study.run("m3tqa", code=2).stderr
    assert api.pop_requests() == []


def test_the_preset_plans_without_a_download(study, hub):
    study.call("init", ".", "--preset", "m3tqa")
    assert (study.plan()["stages"]["tableqa"]["cells"], hub.requests) == (2 * 97, [])


@pytest.mark.external
def test_real_tables_run_through_a_real_model(study, public_data, smol):
    rows = read_multitat_rows(public_data, ["en", "zh"])
    oversized = build_question_row("fr", 1, table=[["far"] * 20] * 60)
    write_rows(study.directory / "multitat.jsonl", [*rows, oversized])
    study.configure(
        models={"smol": {"path": smol, "engine": "transformers", "context_length": 2048}},
        tableqa={"multitat": {"path": "multitat.jsonl"}},
        sampling={"max_tokens": 12},
        limit=2,
    )
    study.run("m3tqa", "--", "--cores", "1")
    english, french, chinese = (
        [item for item in study.read_table("tableqa_items") if item["language"] == code]
        for code in ("eng_Latn", "fra_Latn", "zho_Hans")
    )
    assert {item["id"] for item in english} == {item["id"] for item in chinese} < {row["id"] for row in rows}
    assert all(item["response"] for item in english + chinese)
    assert [(item["status"], item["score"]) for item in french] == [("too_long", 0)]
    total = read_overall_scores(study)["smol"]
    assert (total["n"], total["too_long"]) == (5, 1 / 5)
    assert total["unparsed"] >= sum("</answer>" not in i["response"] for i in english + french + chinese) / 5
    scores = study.read_table("benchmark_scores")
    assert [(row["benchmark"], row["n"]) for row in scores] == [("multitat", n) for n in (2, 1, 2)]
    assert all("max:12" in row["signature"] and "limit:2" in row["signature"] for row in scores)
