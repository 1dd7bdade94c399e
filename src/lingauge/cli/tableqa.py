"""`lingauge tableqa`: table question answering outside the workflow."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

app = typer.Typer(help="Table question answering.", no_args_is_help=True, rich_markup_mode=None)

_STATISTICS = ("score", "authors", "f1", "unparsed", "n")
_GROUPS = ("task", "language", "family", "table_type", "test_set")


@app.command("score")
def score_responses(
    file: Annotated[Path, typer.Argument(help="JSONL rows of language, task, answer and response.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with each row's score.")] = False,
) -> None:
    """Score responses to table questions, from 0 to 1."""
    import polars as pl

    from lingauge.tasks.tableqa.aggregation import build_tableqa_tables
    from lingauge.tasks.tableqa.rows import read_rows
    from lingauge.tasks.tableqa.scoring import SIGNATURE, score_response

    items = []
    for _, row in read_rows(file, "response"):
        response = row["response"] if isinstance(row["response"], str) else ""
        item_score = score_response(row["task"], row["answer"], response, row["language"])
        labels = {key: row[key] for key in ("language", "task", "answer", "table_type", "test_set")}
        items.append({"model": "", "benchmark": "", "status": "ok"} | labels | item_score.to_row())
    table, _ = build_tableqa_tables(pl.DataFrame(items, infer_schema_length=None))
    rows = table.filter(pl.col("group") != "family_task").to_dicts()
    if not as_json:
        _print_table(rows)
        print(SIGNATURE)
        return
    statistics: dict[str, dict[str, Any]] = {group: {} for group in ("overall", *_GROUPS)}
    for row in rows:
        statistics[row["group"]][row["value"]] = {name: row[name] for name in _STATISTICS}
    overall = statistics.pop("overall")["all"]
    result = {"overall": overall.pop("score"), "items": [item["score"] for item in items], **overall}
    print(
        json.dumps(
            result | {f"by_{group}": statistics[group] for group in _GROUPS} | {"signature": SIGNATURE}
        )
    )


def _print_table(rows: list[dict[str, Any]]) -> None:
    lines: list[tuple[str, ...]] = [("group", "value", *_STATISTICS)]
    for row in rows:
        fractions = ["" if row[name] is None else f"{row[name]:.4f}" for name in _STATISTICS[:-1]]
        value = row["value"] if row["value"].isprintable() else repr(row["value"])
        lines.append((row["group"], value, *fractions, str(row["n"])))
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths, strict=True)).rstrip())
