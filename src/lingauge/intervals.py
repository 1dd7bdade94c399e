"""The mean of per-question scores in [0, 1], with its standard error and 95% confidence interval."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean
from typing import NamedTuple

_Z = NormalDist().inv_cdf(0.975)
_ROUNDING_TOLERANCE = 1e-9


class MeanEstimate(NamedTuple):
    score: float
    stderr: float
    ci_low: float
    ci_high: float


def estimate_bounded_mean(values: Sequence[float]) -> MeanEstimate:
    """Estimate the population mean from `values`, a non-empty sample of scores in [0, 1].

    The interval is Wilson's, with the sum of squared deviations in place of n * p * (1 - p). The two are
    equal for 0/1 scores. For constant `values` it spans the means that z² more scores of 0 or 1 would give.

    `stderr` is the sample standard error, raised where necessary so that score ± z * stderr contains that
    constant-sample interval. It is therefore positive for every sample, including a single value.

    Raises `ValueError` if `values` is empty or a value is outside [0, 1].
    """
    for value in values:
        if not -_ROUNDING_TOLERANCE <= value <= 1 + _ROUNDING_TOLERANCE:
            raise ValueError(f"values must be in [0, 1], but contains {value}.")
    count, mean = len(values), fmean(values)
    squared_deviations = math.fsum((value - mean) ** 2 for value in values)
    adjusted_count = count + _Z**2
    center = (count * mean + _Z**2 / 2) / adjusted_count
    margin = _Z * math.sqrt(squared_deviations + _Z**2 / 4) / adjusted_count
    sample_stderr = math.sqrt(squared_deviations / (count - 1) / count) if count > 1 else 0.0
    return MeanEstimate(
        score=mean,
        stderr=max(sample_stderr, max(mean, 1 - mean) * _Z / adjusted_count),
        # The bounds are exact at a mean of 0 or 1, where rounding could otherwise exclude the mean.
        ci_low=min(max(center - margin, 0.0), mean),
        ci_high=max(min(center + margin, 1.0), mean),
    )
