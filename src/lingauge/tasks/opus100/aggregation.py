"""Aggregate OPUS-100 scores. Only a mean over all directions and lines gets a published metric's name."""

import polars as pl

from lingauge.analysis.languages import filter_shared
from lingauge.corpora.base import ENGLISH
from lingauge.corpora.opus100 import get_published_line_count, list_benchmark_directions
from lingauge.languages import get_source_codes
from lingauge.tasks.opus100.schemas import OPUS100, OPUS100_DIRECTIONS, OPUS100_LANGUAGES

_DIRECTION_KEYS = ["source", "language"]
_CELL_KEYS = ["model", *_DIRECTION_KEYS]
_METRICS = ("bleu_13a", "bleu", "chrf++")
_GROUPS = ("en_xx", "xx_en", "xx_xx")
# For each per-direction column: its label in a partial mean, and its names when complete, by group.
_SUMMARY_NAMES = {
    "bleu_13a": ("BLEU", ("BLEU_94_en_xx", "BLEU_94_xx_en", "BLEU_zero")),
    "on_target": ("ACC", (None, None, "ACC_zero")),
    "win": ("wins", ("WR_en_xx", "WR_xx_en", "WR_zero")),
    "bleu": ("script_BLEU", ("script_BLEU_en_xx", "script_BLEU_xx_en", "script_BLEU_xx_xx")),
    "chrf++": ("chrF++", ("chrF++_en_xx", "chrF++_xx_en", "chrF++_xx_xx")),
}
# The caller adds the signatures.
_SUMMARY_SCHEMA = {name: dtype for name, dtype in OPUS100.schema.items() if name != "signature"}


def build_opus100_tables(
    scores: pl.DataFrame, detected: pl.DataFrame, baseline: str | None
) -> dict[str, pl.DataFrame]:
    """Return the summary, the per-direction table and the zero-shot language matrix.

    `scores` has model, source, language, metric, score, n; `detected` has model, source, language,
    detected, count.
    """
    benchmark = _build_benchmark_directions()
    # A table with no rows, or only nulls in a column, has no column types.
    scores = scores.with_columns(
        pl.col(*_CELL_KEYS, "metric").cast(pl.String),
        pl.col("score").cast(pl.Float64),
        pl.col("n").cast(pl.Int64),
    )
    detected = detected.with_columns(
        pl.col(*_CELL_KEYS, "detected").cast(pl.String), pl.col("count").cast(pl.Int64)
    ).join(benchmark.filter(group="xx_xx").select(*_DIRECTION_KEYS, "target"), on=_DIRECTION_KEYS)
    directions = _build_direction_table(scores, detected, benchmark, baseline)
    return {
        OPUS100.name: _build_summary(directions, benchmark, baseline),
        OPUS100_DIRECTIONS.name: directions,
        OPUS100_LANGUAGES.name: _compute_language_shares(detected),
    }


def align_partial_means(summary: pl.DataFrame, directions: pl.DataFrame) -> pl.DataFrame:
    """Return `summary` with its partial means taken over the `directions` that all models have.

    In a group where the models' directions differ, a complete model retains its means and also gets the
    partial ones. A group without a shared direction is left as it is.
    """
    baseline = summary["baseline"].drop_nulls().first()
    for (group,), scored in directions.drop_nulls("bleu_13a").group_by("group", maintain_order=True):
        shared = filter_shared(scored, _DIRECTION_KEYS)
        if 0 < shared.height < scored.height:
            aligned = _build_summary(
                shared, _build_benchmark_directions(), None if baseline is None else str(baseline)
            )
            retained = summary.filter((pl.col("group") != group) | pl.col("reason").is_null())
            summary = pl.concat([retained, aligned], how="diagonal_relaxed")
    return summary


def _build_benchmark_directions() -> pl.DataFrame:
    opus_codes = get_source_codes("opus100")
    rows = [
        (
            source,
            target,
            "en_xx" if source == ENGLISH else "xx_en" if target == ENGLISH else "xx_xx",
            f"{opus_codes[source]}-{opus_codes[target]}",
            opus_codes[target],
            get_published_line_count(source, target),
        )
        for source, target in list_benchmark_directions()
    ]
    return pl.DataFrame(
        rows, schema=[*_DIRECTION_KEYS, "group", "direction", "target", "benchmark_n"], orient="row"
    )


def _build_direction_table(
    scores: pl.DataFrame, detected: pl.DataFrame, benchmark: pl.DataFrame, baseline: str | None
) -> pl.DataFrame:
    count = pl.col("count")
    by_metric = scores.group_by(_CELL_KEYS).agg(
        pl.col("n").filter(pl.col("score").is_not_null()).min(),
        *(pl.col("score").filter(pl.col("metric") == name).first().alias(name) for name in _METRICS),
    )
    accuracy = detected.group_by(_CELL_KEYS).agg(
        on_target=100 * count.filter(pl.col("detected") == pl.col("target")).sum() / count.sum(),
        detected_n=count.sum(),
    )
    table = (
        by_metric.join(accuracy, on=_CELL_KEYS, how="full", coalesce=True)
        .join(benchmark.drop("target"), on=_DIRECTION_KEYS)
        .with_columns(n=pl.min_horizontal("n", "detected_n"))
    )
    baseline_scores = table.filter(pl.col("model").eq_missing(baseline)).select(
        *_DIRECTION_KEYS, baseline_bleu="bleu_13a", baseline_n="n"
    )
    comparable = pl.col("model").ne_missing(baseline) & (pl.col("n") == pl.col("baseline_n"))
    return (
        table.join(baseline_scores, on=_DIRECTION_KEYS, how="left")
        .with_columns(win=pl.when(comparable).then(pl.col("bleu_13a") > pl.col("baseline_bleu")))
        .pipe(OPUS100_DIRECTIONS.conform_frame)
        .sort("model", "group", "direction")
    )


def _build_summary(directions: pl.DataFrame, benchmark: pl.DataFrame, baseline: str | None) -> pl.DataFrame:
    rows = []
    for (model, group), table in directions.group_by("model", "group", maintain_order=True):
        expected_count = benchmark.filter(group=group).height
        for column, (label, names) in _SUMMARY_NAMES.items():
            name = names[_GROUPS.index(group)]
            is_win = column == "win"
            if name is None or (is_win and baseline in (None, model)):
                continue
            scored = table.filter(pl.col(column).is_not_null())
            reason = _describe_incompleteness(scored, expected_count)
            rows.append(
                (
                    model,
                    f"partial_{label}_{group}" if reason else name,
                    _compute_mean(scored, column),
                    column,
                    group,
                    scored.height,
                    expected_count,
                    reason is None,
                    baseline if is_win else None,
                    reason,
                )
            )
    return pl.DataFrame(rows, schema=_SUMMARY_SCHEMA, orient="row")


def _compute_mean(scored: pl.DataFrame, column: str) -> float | None:
    if scored.is_empty():
        return None
    values = pl.col(column) * (100 if column == "win" else 1)
    # Accuracy is a share of outputs; the others are means over directions.
    mean = (values * pl.col("n")).sum() / pl.col("n").sum() if column == "on_target" else values.mean()
    return float(scored.select(mean).item())


def _describe_incompleteness(scored: pl.DataFrame, expected_count: int) -> str | None:
    reasons = []
    if scored.height != expected_count:
        reasons.append(f"{scored.height} of {expected_count} directions")
    if scored["n"].ne_missing(scored["benchmark_n"]).any():
        reasons.append(
            f"{scored['n'].sum():,} lines where the test sets have {scored['benchmark_n'].sum():,}"
        )
    return "; ".join(reasons) or None


def _compute_language_shares(detected: pl.DataFrame) -> pl.DataFrame:
    """Return, for each zero-shot target, the share (0 to 1) of its outputs per `detected` language."""
    count = pl.col("count")
    return (
        detected.group_by("model", "language", "target", "detected")
        .agg(count.sum())
        .with_columns(share=count / count.sum().over("model", "language"))
        .pipe(OPUS100_LANGUAGES.conform_frame)
        .sort(
            "model", "language", "count", "detected", descending=[False, False, True, False], nulls_last=True
        )
    )
