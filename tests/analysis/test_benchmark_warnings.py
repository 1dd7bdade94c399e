"""Benchmark intervals, and the warnings about chance, truncation and shared text."""

import pytest
from analysis.score_tables import build_benchmark_scores, build_translation_scores
from scipy.stats import binomtest

from lingauge.analysis.inputs import clean_benchmarks
from lingauge.analysis.study import analyze
from lingauge.errors import InputError


def get_warnings(code, benchmarks, corpus="ntrex", **options):
    return analyze(build_translation_scores(corpus=corpus, chrf=[1, 2]), benchmarks, **options)[
        "warnings"
    ].filter(code=code)


@pytest.mark.parametrize("scale", [1, 100])
@pytest.mark.parametrize("columns", [{}, {"stderr": 0.0}], ids=["missing", "zero"])
def test_a_count_without_a_stderr_gives_the_wilson_interval(scale, columns):
    scores = clean_benchmarks(
        build_benchmark_scores([scale * correct / 4 for correct in range(5)], n=4, **columns)
    )
    for correct, bounds in enumerate(scores.select("ci_low", "ci_high").rows()):
        expected = binomtest(correct, 4).proportion_ci(method="wilson")
        assert bounds == pytest.approx((scale * expected.low, scale * expected.high))
    assert scores["stderr"].count() == 0


def test_a_stderr_sets_the_sample_size_and_an_explicit_interval_is_retained():
    columns = {"stderr": [0.05, 0.05, None], "ci_low": [None, 0.1, None], "ci_high": [None, 0.9, None]}
    derived, retained, missing = clean_benchmarks(build_benchmark_scores([0.5] * 3, **columns))[
        "ci_low", "ci_high"
    ].rows()
    assert derived == pytest.approx(tuple(binomtest(50, 100).proportion_ci(method="wilson")))
    assert (retained, missing) == ((0.1, 0.9), (None, None))


@pytest.mark.parametrize(("question_count", "warning_count"), [(2, 1), (900, 0)])
def test_a_perfect_score_on_two_questions_may_be_chance(question_count, warning_count):
    benchmarks = build_benchmark_scores([1, 1], n=question_count, stderr=0.0, chance=0.5)
    assert get_warnings("at_chance", benchmarks).height == warning_count


def test_substantial_truncation_is_a_warning():
    [message] = get_warnings("truncated", build_benchmark_scores([0.5, 0.9], truncated=[0.48, 0.02]))[
        "message"
    ]
    assert "in 1 of 2 languages (up to 48%)" in message
    assert get_warnings("truncated", build_benchmark_scores([0.5, 0.9], truncated=[0.09, None])).is_empty()
    with pytest.raises(InputError, match="row 1: truncated 48 is not a share"):
        clean_benchmarks(build_benchmark_scores([0.5], truncated=48))


@pytest.mark.parametrize(
    ("corpus", "corpus_format", "is_flores"),
    [
        ("flores_plus", None, True),
        ("FLORES+", None, True),
        ("Flores-101 devtest", None, True),
        ("wiki", "flores_plus", True),
        ("wiki", "flores200", True),
        ("wiki", "ntrex", False),
    ],
)
@pytest.mark.parametrize(
    "columns", [{"benchmark": "belebele"}, {"benchmark": "reading", "details": "task:belebele_deu_Latn"}]
)
def test_every_flores_corpus_shares_text_with_belebele(corpus, corpus_format, is_flores, columns):
    formats = {corpus: corpus_format} if corpus_format else None
    warnings = get_warnings(
        "shared_text", build_benchmark_scores([0.5, 0.6], **columns), corpus, corpus_formats=formats
    )
    assert warnings.select("corpus", "benchmark").rows() == [(corpus, columns["benchmark"])] * is_flores
