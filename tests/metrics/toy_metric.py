"""The length of the shorter of hypothesis and reference, relative to the longer."""

from lingauge.metrics.spec import MEAN, MetricSpec, TextPair

LENGTH_RATIO = MetricSpec(
    name="length_ratio",
    label="Length ratio",
    signature="unit:characters|v:1",  # Part of the cache key: raise `v` when the function changes.
    scorer=f"{__name__}:compute_length_ratios",
    aggregator=MEAN,
)


def compute_length_ratios(pair: TextPair) -> list[float]:
    lengths = zip(map(len, pair.hypotheses), map(len, pair.references), strict=True)
    return [min(both) / max(*both, 1) for both in lengths]
