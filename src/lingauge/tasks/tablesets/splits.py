"""Split the finished tables into the rows of the train and test files."""

from lingauge.storage.keys import hash_value
from lingauge.tasks.tableqa.base import Question
from lingauge.tasks.tableqa.prompts import render_prompt
from lingauge.tasks.tablesets.build import TableState
from lingauge.tasks.tablesets.requests import Json
from lingauge.tasks.tablesets.table import Table


def select_test_tables(tables: dict[str, Table], share: float, seed: int) -> list[str]:
    """Return the names of about `share` of `tables`, sampled with `seed`, for the test split.

    The split is by table, because a translation or paraphrase of a test question would leak into training.
    """
    hashes = {name: hash_value([seed, table.rows]) for name, table in tables.items()}
    sorted_hashes = sorted(set(hashes.values()))
    count = max(min(round(share * len(sorted_hashes)), len(sorted_hashes) - (share < 1)), share > 0)
    test_hashes = set(sorted_hashes[:count])
    return [name for name, table_hash in hashes.items() if table_hash in test_hashes]


def get_translation_label(state: TableState) -> str:
    if not state.needs_translation:
        return "original"
    return "person-checked" if state.is_reviewed else "model-translated"


def split_rows(states: list[TableState]) -> dict[str, list[Json]]:
    """Return the questions of the finished `states` by split, in the JSONL question set format."""
    splits: dict[str, list[Json]] = {"train": [], "test": []}
    seen = set()
    for state in states:
        if state.rejection_reason or state.pending_step:
            continue
        rows = state.rows
        table_hash = hash_value(rows)
        for item in state.questions:
            # Two tables can be identical, before or after translation.
            if (question_key := (state.language, table_hash, item["question"].casefold())) in seen:
                continue
            seen.add(question_key)
            row = {
                "id": f"{state.name}/{item['id']}",
                "language": state.language,
                "task": item["task"],
                "table": rows,
                "question": item["question"],
                "answer": item["answer"],
                "table_type": state.table.table_type,
                "test_set": f"{item['origin']} question, {get_translation_label(state)} table",
            }
            if trace := state.results.get("traces", {}).get(item["id"]):
                row["thinking"] = trace
            splits["test" if state.name in state.dataset.test_tables else "train"].append(row)
    return splits


def build_question(row: Json) -> Question:
    prompt = render_prompt(row["task"], row["table"], row["question"])
    return Question(
        row["id"], row["language"], row["task"], prompt, row["answer"], row["table_type"], row["test_set"]
    )
