import itertools

import numpy as np
import polars as pl
import pytest
from analysis.score_tables import LANGUAGES, build_benchmark_scores, build_translation_scores, simulate_scores
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy import stats

from lingauge.analysis.permutation import compute_correlations
from lingauge.analysis.schemas import ANALYSIS_TABLES
from lingauge.analysis.study import analyze
from lingauge.config.analysis import AnalysisSettings
from lingauge.languages import resolve_language


def generate_samples(max_size):
    pairs = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), min_size=4, max_size=max_size)
    return pairs.map(lambda rows: np.array(rows).T / 30).filter(lambda xy: np.ptp(xy, axis=1).all())


@settings(max_examples=15)
@given(generate_samples(9))
def test_agrees_with_scipy(xy):
    x, y = xy
    row = analyze(build_translation_scores(comet=x), build_benchmark_scores(y))["correlations"].row(
        0, named=True
    )
    pearson = stats.pearsonr(x, y)
    assert row["pearson"] == pytest.approx(pearson.statistic, abs=1e-12)
    assert row["spearman"] == pytest.approx(stats.spearmanr(x, y).statistic, abs=1e-12)
    assert (row["pearson_low"], row["pearson_high"]) == pytest.approx(tuple(pearson.confidence_interval()))


@given(generate_samples(6))
def test_p_is_exact_for_small_samples(xy):
    x, y = xy
    permuted_r = np.abs(stats.pearsonr(x, np.array(list(itertools.permutations(y))), axis=1).statistic)
    assert compute_correlations([x], [y])[1][0] == pytest.approx(np.mean(permuted_r >= permuted_r[0] - 1e-10))


@pytest.mark.parametrize("n", [7, 20, 115])
def test_shuffled_p_agrees_with_scipy(n):
    x, noise = np.random.default_rng(n).normal(size=(2, n))
    y = noise + x / np.sqrt(n)
    compute_statistic = lambda ys, axis: abs(stats.pearsonr(x, ys, axis=axis).statistic)  # noqa: E731
    reference = stats.permutation_test(
        (y,), compute_statistic, permutation_type="pairings", alternative="greater", rng=0
    )
    _, p = compute_correlations([x, x], [y, x])
    assert p[0] == pytest.approx(reference.pvalue, abs=0.04)
    assert p[0] * 2001 == pytest.approx(round(p[0] * 2001))
    assert 1 / 2001 <= p[1] <= 4 / 2001


def test_q_values_stars_and_the_negated_metric():
    rng = np.random.default_rng(1)
    y = rng.uniform(size=9)
    translation = build_translation_scores(
        chrf=y, metricx=25 - 20 * y, comet=rng.uniform(size=9), bleu=rng.uniform(size=9)
    )
    rows = analyze(translation, build_benchmark_scores(y))["correlations"]
    assert rows.filter(metric="metricx").select("pearson", "spearman").row(0) == pytest.approx((1, 1))
    assert rows["pearson_q"].to_list() == pytest.approx(stats.false_discovery_control(rows["pearson_p"]))
    stars = ["*" * sum(p < level for level in (0.05, 0.01, 0.001)) for p in rows["pearson_p"]]
    assert rows["pearson_stars"].to_list() == stars
    assert {"", "***"} <= set(stars)


@pytest.mark.parametrize(
    ("x", "y", "reason"),
    [
        ([1, 2, 3], [0.1, 0.2, 0.4], "fewer than 4 languages"),
        ([1, 1, 1, 1], [0.1, 0.2, 0.4, 0.5], "the translation scores are constant"),
        ([1, 2, 3, 4], [0.1] * 4, "the benchmark scores are constant"),
        ([1, 2], [np.nan] * 2, "no language has both scores"),
    ],
)
def test_undefined_correlation_is_null_with_a_reason(x, y, reason):
    rows = analyze(build_translation_scores(chrf=x), build_benchmark_scores(y))["correlations"]
    assert rows.select("pearson", "spearman_p", "reason").rows() == [(None, None, reason)]


def test_directions_join_on_the_non_pivot_language():
    y = [0.1, 0.2, 0.3, 0.4, 0.5]
    from_english = build_translation_scores(chrf=y).with_columns(source=pl.lit("en"))
    into_english = from_english.with_columns(
        source="language", language=pl.lit("English"), score=1 - pl.col("score")
    )
    rows = analyze(pl.concat([from_english, into_english]), build_benchmark_scores(y))["correlations"]
    assert rows.select("direction", "n", pl.col("pearson").round(9)).rows() == [
        ("from:eng_Latn", 5, 1),
        ("into:eng_Latn", 5, -1),
    ]


def test_excluded_scores_are_listed_in_unjoined():
    languages = ["eng_Latn", "hin_Latn", "wol_Latn", "deu_Latn", "fra_Latn"]
    translation = pl.concat(
        build_translation_scores(corpus=corpus, **{metric: [1, 2, np.nan, 4, 5]}).with_columns(
            language=pl.Series(languages)
        )
        for corpus, metric in [
            ("ntrex", "chrf"),
            ("ntrex", "copy"),
            ("ntrex", "bleu_13a"),
            ("opus100", "chrf"),
        ]
    )
    tables = analyze(translation, build_benchmark_scores([0.1, 0.2, 0.3, np.nan, 0.5], language=languages))
    assert tables["paired_scores"].select("corpus", "metric", "language").rows() == [
        ("ntrex", "chrf", "fra_Latn")
    ]
    assert dict(tables["unjoined"].select("language", "reason").rows()) == {
        "eng_Latn": "the language that all others are translated from or into",
        "hin_Latn": "not in its native script",
        "wol_Latn": "no translation score",
        "deu_Latn": "no benchmark score",
    }


@pytest.fixture(scope="module")
def study():
    models = [simulate_scores(24, size, f"m-{size}B", noise=0.2 / size**0.5) for size in (1, 4, 8, 32)]
    inputs = [pl.concat(frames) for frames in zip(*models, strict=True)]
    return inputs, analyze(*inputs)


def test_fisher_mean_median_and_size_trend(study):
    _, tables = study
    rows = tables["correlations"].filter(metric="chrf")
    z = np.arctanh(rows["pearson"].to_numpy())
    filters = {"metric": "chrf", "statistic": "pearson"}
    means = tables["correlation_means"].filter(**filters).select("mean", "low", "high")
    assert means.row(0) == pytest.approx(np.tanh([z.mean(), *stats.ttest_1samp(z, 0).confidence_interval()]))
    median = tables["correlation_medians"].filter(name="chrf", stratum="all", statistic="pearson")["median"]
    assert median.item() == pytest.approx(np.median(rows["pearson"].to_numpy()))
    slope = np.polyfit(np.log10([float(model[2:-1]) for model in rows["model"]]), z, 1)[0]
    assert tables["size_trends"].filter(**filters)["slope"].item() == pytest.approx(slope)


def test_correlations_by_stratum_and_across_models(study):
    _, tables = study
    pairs = tables["paired_scores"].filter(metric="chrf")
    low = [code for code in LANGUAGES if resolve_language(code).resource_class in (0, 1)]
    for name, points, filters in [
        (
            "resource_correlations",
            pairs.filter(pl.col("language").is_in(low), model="m-1B"),
            {"model": "m-1B", "stratum": "low"},
        ),
        ("correlations_across_models", pairs.filter(language=LANGUAGES[0]), {"language": LANGUAGES[0]}),
    ]:
        expected = (points.height, stats.pearsonr(points["translation_score"], points["benchmark_score"])[0])
        assert tables[name].filter(metric="chrf", **filters).select("n", "pearson").row(0) == pytest.approx(
            expected
        )


def test_row_order_and_other_models_change_nothing(study):
    inputs, tables = study
    shuffled = analyze(*(frame.sample(fraction=1, shuffle=True, seed=1) for frame in inputs))
    for name in ANALYSIS_TABLES:
        assert_frame_equal(shuffled[name], tables[name])
    single_model = analyze(*(frame.filter(model="m-8B") for frame in inputs))
    for name in ("correlations", "predictions"):
        assert_frame_equal(single_model[name], tables[name].filter(model="m-8B"))


def test_variants_are_correlated_but_not_counted_twice():
    translation, benchmark = simulate_scores(6)
    variant = benchmark.with_columns(benchmark=pl.lit("quiz_flexible"), variant=True)
    tables = analyze(translation, pl.concat([benchmark, variant], how="diagonal"))
    assert set(tables["correlations"]["benchmark"]) == {"quiz", "quiz_flexible"}
    assert set(tables["correlation_medians"].filter(by="metric")["correlations"]) == {1}
    assert set(tables["predictions"]["benchmark"]) == {"quiz"}


FRAME_REDUCERS = [
    pl.DataFrame.clear,
    lambda _: pl.DataFrame(),
    lambda f: f.with_columns(score=None),
    lambda f: f.head(1),
]


@pytest.mark.parametrize("reduce_frame", FRAME_REDUCERS)
@pytest.mark.parametrize("input_index", [0, 1])
def test_empty_or_minimal_inputs_give_typed_tables(reduce_frame, input_index):
    inputs = list(simulate_scores(12))
    inputs[input_index] = reduce_frame(inputs[input_index])
    tables = analyze(*inputs, AnalysisSettings(pass_mark=0.5))
    assert {name: tables[name].schema for name in ANALYSIS_TABLES} == {
        name: spec.schema for name, spec in ANALYSIS_TABLES.items()
    }
    assert tables["correlations"]["pearson"].is_null().all()
    assert tables["validation"].is_empty()
