import polars as pl
import pytest
from sklearn.metrics import f1_score

from lingauge.tasks.tableqa.aggregation import build_tableqa_tables

COLUMNS = ["language", "task", "answer", "score", "parsed", "status", "table_type"]
ITEMS = pl.DataFrame(
    [
        ("deu_Latn", "verification", "T", 1.0, True, "ok", "matrix"),
        ("deu_Latn", "verification", "t", 0.0, False, "truncated", "matrix"),
        ("deu_Latn", "verification", "F", 0.0, True, "ok", None),
        ("fra_Latn", "verification", "F", 0.0, False, "too_long", None),
        ("fin_Latn", "open", "Turku", 0.5, True, "ok", None),
    ],
    schema=COLUMNS,
    orient="row",
).with_columns(
    model=pl.lit("m"),
    benchmark=pl.lit("b"),
    test_set=None,
    invalid_gold=False,
    authors=pl.col("score").ceil(),
)


def test_means_are_over_questions():
    scores, by_language = build_tableqa_tables(
        pl.concat([ITEMS, ITEMS.with_columns(model=pl.lit("n"), score=1.0)])
    )
    scores = scores.filter(model="m")
    columns = ["score", "authors", "unparsed", "truncated", "too_long", "n"]
    assert scores.filter(group="overall").select(columns).row(0) == pytest.approx(
        (0.3, 0.4, 0.4, 0.2, 0.2, 5)
    )
    assert scores.filter(group="family_task").select("value", "task", "score", "n").rows() == [
        ("Indo-European", "verification", 0.25, 4),
        ("Uralic", "open", 0.5, 1),
    ]
    assert scores.filter(group="table_type").select("value", "task", "n").rows() == [("matrix", None, 2)]
    assert scores.filter(group="test_set").is_empty()
    assert by_language.select("score", "truncated", "n").row(0) == pytest.approx((1 / 3, 1 / 3, 3))
    assert by_language.select("model", "language", "score", "n").row(1) == ("m", "fin_Latn", 0.5, 1)
    assert by_language["details"][0] == "unparsed:1|truncated_replies:1|too_long:0|invalid_gold:0"


def test_zero_of_four_has_the_wilson_interval_and_a_positive_stderr():
    [row] = build_tableqa_tables(pl.concat([ITEMS.slice(2, 1)] * 4))[1].to_dicts()
    assert (row["score"], row["ci_low"], row["ci_high"]) == pytest.approx((0, 0, 0.4899), abs=1e-4)
    assert row["stderr"] > 0


def test_f1_is_that_of_the_answer_t():
    by_task = build_tableqa_tables(ITEMS)[0].filter(group="task")
    assert by_task["f1"].to_list() == [None, f1_score([1, 1, 0, 0], [1, 0, 1, 0])]


def test_no_items_give_empty_tables_with_the_same_columns():
    for empty, full in zip(build_tableqa_tables(ITEMS.clear()), build_tableqa_tables(ITEMS), strict=True):
        assert (empty.height, empty.schema) == (0, full.schema)
