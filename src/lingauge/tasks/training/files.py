"""Reading training examples from lingauge's JSONL format or m³TQA-Instruct's records."""

import re
from pathlib import Path

from lingauge.errors import InputError
from lingauge.io.text import read_jsonl
from lingauge.tasks.tableqa.answers import find_answer_blocks, parse_answer, validate_gold
from lingauge.tasks.tableqa.base import Question
from lingauge.tasks.tableqa.jsonl_set import JsonlQuestionSet
from lingauge.tasks.tableqa.m3tqa import read_records
from lingauge.tasks.tableqa.rows import get_optional_text
from lingauge.tasks.training.examples import Example


def read_examples(path: Path) -> list[Example]:
    if path.suffix.lower() == ".jsonl":
        traces = (
            get_optional_text(row, "thinking", f"{path}, line {line}") for line, row in read_jsonl(path)
        )
        return list(map(Example.from_question, JsonlQuestionSet(path).load_questions(), traces, strict=True))
    examples = [_parse_record(location, prompt, output) for location, prompt, output in read_records(path)]
    if not examples:
        raise InputError(f"{path} has no records. Specify m³TQA-Instruct's JSON file.")
    return examples


def _parse_record(location: str, prompt: str, output: str) -> Example:
    """Return the example in a record, which has no language. Infer its task from the answer in `output`."""
    if not (blocks := find_answer_blocks(output)):
        raise InputError(f"{location}: the output has no gold answer in an <answer> tag. Correct it.")
    answer = blocks[-1]
    closed_tasks = ("verification", "cell", "numerical")
    task = next((task for task in closed_tasks if parse_answer(task, answer) is not None), "open")
    trace = re.search(r"<think>(.*)</think>", output, re.DOTALL)
    # In m³TQA's own format, every comma inside brackets separates two numbers.
    gold = validate_gold(task, answer, location, allow_ambiguous=answer.startswith("["))
    question = Question(location, "", task, prompt, gold, None, None)
    return Example.from_question(question, trace and trace[1].strip())
