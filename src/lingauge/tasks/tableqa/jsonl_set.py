"""A user's tables and questions in a JSONL file."""

from collections import Counter
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

from lingauge.errors import InputError
from lingauge.io.text import has_surrogates
from lingauge.tasks.tableqa.answers import parse_locations
from lingauge.tasks.tableqa.base import Question
from lingauge.tasks.tableqa.prompts import format_column_letters, render_prompt
from lingauge.tasks.tableqa.rows import get_optional_text, read_rows

MAX_PROMPT_CHARACTERS = 1_000_000


class JsonlQuestionSet:
    def __init__(self, path: Path) -> None:
        self.credit = f"Your own questions ({path.name})"
        self._path = path

    def list_languages(self) -> frozenset[str]:
        return frozenset(question.language for question in self._questions)

    def load_questions(self) -> list[Question]:
        return self._questions

    @cached_property
    def _questions(self) -> list[Question]:
        questions: dict[tuple[str, str], Question] = {}
        counts: Counter[str] = Counter()
        for location, row in read_rows(self._path, "table", "question"):
            language = row["language"]
            counts[language] += 1
            question_id = row["id"] or str(counts[language])
            if (language, question_id) in questions:
                raise InputError(
                    f"{location}: {language} already has a question '{question_id}'. Give it another id."
                )
            questions[language, question_id] = Question(
                question_id,
                language,
                row["task"],
                _build_prompt(row, location),
                row["answer"],
                row["table_type"],
                row["test_set"],
            )
        return list(questions.values())


def _build_prompt(row: dict[str, Any], location: str) -> str:
    if "context" not in row and (
        close_matches := get_close_matches("context", [name.lower() for name in row], cutoff=0.9)
    ):
        # Unknown keys are ignored, so this misspelling would silently omit the context from the prompt.
        raise InputError(
            f"{location}: the key '{close_matches[0]}' is misspelled. Use 'context', in lower case."
        )
    table = _parse_table(row["table"], location)
    if not (question := get_optional_text(row, "question", location)):
        raise InputError(f"{location}: the question is empty. Write it, or remove the line.")
    if row["task"] == "cell":
        addresses = {
            f"{format_column_letters(column).lower()}{number}"
            for number, cells in enumerate(table, 1)
            for column in range(len(cells))
        }
        if unknown_addresses := sorted((parse_locations(row["answer"]) or frozenset()) - addresses):
            raise InputError(
                f"{location}: the gold answer names '{unknown_addresses[0].upper():.40}', "
                "which is not a cell of the table. "
                "Use a column letter and a row number; the top left cell is A1."
            )
    prompt = render_prompt(row["task"], table, question, get_optional_text(row, "context", location) or "")
    if len(prompt) > MAX_PROMPT_CHARACTERS:
        raise InputError(
            f"{location}: the prompt has {len(prompt):,} characters; the limit is {MAX_PROMPT_CHARACTERS:,}. "
            "Shorten the table."
        )
    if has_surrogates(prompt):
        raise InputError(f"{location}, contains an unpaired surrogate (\\ud800 to \\udfff). Remove it.")
    return prompt


def _parse_table(table: Any, location: str) -> list[list[str]]:
    is_list_of_rows = isinstance(table, list) and all(isinstance(row, list) for row in table)
    if (
        not is_list_of_rows
        or not any(table)
        or any(isinstance(cell, list | dict) for row in table for cell in row)
    ):
        raise InputError(
            f'{location}: the table is not a list of rows, such as [["City", "Area"], ["Oslo", 454]].'
        )
    return [["" if cell is None else str(cell) for cell in row] for row in table]
