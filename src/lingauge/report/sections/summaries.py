"""Correlation summaries: medians by metric, benchmark and resource class, and the trend with model size."""

from typing import Any

import polars as pl

from lingauge.report.names import format_identifier
from lingauge.report.section import Figure, Panel
from lingauge.report.study import Study, list_distinct, sort_by_orders
from lingauge.report.table import MISSING_TEXT, Cell, build_table, format_number

SYMBOLS = {"pearson": "r", "spearman": "ρ"}
_STRATA = {
    "all": "All languages",
    "high": "High resource",
    "medium": "Medium resource",
    "low": "Low resource",
}


def build_median_tables(study: Study) -> list[Panel]:
    medians = sort_by_orders(
        study.tables["correlation_medians"].drop_nulls("median"),
        by=["metric"],
        statistic=SYMBOLS,
        name=study.score_formats,
    )
    panels = []
    for (by, statistic), rows in medians.group_by("by", "statistic", maintain_order=True):
        cells = {(row["name"], row["stratum"]): _build_median_cell(row) for row in rows.to_dicts()}
        body = (
            [study.score_formats[name].base_label, *(cells.get((name, stratum)) for stratum in _STRATA)]
            for name in list_distinct(rows, "name")
        )
        caption = (
            f"Median {statistic.capitalize()} correlation for each {by}, over all languages and within each "
            "resource class. The number of correlations is in brackets."
        )
        if rows["chosen"].any():
            caption += " A screen chose the languages of some."
        table = build_table(caption, [by.capitalize(), *_STRATA.values()], body)
        panels.append(Panel({"By": by.capitalize(), "Statistic": statistic.capitalize()}, table))
    return panels


def _build_median_cell(row: dict[str, Any]) -> Cell:
    return Cell(f"{format_number(row['median'])} ({row['correlations']})", max(0, row["median"]) ** 2)


def _format_kind(kind: str | None) -> str:
    return f"{format_identifier(kind or 'other')} benchmarks"


def build_size_figures(study: Study) -> list[Panel]:
    from lingauge.report import charts

    sizes = study.tables["size_correlations"].drop_nulls("mean").filter(pl.col("parameters") > 0)
    if sizes["parameters"].n_unique() < 2:
        return []
    score_formats = [
        study.score_formats[name]
        for name in list_distinct(sort_by_orders(sizes, metric=study.score_formats), "metric")
    ]
    template = charts.build_size_trend(
        [score_format.base_label for score_format in score_formats if score_format.kind == "neural"],
        [score_format.base_label for score_format in score_formats if score_format.kind != "neural"],
    )
    panels = []
    for (statistic,), rows in sort_by_orders(sizes, statistic=SYMBOLS).group_by(
        "statistic", maintain_order=True
    ):
        points = [
            {
                **{key: row[key] for key in ("mean", "low", "high")},
                "billions": row["parameters"] / 1e9,
                "kind": _format_kind(row["kind"]),
                "metric": study.score_formats[row["metric"]].base_label,
                "tooltip": f"{row['model']}: {_format_with_interval(row, 'mean')}",
            }
            for row in rows.to_dicts()
        ]
        metadata = {
            "title": "Correlation against model size",
            "subtitle": "Fisher-z means over benchmarks and corpora, with 95% bands",
            "y_title": f"{statistic.capitalize()} {SYMBOLS[statistic]}",
        }
        panels.append(Panel({"Statistic": statistic.capitalize()}, Figure(template, points, metadata)))
    return panels


def build_size_tables(study: Study) -> list[Panel]:
    trends = sort_by_orders(
        study.tables["size_trends"].drop_nulls("slope"), statistic=SYMBOLS, metric=study.score_formats
    )
    panels = []
    for (statistic,), rows in trends.group_by("statistic", maintain_order=True):
        kinds = rows["kind"].unique().sort(descending=True, nulls_last=True).to_list()
        cells = {(row["metric"], row["kind"]): _format_with_interval(row, "slope") for row in rows.to_dicts()}
        body = (
            [
                study.score_formats[metric].base_label,
                *(cells.get((metric, kind), MISSING_TEXT) for kind in kinds),
            ]
            for metric in list_distinct(rows, "metric")
        )
        caption = (
            f"Change in the {statistic.capitalize()} correlation's Fisher z for ten times the parameters, "
            "with its 95% interval."
        )
        panels.append(
            Panel(
                {"Statistic": statistic.capitalize()},
                build_table(caption, ["Metric", *map(_format_kind, kinds)], body),
            )
        )
    return panels


def _format_with_interval(row: dict[str, Any], column: str) -> str:
    return f"{format_number(row[column])} ({format_number(row['low'])} to {format_number(row['high'])})"
