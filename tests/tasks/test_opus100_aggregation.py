import re

import polars as pl
import pytest

from lingauge.corpora.opus100 import (
    get_published_line_count,
    list_benchmark_directions,
    list_zero_shot_directions,
)
from lingauge.languages import get_source_codes
from lingauge.tasks.opus100.aggregation import build_opus100_tables

OPUS_CODES = get_source_codes("opus100")
BENCHMARK_NAMES = {
    "BLEU_94_en_xx",
    "BLEU_94_xx_en",
    "BLEU_zero",
    "ACC_zero",
    "WR_en_xx",
    "WR_xx_en",
    "WR_zero",
}


def build_system_scores(model, compute_score, line_count=None):
    return [
        (
            model,
            source,
            target,
            "bleu_13a",
            compute_score(source, target),
            line_count or get_published_line_count(source, target),
        )
        for source, target in list_benchmark_directions()
    ]


def build_tables(scores, detected=(), baseline=None):
    return build_opus100_tables(
        pl.DataFrame(scores, schema=["model", "source", "language", "metric", "score", "n"], orient="row"),
        pl.DataFrame(detected, schema=["model", "source", "language", "detected", "count"], orient="row"),
        baseline,
    )


def get_summary_scores(result, model):
    return dict(result["opus100"].filter(model=model).select("metric", "score").iter_rows())


@pytest.mark.external
def test_published_means_are_reproduced(public_data):
    page = public_data / "opus100/published/many-to-many-full-results-per-language.md"
    rows = re.findall(r"\| (\w\w)2(\w\w) \|(.*)\|", page.read_text(encoding="utf-8"))
    bleu = {(source, target): cells.split("|") for source, target, cells in rows}
    first = build_system_scores(
        "first", lambda source, target: float(bleu[OPUS_CODES[source], OPUS_CODES[target]][0])
    )
    fifth = build_system_scores(
        "fifth", lambda source, target: float(bleu[OPUS_CODES[source], OPUS_CODES[target]][4])
    )
    result = build_tables(first + fifth, baseline="first")
    means = [
        get_summary_scores(result, "first")[name] for name in ("BLEU_94_en_xx", "BLEU_94_xx_en", "BLEU_zero")
    ]
    assert means == pytest.approx([19.50, 27.60, 3.97], abs=0.005)
    assert get_summary_scores(result, "fifth")["WR_en_xx"] == pytest.approx(78.72, abs=0.005)


def test_a_tie_is_no_win_and_the_baseline_has_no_win_ratio():
    better = build_system_scores("new", lambda source, target: 11.0 if target == "deu_Latn" else 10.0)
    result = build_tables(build_system_scores("old", lambda *_: 10.0) + better, baseline="old")
    wins = [get_summary_scores(result, "new")[name] for name in ("WR_en_xx", "WR_xx_en", "WR_zero")]
    assert wins == pytest.approx([100 / 94, 0, 100 * 5 / 30])
    assert not any("WR" in name for name in get_summary_scores(result, "old"))
    assert result["opus100_directions"].height == 2 * 218


def test_accuracy_counts_undetected_text_as_wrong():
    detected = [
        ("m", source, target, detected_code, count)
        for source, target in list_zero_shot_directions()
        for detected_code, count in ((OPUS_CODES[target], 1000), ("en", 600), (None, 400))
    ]
    result = build_tables(build_system_scores("m", lambda *_: 1.0), detected)
    assert get_summary_scores(result, "m")["ACC_zero"] == pytest.approx(50)
    chinese = result["opus100_languages"].filter(language="zho_Hans")
    assert chinese.select("detected", "share").rows() == [("zh", 0.5), ("en", 0.3), (None, 0.2)]


def test_sampled_lines_get_partial_metric_names():
    detected = [
        ("b", source, target, OPUS_CODES[target], 2) for source, target in list_zero_shot_directions()
    ]
    result = build_tables(
        build_system_scores("a", lambda *_: 1.0, 2) + build_system_scores("b", lambda *_: 2.0, 2),
        detected,
        "a",
    )
    assert not result["opus100"]["complete"].any()
    assert not any(name in metric for name in BENCHMARK_NAMES for metric in result["opus100"]["metric"])
    partial = get_summary_scores(result, "b")
    assert [partial[f"partial_{name}"] for name in ("BLEU_en_xx", "wins_en_xx", "ACC_xx_xx")] == [2, 100, 100]


def test_missing_direction_marks_only_its_group_partial():
    incomplete = build_system_scores(
        "incomplete", lambda source, target: None if target == "zul_Latn" else 5.0
    )
    result = build_tables(incomplete + build_system_scores("complete", lambda *_: 6.0), baseline="incomplete")
    row = result["opus100"].filter(model="incomplete", metric="partial_BLEU_en_xx").row(0, named=True)
    assert (row["score"], row["reason"]) == (5, "93 of 94 directions")
    assert BENCHMARK_NAMES & set(get_summary_scores(result, "incomplete")) == {"BLEU_94_xx_en", "BLEU_zero"}
    assert get_summary_scores(result, "complete")["partial_wins_en_xx"] == 100


def test_script_aware_scores_are_reported_separately():
    bleu_rows = build_system_scores("m", lambda *_: 1.0)
    others = [
        (*row[:3], name, score, row[5])
        for row in bleu_rows
        for name, score in (("bleu", 2.0), ("chrf++", 3.0))
    ]
    means = get_summary_scores(build_tables(bleu_rows + others), "m")
    assert [means[name] for name in ("BLEU_94_en_xx", "script_BLEU_en_xx", "chrF++_en_xx")] == [1, 2, 3]


def test_no_scores_give_nulls_not_zeros():
    assert set(
        get_summary_scores(
            build_tables(build_system_scores("m", lambda *_: None), baseline="missing"), "m"
        ).values()
    ) == {None}
    assert all(table.is_empty() for table in build_tables([]).values())
