"""Ambiguous gold answers in users' files, and invalid ones in the m³TQA release."""

import json

import polars as pl
import pytest
from api_server import build_completion, serve_api
from report.pages import Page
from studies import Study
from tableqa_data import write_release, write_rows

from lingauge.cli.tableqa import score_responses
from lingauge.errors import InputError
from lingauge.tasks.tableqa.answers import parse_numbers
from lingauge.tasks.tableqa.jsonl_set import JsonlQuestionSet
from lingauge.tasks.tableqa.m3tqa import M3tqa
from lingauge.tasks.tablesets.questions import validate_question
from lingauge.tasks.tablesets.requests import InvalidResponseError
from lingauge.tasks.tablesets.sources import read_questions, read_seeds
from lingauge.tasks.tablesets.table import Table
from lingauge.tasks.training.files import read_examples

TABLE_ROWS = [["Stadt", "Fläche"], ["Ulm", "12,5"]]
ROW = {"language": "de", "task": "numerical", "table": TABLE_ROWS, "question": "Wie groß?", "response": ""}


@pytest.mark.parametrize(
    "answer",
    [
        "12,5",
        "[12,5]",
        ["12,5"],
        "1,234",
        "1,234,567.5",
        "1.234,5",
        "1,23,456",
        "[3, -0,5%]",
        "١٢،٥",
        "１，２３４",
    ],
)
def test_an_ambiguous_gold_is_rejected(tmp_path, answer):
    path = write_rows(tmp_path / "set.jsonl", [ROW | {"answer": 1}, ROW | {"answer": answer}])
    with pytest.raises(InputError, match=r"set.jsonl, line 2: .* is ambiguous.*decimal point"):
        JsonlQuestionSet(path).load_questions()


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ([12, 5], {12, 5}),
        ("12, 5", {12, 5}),
        ("[1,2,3]", {1, 2, 3}),
        ("1.5,2.5", {1.5, 2.5}),
        ("12、5", {12, 5}),
    ],
)
def test_an_unambiguous_list_is_accepted(tmp_path, answer, expected):
    [question] = JsonlQuestionSet(
        write_rows(tmp_path / "set.jsonl", [ROW | {"answer": answer}])
    ).load_questions()
    assert parse_numbers(question.answer) == expected


@pytest.mark.parametrize(
    "read_file",
    [
        score_responses,
        read_examples,
        read_seeds,
        lambda path: read_questions(path, {"towns": Table(TABLE_ROWS)}),
    ],
    ids=["tableqa score", "training", "seeds", "table set questions"],
)
def test_every_reader_rejects_an_ambiguous_gold(tmp_path, read_file):
    path = write_rows(tmp_path / "set.jsonl", [ROW | {"answer": "12,5", "table": "towns"}])
    with pytest.raises(InputError, match="line 1: '12,5' in the gold answer is ambiguous"):
        read_file(path)


def test_training_records_reject_an_ambiguous_gold_outside_brackets(tmp_path):
    path, record = tmp_path / "train.json", {"instruction": "Wie groß?", "input": ""}
    path.write_text(
        json.dumps([record | {"output": f"<answer>{gold}</answer>"} for gold in ("[3,4]", "12,5")])
    )
    with pytest.raises(InputError, match="row 2: '12,5' in the gold answer is ambiguous"):
        read_examples(path)


def test_a_generated_question_with_a_decimal_comma_is_rejected():
    with pytest.raises(InvalidResponseError, match="decimal separator"):
        validate_question("numerical", {"question": "Wie groß?", "answer": "[12,5]"}, Table(TABLE_ROWS))


def test_the_error_for_a_clone_without_data_names_the_branch(tmp_path):
    with pytest.raises(InputError, match="git clone --branch master"):
        M3tqa(tmp_path, None).load_questions()


@pytest.mark.slow
def test_invalid_golds_in_the_release_score_zero_and_are_counted(tmp_path):
    study = Study(tmp_path)
    path = write_release(tmp_path / "release") / "mmt_test_full_no_think.json"
    rows = json.loads(path.read_text())
    rows[0]["output"], rows[2]["output"] = "<answer>[about 3]</answer>", "T"
    path.write_text(json.dumps(rows))
    with serve_api() as api:
        api.answer = lambda prompt, body: build_completion("<answer>T</answer>")
        study.configure(
            models={"m": api.build_model_config()}, tableqa={"m3tqa": {"path": path.parent}}, languages=["de"]
        ).run()
    tables = tmp_path / "results/tables"
    items = pl.read_parquet(tables / "tableqa_items.parquet").sort("id")
    assert items.select("id", "score", "invalid_gold").rows() == [
        ("human-1", 0, False),
        ("human-3", 1, False),
        ("llm-1", 0, True),
        ("llm-3", 0, True),
    ]
    overall = pl.read_parquet(tables / "tableqa_scores.parquet").filter(group="overall")
    assert overall.select("score", "n", "invalid_gold").row(0) == (0.25, 4, 2)
    # scipy.stats.binomtest(1, 4).proportion_ci(method="wilson")
    interval = pl.read_parquet(tables / "benchmark_scores.parquet").select("ci_low", "ci_high", "truncated")
    assert interval.row(0) == pytest.approx((0.0456, 0.6994, 0), abs=1e-4)
    assert "m³TQA has 2 questions with an invalid gold answer" in Page(tmp_path / "results").get_text(
        "overview"
    )
