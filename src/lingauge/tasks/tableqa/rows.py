"""Read the fields that both JSONL formats share: question sets, and responses to score."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lingauge.errors import InputError
from lingauge.io.text import read_jsonl
from lingauge.languages import resolve_language
from lingauge.tasks.tableqa.answers import validate_gold


def read_rows(path: Path, *extra_keys: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the location and the row for each line of `path`, which must also have `extra_keys`.

    The row's language is resolved to a registry code and its gold answer is validated.
    """
    required_keys = ("language", "task", "answer", *extra_keys)
    languages: dict[str, str] = {}
    for number, row in read_jsonl(path):
        location = f"{path}, line {number}"
        if missing_keys := [key for key in required_keys if key not in row]:
            raise InputError(
                f"{location}, has no '{missing_keys[0]}'. Each line needs {', '.join(required_keys)}."
            )
        if (language := str(row["language"])) not in languages:
            try:
                languages[language] = resolve_language(language).code
            except InputError as error:
                raise InputError(f"{location}: {error}") from error
        task = row["task"].strip().lower() if isinstance(row["task"], str) else row["task"]
        validated = {
            "language": languages[language],
            "task": task,
            "answer": validate_gold(task, row["answer"], location),
        }
        yield (
            location,
            row
            | validated
            | {key: get_optional_text(row, key, location) for key in ("id", "table_type", "test_set")},
        )
    if not languages:
        raise InputError(f"{path} is empty. Give one JSON object per line, with {', '.join(required_keys)}.")


def get_optional_text(row: dict[str, Any], key: str, location: str) -> str | None:
    value = row.get(key)
    if isinstance(value, list | dict):
        raise InputError(f"{location}: '{key}' is {value!r:.40}, not a string. Use one string.")
    return None if value is None else str(value).strip() or None
