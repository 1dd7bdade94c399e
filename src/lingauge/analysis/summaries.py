"""Summarize correlations: means over models, medians, and the trend with model size."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy import stats

from lingauge.analysis.schemas import ANALYSIS_TABLES, STATISTICS

# A perfect correlation, common among the ranks of four or five languages, has an infinite z.
_FISHER_Z = pl.col("r").clip(-0.9999, 0.9999).arctanh()
_IS_SCREENED = pl.col("chosen").any()
_MIN_DISTINCT_SIZES = 3


def _unpivot_statistics(correlations: pl.DataFrame) -> pl.DataFrame:
    rows = [correlations.with_columns(statistic=pl.lit(name), r=pl.col(name)) for name in STATISTICS]
    return pl.concat(rows).drop_nulls("r")


def _compute_fisher_means(rows: pl.DataFrame, keys: Sequence[str], count_column: str) -> pl.DataFrame:
    """Return the Fisher-z mean of `rows` per `keys` and its 95% t interval, transformed back to r."""
    groups = (
        rows.group_by(keys)
        .agg(_IS_SCREENED, pl.len().alias(count_column), z=_FISHER_Z.mean(), spread=_FISHER_Z.std())
        .sort(keys)
    )
    t = pl.Series(stats.t.ppf(0.975, groups[count_column].to_numpy() - 1.0))
    z, margin = pl.col("z"), pl.col("spread") / pl.col(count_column).sqrt() * t
    return groups.with_columns(mean=z.tanh(), low=(z - margin).tanh(), high=(z + margin).tanh())


def average_over_models(correlations: pl.DataFrame) -> pl.DataFrame:
    keys = ["corpus", "direction", "metric", "benchmark", "statistic"]
    return ANALYSIS_TABLES["correlation_means"].conform_frame(
        _compute_fisher_means(_unpivot_statistics(correlations), keys, "models")
    )


def compute_medians(correlations: pl.DataFrame, by_resource: pl.DataFrame) -> pl.DataFrame:
    unstratified = correlations.with_columns(stratum=pl.lit("all")).select(by_resource.columns)
    rows = _unpivot_statistics(pl.concat([unstratified, by_resource]))
    rows = pl.concat(rows.with_columns(by=pl.lit(by), name=pl.col(by)) for by in ("metric", "benchmark"))
    keys = ["by", "name", "stratum", "statistic"]
    groups = rows.group_by(keys).agg(
        _IS_SCREENED,
        correlations=pl.len(),
        median=pl.col("r").median(),
        lower_quartile=pl.col("r").quantile(0.25, "linear"),
        upper_quartile=pl.col("r").quantile(0.75, "linear"),
    )
    return ANALYSIS_TABLES["correlation_medians"].conform_frame(groups).sort(keys)


def group_by_model_size(correlations: pl.DataFrame, sizes: pl.DataFrame) -> pl.DataFrame:
    rows = _unpivot_statistics(correlations).join(sizes, "model", maintain_order="left")
    keys = ["parameters", "model", "kind", "metric", "statistic"]
    return ANALYSIS_TABLES["size_correlations"].conform_frame(
        _compute_fisher_means(rows, keys, "correlations")
    )


def fit_size_trends(by_size: pl.DataFrame) -> pl.DataFrame:
    """Return the least-squares slope of the mean z in `by_size` on log10 of the parameter count."""
    keys = ["kind", "metric", "statistic"]
    rows = []
    for key, models in by_size.group_by(keys):
        if models["parameters"].n_unique() < _MIN_DISTINCT_SIZES or models["mean"].n_unique() == 1:
            continue
        regression = stats.linregress(
            np.log10(models["parameters"].to_numpy()), np.arctanh(models["mean"].to_numpy())
        )
        margin = stats.t.ppf(0.975, models.height - 2) * regression.stderr
        rows.append(
            dict(zip(keys, key, strict=True))
            | {
                "models": models.height,
                "slope": regression.slope,
                "p": regression.pvalue,
                "chosen": models["chosen"].any(),
            }
            | {"low": regression.slope - margin, "high": regression.slope + margin}
        )
    return ANALYSIS_TABLES["size_trends"].build_frame(rows).sort(keys)
