import numpy as np
import pytest
from scipy.stats import binomtest, sem

from lingauge.intervals import estimate_bounded_mean


@pytest.mark.parametrize(("correct", "count"), [(0, 4), (4, 4), (1, 4), (0, 1), (1, 1), (3, 250), (450, 900)])
def test_binary_scores_get_the_wilson_interval(correct, count):
    estimate = estimate_bounded_mean([1.0] * correct + [0.0] * (count - correct))
    expected = binomtest(correct, count).proportion_ci(method="wilson")
    assert (estimate.ci_low, estimate.ci_high) == pytest.approx(tuple(expected))
    assert estimate.ci_low <= estimate.score <= estimate.ci_high


@pytest.mark.parametrize("values", [[0.0] * 4, [1.0] * 900, [0.5], [0.7] * 3])
def test_the_standard_error_of_a_constant_sample_spans_its_interval(values):
    score, stderr, ci_low, ci_high = estimate_bounded_mean(values)
    assert stderr > 0
    assert 1.959964 * stderr == pytest.approx(max(score - ci_low, ci_high - score))


@pytest.mark.parametrize("values", [[1, 0, 0, 0], [1] * 30 + [0] * 220, [0.1, 0.9, 0.4] * 20])
def test_other_standard_errors_are_the_sample_standard_error(values):
    assert estimate_bounded_mean(values).stderr == pytest.approx(sem(values))


@pytest.mark.parametrize("count", [4, 20, 200])
@pytest.mark.parametrize("shape", [(0.05, 0.5), (0.2, 0.2), (2, 5), (0.5, 0.1)])
def test_intervals_of_fractional_scores_cover_the_mean(count, shape):
    samples = np.random.default_rng(0).beta(*shape, size=(1000, count)).tolist()
    mean = shape[0] / sum(shape)
    estimates = map(estimate_bounded_mean, samples)
    covered_count = sum(estimate.ci_low <= mean <= estimate.ci_high for estimate in estimates)
    assert covered_count >= 930


@pytest.mark.parametrize("values", [[], [0.5, 37.0], [float("nan")]])
def test_invalid_values_are_rejected(values):
    with pytest.raises(ValueError, match=r"values must be in|at least one"):
        estimate_bounded_mean(values)
