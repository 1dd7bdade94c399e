"""The authors' release of m³TQA: files of rendered questions, each joined by index to a file of tags."""

import json
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from lingauge.errors import InputError
from lingauge.fetching.fetcher import Fetcher
from lingauge.io.text import read_text
from lingauge.languages import get_source_codes, resolve_language
from lingauge.tasks.tableqa.answers import TASKS, find_answer_blocks, parse_answer
from lingauge.tasks.tableqa.base import Question

URL = (
    "https://raw.githubusercontent.com/sdxvv/m3TQA/3b6a80420fa8345d9489c97c533b77f92a4b8afc/"
    "LLaMA-Factory-m3TQA/data/"
)
TEST_SETS = {
    "llm": ("mmt_test_full_no_think.json", "mmt_test_full_tags.json"),
    "human": ("mmt_test_artificial_no_think.json", "mmt_test_artificial_no_think_tags.json"),
}
"""The question file and the tag file of each test set."""

# The release has some malformed gold answers. More than both of these limits in one file mean that the
# questions and the tags are misaligned.
_MAX_INVALID_GOLD_COUNT = 2
_MAX_INVALID_GOLD_SHARE = 0.25
_DATA_DIRECTORIES = ("", "data", "LLaMA-Factory-m3TQA/data")
_TABLE_TYPES = {
    "关系": "relational",
    "实体": "entity",
    "矩阵": "matrix",
    "复合": "composite",
    "补充": "relational",
}
_TASK_BY_ATYPE = {str(number): task for number, task in enumerate(TASKS, 1)}

Tag = tuple[str, str, str]
"""Language, task and table type."""


class M3tqa:
    credit = "m³TQA (Shu et al. 2025), github.com/sdxvv/m3TQA"

    def __init__(self, directory: Path | None, fetcher: Fetcher) -> None:
        self._directory = directory
        self._fetcher = fetcher

    def list_languages(self) -> frozenset[str]:
        if self._questions is None:
            return frozenset(get_source_codes("m3tqa"))
        return frozenset(question.language for question in self._questions)

    def load_questions(self) -> list[Question] | None:
        return self._questions

    @cached_property
    def _questions(self) -> list[Question] | None:
        questions = []
        for test_set, file_names in TEST_SETS.items():
            questions_path, tags_path = (
                self._find_local_file(name) if self._directory else self._fetcher.fetch_file(URL + name)
                for name in file_names
            )
            if questions_path is None or tags_path is None:
                return None
            questions += _join_questions_and_tags(questions_path, tags_path, test_set)
        return questions

    def _find_local_file(self, name: str) -> Path:
        assert self._directory is not None
        for directory in _DATA_DIRECTORIES:
            if (path := self._directory / directory / name).is_file():
                return path
        raise InputError(
            f"tableqa.m3tqa.path: {self._directory} does not contain {name}. The data is on the branch "
            "`master`: use `git clone --branch master https://github.com/sdxvv/m3TQA`, or omit `path` "
            "to download it. For a JSONL file of questions, use a set name other than m3tqa."
        )


def _read_tags(path: Path) -> list[Tag]:
    resolve_code = cache(lambda name: resolve_language(name).code)
    tags = []
    for number, row in enumerate(_read_json_array(path), 1):
        try:
            table = row["table_name"]
            table_type = "composite" if table == "补充1" else _TABLE_TYPES[table[:2]]
            tags.append((resolve_code(str(row["language"])), _TASK_BY_ATYPE[str(row["atype"])], table_type))
        except (KeyError, TypeError, InputError) as error:
            raise InputError(
                f"{path}, row {number}: {row!r:.200} does not have a known language, table_name and atype."
            ) from error
    return tags


def read_records(path: Path) -> list[tuple[str, str, str]]:
    """Return the location, prompt and output of each record in `path`."""
    records = []
    for number, row in enumerate(_read_json_array(path), 1):
        location = f"{path}, row {number}"
        texts = [
            row.get(key) if isinstance(row, dict) else None for key in ("instruction", "input", "output")
        ]
        instruction, table, output = (text if isinstance(text, str) else None for text in texts)
        if instruction is None or table is None or output is None or not (instruction or table):
            raise InputError(
                f"{location}, is not an object with the string fields instruction, input and output."
            )
        # The same concatenation as in LLaMA-Factory, with which the authors ran their models.
        records.append((location, "\n".join(filter(None, (instruction, table))), output))
    return records


def _join_questions_and_tags(path: Path, tags_path: Path, test_set: str) -> list[Question]:
    records, tags = read_records(path), _read_tags(tags_path)
    if len(records) != len(tags):
        raise InputError(
            f"{path} has {len(records):,} questions, but {tags_path.name} has {len(tags):,} tags. "
            "They are joined by position, so take both from the same release."
        )
    questions, invalid_gold_rows = [], []
    for number, (record, (language, task, table_type)) in enumerate(zip(records, tags, strict=True), 1):
        _, prompt, output = record
        # Users cannot correct the release, so an invalid gold answer is scored 0 and counted.
        answer = blocks[-1] if (blocks := find_answer_blocks(output)) else ""
        if parse_answer(task, answer) is None:
            invalid_gold_rows.append(number)
        questions.append(
            Question(f"{test_set}-{number}", language, task, prompt, answer, table_type, test_set)
        )
    if len(invalid_gold_rows) > max(_MAX_INVALID_GOLD_COUNT, _MAX_INVALID_GOLD_SHARE * len(questions)):
        raise InputError(
            f"{path}: {len(invalid_gold_rows):,} of {len(questions):,} gold answers, the first in row "
            f"{invalid_gold_rows[0]}, do not have the form of their task in {tags_path.name}. "
            "The files are joined by position, so take both from the same release."
        )
    return questions


def _read_json_array(path: Path) -> list[Any]:
    text = read_text(path)
    if text.startswith("version https://git-lfs"):
        raise InputError(
            f"{path} is a Git LFS pointer. Clone the release's branch `master` with Git LFS, "
            "and set tableqa.m3tqa.path."
        )
    try:
        rows = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON ({error}). Copy it again.") from error
    if not isinstance(rows, list):
        raise InputError(f"{path} is not a JSON array, as the files of the m³TQA release are.")
    return rows
