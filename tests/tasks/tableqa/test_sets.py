import csv
import json
from collections import Counter

import polars as pl
import pytest
from tableqa_data import read_imtqa_rows, read_multitat_rows, write_release, write_rows

from lingauge.config.study import Config
from lingauge.config.tableqa import TableQASettings
from lingauge.errors import InputError
from lingauge.fetching.fetcher import Fetcher
from lingauge.jobs.context import Context
from lingauge.languages import get_source_codes, resolve_language
from lingauge.storage.store import Store
from lingauge.tasks.tableqa import m3tqa
from lingauge.tasks.tableqa.aggregation import build_tableqa_tables
from lingauge.tasks.tableqa.base import Question
from lingauge.tasks.tableqa.plan import store_questions
from lingauge.tasks.tableqa.prompts import format_column_letters
from lingauge.tasks.tableqa.scoring import score_response
from lingauge.tasks.tableqa.sets import open_question_set

ROW = {
    "language": "de",
    "task": "cell",
    "table": [["Stadt", "Fläche"], ["Ulm | Neu-\nUlm", 119], [None]],
    "question": "Wie groß ist {Ulm}?",
    "answer": [{"value": "119", "locate": "B2"}],
}


def open_test_set(name, path, tmp_path, online=False):
    return open_question_set(
        name, TableQASettings(path=path), Fetcher(tmp_path / "cache", None, online=online)
    )


def create_jsonl_set(tmp_path, rows):
    return open_test_set("mine", write_rows(tmp_path / "mine.jsonl", rows), tmp_path)


def score_responses(questions, responses):
    items = [
        q.to_row() | score_response(q.task, q.answer, response, q.language).to_row() | {"status": "ok"}
        for q, response in zip(questions, responses, strict=True)
    ]
    frame = pl.DataFrame(items, infer_schema_length=None)
    return build_tableqa_tables(frame.with_columns(model=pl.lit("m"), benchmark=pl.lit("b")))


def test_jsonl_rows_are_rendered_as_prompts(tmp_path):
    question_set = create_jsonl_set(tmp_path, [ROW, ROW | {"language": "French", "context": "In km²."}, ROW])
    first, second, _ = questions = question_set.load_questions()
    assert question_set.list_languages() == {"deu_Latn", "fra_Latn"}
    assert [question.id for question in questions] == ["1", "1", "2"]
    assert "|  | A | B |\n| --- | --- | --- |\n| 1 | Stadt | Fläche |\n" in first.prompt
    assert "| 2 | Ulm \\| Neu- Ulm | 119 |\n| 3 |  |  |\n\nQuestion: Wie groß ist {Ulm}?" in first.prompt
    assert "In km²." in second.prompt
    assert [format_column_letters(column) for column in (0, 25, 26, 701, 702)] == [
        "A",
        "Z",
        "AA",
        "ZZ",
        "AAA",
    ]


def test_repeating_the_prompt_scores_zero(tmp_path):
    golds = {"numerical": 119, "cell": ROW["answer"], "verification": True, "open": "119 km²"}
    questions = create_jsonl_set(
        tmp_path, [ROW | {"task": task, "answer": gold} for task, gold in golds.items()]
    ).load_questions()
    assert len({question.prompt for question in questions}) == 4
    assert [score_response(q.task, q.answer, q.prompt, q.language).authors for q in questions] == [0] * 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"answer": "Ulm"}, "gold answer 'Ulm' is not a list of cells"),
        ({"answer": [{"locate": "C9"}]}, "'C9', which is not a cell"),
        ({"task": "open", "answer": "<answer>Ulm</answer>"}, "only the text inside"),
        ({"task": "open", "answer": None}, "gold answer None"),
        ({"task": "count"}, "Use one of numerical"),
        ({"language": "Elvish"}, "Elvish"),
        ({"table": ["a", "b"]}, "list of rows"),
        ({"question": " "}, "question is empty"),
        ({"id": 1}, "already has a question '1'"),
        ({"Context": "In km²."}, "'context'"),
    ],
)
def test_an_invalid_row_is_reported_with_its_line(tmp_path, change, message):
    with pytest.raises(InputError, match=f"mine.jsonl, line 2.*{message}"):
        create_jsonl_set(tmp_path, [ROW, ROW | change]).load_questions()


def test_the_release_is_joined_to_its_tags(tmp_path):
    write_release(tmp_path / "clone/LLaMA-Factory-m3TQA/data")
    release = open_test_set("m3tqa", tmp_path / "clone", tmp_path)
    questions = release.load_questions()
    assert release.list_languages() == {"deu_Latn", "lao_Laoo", "zho_Hans"}
    assert questions[0] == Question(
        "llm-1", "deu_Latn", "numerical", "Read the table.\nQuestion 1", "[12.5, 3]", "matrix", "llm"
    )
    assert [(q.task, q.table_type, q.test_set) for q in questions[5:]] == [
        ("cell", "composite", "human"),
        ("verification", "relational", "human"),
        ("open", "entity", "human"),
    ]


@pytest.mark.parametrize(
    ("corrupt_rows", "message"),
    [
        (lambda rows: rows[1:], "has 3 questions, but .* has 4 tags"),
        (lambda rows: rows[::-1], "3 of 4 gold answers, the first in row 1, .* same release"),
        (lambda rows: [*rows[:3], {"messages": []}], "row 4, is not an object with"),
        (lambda rows: {"rows": rows}, "not a JSON array"),
    ],
)
def test_a_malformed_release_is_rejected(tmp_path, corrupt_rows, message):
    path = write_release(tmp_path) / "mmt_test_full_no_think.json"
    path.write_text(json.dumps(corrupt_rows(json.loads(path.read_text()))))
    with pytest.raises(InputError, match=message):
        open_test_set("m3tqa", tmp_path, tmp_path).load_questions()


def test_the_release_is_downloaded_but_not_in_a_dry_run(tmp_path, hub, monkeypatch):
    directory = write_release(tmp_path / "upstream")
    hub.files |= {f"/{path.name}": path.read_bytes() for path in directory.iterdir()}
    monkeypatch.setattr(m3tqa, "URL", f"{hub.url}/")
    offline_set = open_test_set("m3tqa", None, tmp_path)
    assert (offline_set.load_questions(), len(offline_set.list_languages()), hub.requests) == (None, 97, [])
    assert (
        open_test_set("m3tqa", None, tmp_path, True).load_questions()
        == open_test_set("m3tqa", directory, tmp_path).load_questions()
    )


def read_published_table(public_data, name):
    with (public_data / "published" / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.external
def test_the_real_tags_give_the_papers_counts_and_mean(tmp_path, public_data):
    questions = open_test_set("m3tqa", write_release(tmp_path, public_data), tmp_path).load_questions()
    registry = {code: language for language, code in get_source_codes("m3tqa").items()}
    languages = read_published_table(public_data, "m3tqa_languages.csv")
    assert len(questions) == 7210
    assert Counter(q.test_set for q in questions) == {"llm": 2916, "human": 4294}
    tasks = {"numerical": 3927, "cell": 1591, "verification": 337, "open": 1355}
    assert Counter(q.task for q in questions) == tasks
    assert Counter(q.language for q in questions) == {registry[r["code"]]: int(r["test"]) for r in languages}
    assert (len(registry), len({resolve_language(language).family for language in registry.values()})) == (
        97,
        12,
    )

    rows = [
        row for row in read_published_table(public_data, "m3tqa_scores.csv") if row["model"] == "Qwen3-8B-SFT"
    ]
    score = pl.col("language").replace_strict(
        {registry[row["code"]]: float(row["score"]) / 100 for row in rows}
    )
    items = pl.DataFrame(questions).with_columns(
        model=pl.lit("m"),
        benchmark=pl.lit("m3tqa"),
        status=pl.lit("ok"),
        parsed=True,
        invalid_gold=False,
        score=score,
        authors=score,
    )
    scores, by_language = build_tableqa_tables(items)
    assert 100 * scores.filter(group="overall")["score"].item() == pytest.approx(38.56, abs=0.005)
    assert (by_language.height, scores.filter(group="family").height) == (97, 12)


@pytest.mark.external
def test_answering_real_questions_with_the_gold_scores_one(tmp_path, public_data):
    questions = create_jsonl_set(
        tmp_path, read_multitat_rows(public_data, context=True) + read_imtqa_rows(public_data)
    ).load_questions()
    scores, by_language = score_responses(
        questions, [f"<answer>{question.answer}</answer>" for question in questions]
    )
    assert by_language.height == 11
    assert scores.filter(group="table_type").height == 4
    assert set(scores["score"]) == set(scores["authors"]) == {1}


def test_sampling_preserves_task_proportions(tmp_path):
    rare_row = ROW | {"task": "verification", "answer": "T"}
    questions = create_jsonl_set(tmp_path, [rare_row] * 40 + [ROW] * 360).load_questions()
    config = Config(models={"m": "a/b"}, tableqa={"mine": {}}, limit=40)
    context = Context(config, Fetcher(tmp_path / "cache", None, online=True), Store(tmp_path / "store"))
    group = store_questions(context, "mine", "deu_Latn", [question.to_row() for question in questions])
    tasks = Counter(context.store.read_shard("questions", group.key)["task"].to_pylist())
    # Four are expected, with a standard deviation under two; an even spread would give twenty.
    assert (tasks.total(), tasks["verification"] <= 10) == (40, True)
