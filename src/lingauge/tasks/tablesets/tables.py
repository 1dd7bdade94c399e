"""Write a table set's splits, statistics, data card and review sheets."""

import json
import tempfile
from collections import Counter
from pathlib import Path
from statistics import median

import polars as pl

from lingauge.io.table_spec import Row
from lingauge.jobs.result_tables import write_tables
from lingauge.jobs.running import RunningJob
from lingauge.storage.atomic import write_atomically, write_text
from lingauge.storage.keys import hash_value
from lingauge.storage.paths import TABLE_SETS, escape_path_component
from lingauge.tablefiles import write_table
from lingauge.tasks.tableqa.answers import TASKS
from lingauge.tasks.tablesets.build import TableState
from lingauge.tasks.tablesets.data_card import render_data_card
from lingauge.tasks.tablesets.payloads import BUILD_TABLES, EXPORT_TABLE_SETS, TableSetsExportPayload
from lingauge.tasks.tablesets.review import get_review_directory, read_review
from lingauge.tasks.tablesets.splits import get_translation_label, split_rows


def write_table_sets(job: RunningJob[TableSetsExportPayload]) -> None:
    tables: dict[str, list[Row]] = {table.name: [] for table in EXPORT_TABLE_SETS.tables}
    for name, summary in job.payload.sets.items():
        states = summary.dataset.read_table_states(job.store)
        _export_sheets(name, states)
        splits = split_rows(states)
        set_rows = {
            "tableset_statistics": [
                _compute_statistics([state for state in states if state.language == language], splits)
                for language in summary.dataset.languages
            ],
            "tableset_tables": [_build_table_row(job, state, summary.models) for state in states],
            "tableset_dropped": [
                {"language": state.language, "table": state.name} | item
                for state in states
                for item in state.dropped
            ],
        }
        files = {
            "README.md": render_data_card(
                name, summary, set_rows["tableset_statistics"], set_rows["tableset_tables"]
            )
        }
        # Write the splits only if no table has a pending step, so that partial splits are never used.
        if not any(state.pending_step for state in states):
            for split, rows in splits.items():
                files[f"{split}.jsonl"] = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
        for file, text in files.items():
            job.files.append(TABLE_SETS / escape_path_component(name) / file)
            write_text(job.files[-1], text)
        for table, rows in set_rows.items():
            tables[table] += [{"set": name} | row for row in rows]
    frames = {table.name: table.build_frame(tables[table.name]) for table in EXPORT_TABLE_SETS.tables}
    write_tables(job, EXPORT_TABLE_SETS, frames)


def _build_table_row(
    job: RunningJob[TableSetsExportPayload], state: TableState, models: dict[str, Row]
) -> Row:
    status, reason = "rejected" if state.rejection_reason else "kept", state.rejection_reason
    if state.pending_step:
        step = state.pending_step.step.name
        status, reason = (
            "unfinished",
            f"{step}: " + job.record_missing_cell(BUILD_TABLES.format_label(models[step]["model"])),
        )
    return {
        "language": state.language,
        "table": state.name,
        "split": "test" if state.name in state.dataset.test_tables else "train",
        "status": status,
        "translation": get_translation_label(state),
        "bleu": state.bleu,
        "reason": reason,
    }


def _compute_statistics(states: list[TableState], splits: dict[str, list[Row]]) -> Row:
    language, accepted_states = (
        states[0].language,
        [state for state in states if not (state.rejection_reason or state.pending_step)],
    )
    scores = [bleu for state in accepted_states if (bleu := state.bleu) is not None]
    counts: Counter[str] = Counter()
    for split, rows in splits.items():
        for row in rows:
            if row["language"] == language:
                counts.update([split, row["task"], *(["traces"] if "thinking" in row else [])])
    return {
        "language": language,
        "tables": len(states),
        "kept": len(accepted_states),
        "median_bleu": median(scores) if scores else None,
        "checked": sum(state.is_reviewed for state in accepted_states),
        **{name: counts[name] for name in (*splits, *TASKS, "traces")},
        "dropped": sum(len(state.dropped) for state in states),
    }


def _export_sheets(name: str, states: list[TableState]) -> None:
    """Write one new sheet per language in `states`, with the cells that no sheet has yet."""
    review = read_review(name)
    for language in dict.fromkeys(state.language for state in states):
        if rows := [
            row for state in states if state.language == language for row in review.list_new_rows(state)
        ]:
            # The name is unique even if the reviewer deleted these rows from an earlier sheet.
            stem = f"{language}-{hash_value([rows, sorted(review.row_ids)])[:6]}"
            with tempfile.TemporaryDirectory() as directory:
                write_table(pl.from_dicts(rows), Path(directory), stem)
                with write_atomically(get_review_directory(name) / f"{stem}.csv", overwrite=False) as sheet:
                    # Always write a byte-order mark, or Excel would save corrections in a local code page.
                    text = Path(directory, f"{stem}.csv").read_text(encoding="utf-8-sig")
                    sheet.write_text(text, encoding="utf-8-sig")
