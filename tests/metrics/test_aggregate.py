import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu import BLEU, CHRF
from sacrebleu.significance import _bootstrap_resample, estimate_ci
from scipy import stats

from lingauge.metrics import aggregate
from lingauge.metrics.aggregate import (
    compute_corpus_score,
    compute_paired_p,
    compute_paired_p_matrix,
    compute_segment_scores,
    estimate_score,
    resample_scores,
    resample_systems,
)
from lingauge.metrics.base import SegmentStatistics

SACREBLEU_METRICS = {"bleu": BLEU(), "chrf": CHRF(), "chrf++": CHRF(word_order=2)}
sentences = st.lists(st.sampled_from(["a", "b", "cd", "efg"]), max_size=7).map(" ".join)


def generate_statistics(name, size):
    random = np.random.default_rng(size)
    sides = [[" ".join(random.choice(list("abc"), random.integers(9))) for _ in range(size)] for _ in "hr"]
    return np.array(SACREBLEU_METRICS[name]._extract_corpus_statistics(sides[0], [sides[1]]))


@pytest.mark.parametrize("name", SACREBLEU_METRICS)
@pytest.mark.parametrize("size", [3, 1301])
def test_resamples_and_interval_are_sacrebleus(name, size):
    statistics = generate_statistics(name, size)
    expected = np.array(
        [resample.score for resample in _bootstrap_resample(statistics, SACREBLEU_METRICS[name])[1]]
    )
    # sacrebleu resamples in single precision.
    np.testing.assert_allclose(resample_scores(name, statistics), expected, rtol=1e-5)
    score, low, high = estimate_score(SegmentStatistics(name, statistics))
    assert score == SACREBLEU_METRICS[name]._aggregate_and_compute(statistics.tolist()).score
    assert (high - low) / 2 == pytest.approx(estimate_ci(expected)[1], rel=1e-4)


@pytest.mark.parametrize("name", SACREBLEU_METRICS)
def test_systems_resampled_together_get_sacrebleus_resamples(name):
    statistics = generate_statistics(name, 40)
    systems = [statistics, statistics[::-1], 2 * statistics]
    expected = [
        [resample.score for resample in _bootstrap_resample(system, SACREBLEU_METRICS[name])[1]]
        for system in systems
    ]
    np.testing.assert_allclose(resample_systems(name, systems), expected, rtol=1e-5)


def test_resampled_means_are_the_means_of_the_drawn_segments():
    systems = np.random.default_rng(0).random((3, 2100))
    systems[1, :1500] = 0
    systems[2, ::3] = np.nan
    expected = np.nanmean(systems[:, np.random.default_rng(12345).choice(2100, (1000, 2100))], axis=2)
    np.testing.assert_allclose(resample_systems("comet", list(systems)), expected, rtol=1e-12)
    np.testing.assert_allclose(resample_scores("copy", systems[1]), expected[1], rtol=1e-12)


@given(hypothesis=sentences, reference=sentences)
def test_segment_scores_are_sacrebleus_sentence_scores(hypothesis, reference):
    for name, upstream_metric in (SACREBLEU_METRICS | {"bleu": BLEU(effective_order=True)}).items():
        statistics = np.array(upstream_metric._extract_corpus_statistics([hypothesis], [[reference]]))
        expected = upstream_metric.sentence_score(hypothesis, [reference]).score
        assert compute_segment_scores(name, statistics) == pytest.approx([expected])


def test_the_interval_of_a_mean_is_near_the_normal_one():
    values = np.random.default_rng(0).normal(size=(2000, 1))
    score, low, high = estimate_score(SegmentStatistics("comet", values))
    assert score == values.mean()
    assert (low, high) == pytest.approx(stats.norm.interval(0.95, score, 2000**-0.5), abs=0.006)


def test_rows_without_a_value_are_excluded():
    measure = SegmentStatistics("comet", np.array([[1.0], [np.nan], [3.0]]))
    assert estimate_score(measure) == (2, 1, 3)
    assert aggregate.count_segments(measure) == 2


@pytest.mark.parametrize("statistics", [None, np.empty((0, 1)), np.full((2, 1), np.nan)])
def test_no_values_give_no_score(statistics):
    assert estimate_score(SegmentStatistics("comet", statistics)) == (None, None, None)


def test_a_zero_width_interval_contains_its_score():
    assert len(set(estimate_score(SegmentStatistics("comet", np.full((7, 1), 0.1))))) == 1
    assert estimate_score(SegmentStatistics("bleu", np.array([[4, 4, 4, 3, 2, 1, 4, 3, 2, 1]] * 3))) == (
        100,
        100,
        100,
    )


def compute_p_of_means(*systems):
    return compute_paired_p(
        *(f("comet", values) for values in systems for f in (compute_corpus_score, resample_scores))
    )


def test_p_ranges_from_one_for_identical_systems_to_its_minimum():
    values = np.random.default_rng(0).random((200, 1))
    assert compute_p_of_means(values, values.copy()) == 1
    assert compute_p_of_means(values, values + 0.01) == pytest.approx(1 / 1001)


def test_p_is_two_sided_like_the_paired_t_test():
    for seed in range(20):
        a, b = np.random.default_rng(seed).normal(size=(2, 400, 1))
        assert (
            compute_p_of_means(a, b)
            == compute_p_of_means(b, a)
            == pytest.approx(stats.ttest_rel(a, b).pvalue[0], abs=0.05)
        )


def test_the_matrix_contains_every_pair():
    systems = np.random.default_rng(0).normal(size=(5, 50, 1))
    matrix = compute_paired_p_matrix(
        systems.mean(axis=(1, 2)), [resample_scores("comet", system) for system in systems]
    )
    assert matrix.tolist() == [[compute_p_of_means(a, b) for b in systems] for a in systems]


def test_equal_documents_give_students_interval_on_their_means():
    means = np.random.default_rng(0).normal(size=17)
    documents = np.random.default_rng(1).permutation(np.repeat(np.arange(17), 8))
    actual = estimate_score(SegmentStatistics("comet", means[documents, None]), documents=documents.tolist())
    low, high = stats.t.interval(0.95, 16, means.mean(), stats.sem(means))
    assert actual.score == pytest.approx(means.mean())
    assert actual.ci_high - actual.ci_low == pytest.approx(high - low, rel=0.06)


@pytest.mark.parametrize("name", SACREBLEU_METRICS)
def test_splitting_a_document_into_more_segments_changes_no_resample(name):
    statistics, documents = generate_statistics(name, 60), np.arange(60) // 2
    merged = statistics[::2] + statistics[1::2]
    padded = np.stack([merged, np.zeros_like(merged)], axis=1).reshape(60, -1)
    expected = resample_scores(name, padded, documents.tolist())
    np.testing.assert_allclose(resample_scores(name, statistics, documents.tolist()), expected)


def test_the_false_positive_rate_is_nominal_when_documents_differ():
    generator, documents = np.random.default_rng(0), np.repeat(np.arange(20), 10)
    p_values = []
    for _ in range(1000):
        systems = generator.normal(size=(2, 20, 1))[:, documents] + generator.normal(size=(2, 200, 1))
        resampled = resample_systems("comet", list(systems), documents.tolist())
        p_values.append(compute_paired_p_matrix(systems.mean(axis=(1, 2)), resampled)[0, 1])
    assert np.mean(np.array(p_values) < 0.05) <= 0.08


def test_one_segment_has_no_interval():
    assert estimate_score(SegmentStatistics("comet", np.array([[0.5]]))) == (0.5, None, None)


def test_means_need_only_numpy():
    code = (
        "import sys, numpy; from lingauge.metrics.aggregate import *; "
        "estimate_score(SegmentStatistics('comet', numpy.ones((2, 1)))); "
        "print({'sacrebleu', 'llvmlite', 'scipy', 'pydantic'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
