"""Public table questions (IM-TQA, MultiTAT) in JSONL rows, and a synthetic m³TQA release."""

import json
from pathlib import Path

IMTQA_TYPES = {
    "vertical": "relational",
    "horizontal": "entity",
    "hierarchical": "matrix",
    "complex": "composite",
}


def _read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def read_imtqa_rows(public_data: Path) -> list[dict]:
    """Return cell questions in Chinese and English. A merged cell repeats and has its top left address."""
    directory = public_data / "tableqa/IM-TQA/data"
    tables = {table["table_id"]: table for table in _read_json(directory / "dev_tables.json")}
    rows = []
    for language in ("chinese", "english"):
        for question in _read_json(directory / "dev_questions.json"):
            table = tables[question["table_id"]]
            values, grid = table[f"{language}_cell_value_list"], table["cell_ID_matrix"]
            addresses = {}
            for number, cells in enumerate(grid, 1):
                for column, cell in enumerate(cells):
                    addresses.setdefault(cell, f"{chr(ord('A') + column)}{number}")
            rows.append(
                {
                    "id": question["question_id"],
                    "language": language,
                    "task": "cell",
                    "table": [[values[cell] for cell in cells] for cells in grid],
                    "question": question[f"{language}_question"],
                    "answer": [
                        {"value": values[cell], "locate": addresses[cell]}
                        for cell in question["answer_cell_list"]
                    ],
                    "table_type": IMTQA_TYPES[table["table_type"]],
                }
            )
    return rows


def read_multitat_rows(public_data: Path, languages=None, *, context=False) -> list[dict]:
    """Return the same 30 questions in 11 languages: numerical if the answer is a number, otherwise open.

    With `context`, each table's paragraphs are included, which makes prompts several times longer.
    """
    rows = []
    for path in sorted((public_data / "tableqa/MultiTAT/dataset").glob("dev.*.json")):
        language = path.name.split(".")[1]
        if languages and language not in languages:
            continue
        for item in _read_json(path):
            answer = item["answer"]
            is_numerical = isinstance(answer, int | float)
            rows.append(
                {
                    "id": item["source"]["qid"],
                    "language": language,
                    "task": "numerical" if is_numerical else "open",
                    "table": item["table"]["content"],
                    "question": item["question"],
                    "answer": [answer]
                    if is_numerical
                    else answer
                    if isinstance(answer, str)
                    else ", ".join(answer),
                    "context": "\n".join(item["text"]["paragraph"]) if context else None,
                    "test_set": item["source"]["dataset"],
                }
            )
    return rows


def write_rows(path: Path, rows) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), encoding="utf-8")
    return path


GOLD = {"1": "[12.5, 3]", "2": '[{"value": "Oslo", "locate": "B2"}]', "3": "T", "4": "the second row"}
TAGS = [
    {"language": "German", "table_name": "矩阵1", "atype": 1},
    {"language": "Laotian", "table_name": "补充1", "atype": "2"},
    {"language": "German", "table_name": "补充10", "atype": 3},
    {"language": "Chinese", "table_name": "实体2", "atype": "4"},
]


def write_release(directory: Path, public_data: Path | None = None) -> Path:
    """Write synthetic questions in the release's format, with the published tags if `public_data` is set."""
    directory.mkdir(parents=True, exist_ok=True)
    for questions, tags_name in [
        ("mmt_test_full_no_think.json", "mmt_test_full_tags.json"),
        ("mmt_test_artificial_no_think.json", "mmt_test_artificial_no_think_tags.json"),
    ]:
        tags = _read_json(public_data / "m3tqa/data" / tags_name) if public_data else TAGS
        rows = [
            {
                "instruction": "Read the table.",
                "input": f"Question {number}",
                "output": f"<answer>{GOLD[str(tag['atype'])]}</answer>",
            }
            for number, tag in enumerate(tags, 1)
        ]
        (directory / tags_name).write_text(json.dumps(tags), encoding="utf-8")
        (directory / questions).write_text(json.dumps(rows), encoding="utf-8")
    return directory
