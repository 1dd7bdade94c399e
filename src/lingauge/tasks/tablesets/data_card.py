"""Render the data card of a table set: its method, models, review status and statistics."""

import re
from collections import Counter

from lingauge.io.table_spec import Row
from lingauge.tasks.tablesets.payloads import TableSetSummary
from lingauge.tasks.tablesets.review import get_review_directory

_TEMPLATE = """\
# {name}

Table questions in {languages}, built with lingauge from {tables} tables in {source} by the method of m³TQA.

**{status}**

{questions}
The test split holds the questions about {test_tables} of the tables, in every language;
the training split holds the rest.
`train.jsonl` and `test.jsonl` are in lingauge's format for table questions.

## Statistics

{statistics}

Tables were rejected if every attempt changed their shape or numbers, if they were left untranslated,
or if their back-translation scored an adaptive BLEU under {min_bleu:g}. {rejected}
`results/tables/tableset_tables.csv` has each table's score or reason,
and `tableset_dropped.csv` the dropped questions.

## Models

{models}

## Licence

The source tables' licences still apply, and the models' terms may apply to the generated text.
"""


def render_data_card(name: str, summary: TableSetSummary, statistics: list[Row], tables: list[Row]) -> str:
    dataset = summary.dataset
    rejected = Counter(row["reason"].partition(":")[0] for row in tables if row["status"] == "rejected")
    steps = ", ".join(f"{count} in {step}" for step, count in rejected.items()) or "none"
    origins = {
        "`model-written` questions and their answers were checked for form and for the cells that they name, "
        "not for truth.": dataset.per_task,
        "`given` questions came with the tables, and were model-translated.": dataset.questions,
    }
    models = [
        {"step": step} | {key: model[key] for key in ("model", "path", "revision")}
        for step, model in summary.models.items()
    ]
    return _TEMPLATE.format(
        name=_escape_markdown(name),
        languages=", ".join(dataset.language_names[code] for code in dataset.languages),
        tables=len(dataset.tables),
        source=dataset.language_names[dataset.source],
        status=_describe_status(name, tables, summary.unused_corrections),
        questions=" ".join(text for text, applies in origins.items() if applies),
        test_tables=len(dataset.test_tables),
        statistics=_render_markdown_table(statistics),
        min_bleu=dataset.min_bleu,
        rejected=f"Rejected: {steps}.",
        models=_render_markdown_table(models),
    )


def _describe_status(name: str, tables: list[Row], unused_count: int) -> str:
    if unfinished_count := sum(row["status"] == "unfinished" for row in tables):
        return f"Unfinished: {unfinished_count} tables are still to be built, so the splits are not written."
    labels = Counter(row["translation"] for row in tables if row["status"] == "kept")
    reviewed_count, translated_count = (
        labels["person-checked"],
        labels["person-checked"] + labels["model-translated"],
    )
    if reviewed_count < translated_count:
        status = (
            f"Model-translated: a person has checked {reviewed_count} of its {translated_count} "
            f"translated tables. The sheets are in {_escape_markdown(str(get_review_directory(name)))}."
        )
    else:
        status = (
            f"A person has checked all {reviewed_count} translated tables."
            if reviewed_count
            else "No table is translated."
        )
    return status + (
        f" {unused_count} checked cells on the sheets match no cell of the set." if unused_count else ""
    )


def _render_markdown_table(rows: list[Row]) -> str:
    def format_value(value: object) -> str:
        return (
            ""
            if value is None
            else f"{value:.2f}"
            if isinstance(value, float)
            else _escape_markdown(str(value))
        )

    lines = [list(rows[0]), ["---"] * len(rows[0]), *([*map(format_value, row.values())] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&]", r"\\\g<0>", " ".join(text.split()))
