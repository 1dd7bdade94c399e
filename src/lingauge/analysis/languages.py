"""Language rules that the analysis and the report share: pivot languages, and languages common to models."""

from collections.abc import Sequence

import polars as pl

from lingauge.corpora.base import ENGLISH


def add_directions(pairs: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    """Add `direction` (`from:PIVOT` or `into:PIVOT`) and `non_pivot` to the language `pairs`.

    Among the rows with equal `keys`, a pair's pivot is the side that is paired with more languages. In a
    tie it is the source, unless the target is English.
    """
    source_count = pl.col("source").n_unique().over(*keys, "language")
    target_count = pl.col("language").n_unique().over(*keys, "source")
    is_target_pivot = (source_count > target_count) | (
        (source_count == target_count) & (pl.col("language") == ENGLISH)
    )
    return pairs.with_columns(
        direction=pl.when(is_target_pivot)
        .then("into:" + pl.col("language"))
        .otherwise("from:" + pl.col("source")),
        non_pivot=pl.when(is_target_pivot).then("source").otherwise("language"),
    )


def extract_pivot(direction: pl.Expr) -> pl.Expr:
    """Return the language after `from:` or `into:` in `direction`."""
    return direction.str.slice(len("from:")).str.strip_chars()


def filter_shared(scores: pl.DataFrame, keys: Sequence[str] = ("language",)) -> pl.DataFrame:
    """Return the rows of `scores` whose `keys` occur for every model, so that summaries are comparable."""
    return scores.filter(pl.col("model").n_unique().over(keys) == pl.col("model").n_unique())
