"""IM-TQA's Chinese tables, through the scripted server and through a real small model."""

import json
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from scripted_tables import build_table_set_config, build_table_sets, read_table_states, write_tables
from tableqa_data import read_imtqa_rows, write_rows

from lingauge.tasks.tableqa.jsonl_set import JsonlQuestionSet
from lingauge.tasks.tablesets.build import STEPS
from lingauge.tasks.tablesets.splits import split_rows
from lingauge.tasks.tablesets.table import is_text, normalize_text

pytestmark = pytest.mark.external


def read_imtqa_tables(public_data):
    """Return each table in Chinese and in the authors' English translation, by id."""
    tables = json.loads((public_data / "tableqa/IM-TQA/data/dev_tables.json").read_bytes())
    return {
        table["table_id"]: [
            [
                [normalize_text(table[f"{language}_cell_value_list"][cell]) for cell in row]
                for row in table["cell_ID_matrix"]
            ]
            for language in ("chinese", "english")
        ]
        for table in tables
    }


def install_tables(translator, tables):
    Path("tables/cities.json").unlink()
    write_tables(Path("tables"), **{name: chinese for name, (chinese, _) in tables.items()})
    for chinese, english in tables.values():
        for row, new_row in zip(chinese, english, strict=True):
            translator.words |= {cell: new for cell, new in zip(row, new_row, strict=True) if is_text(cell)}


def test_real_tables_and_questions_become_a_set_that_evaluation_reads(api, translator, public_data):
    tables = dict(list(read_imtqa_tables(public_data).items())[:30])
    install_tables(translator, tables)
    question_rows = [
        row | {"table": row["id"].rpartition("_")[0]}
        for row in read_imtqa_rows(public_data)
        if row["language"] == "chinese"
    ]
    write_rows(Path("questions.jsonl"), [row for row in question_rows if row["table"] in tables])
    states = read_table_states(
        build_table_sets(build_table_set_config(api, questions="questions.jsonl", teacher="big"))
    )
    accepted_states = [state for state in states if not state.rejection_reason]
    assert len(accepted_states) > len(states) / 2
    for state in accepted_states:
        for row, new_row in zip(tables[state.name][0], state.rows, strict=True):
            assert all(is_text(cell) or cell == new for cell, new in zip(row, new_row, strict=True))
    for split, rows in split_rows(states).items():
        assert len(JsonlQuestionSet(write_rows(Path(f"{split}.jsonl"), rows)).load_questions()) == len(rows)
        assert any(row["test_set"].startswith("given") for row in rows)


def test_a_real_small_model_runs_every_step(api, translator, public_data, smol, monkeypatch):
    """The model fails most steps, so it gets one role at a time, after scripted steps that succeed."""
    small_tables = {
        name: tables for name, tables in read_imtqa_tables(public_data).items() if name == "Fb7yyCon"
    }
    install_tables(translator, small_tables)
    write_rows(
        Path("q.jsonl"),
        [
            {
                "table": "Fb7yyCon",
                "task": "numerical",
                "question": "合计的期初余额是多少？",
                "answer": [493837.11],
            }
        ],
    )
    translator.repeats_response = True
    translator.responses["translation"] = [lambda rows: [["项目", *rows[0][1:]], *rows[1:]]]
    response_counts = Counter()
    # The model always fails table refinement, so cell refinement would not be reached.
    cell_refinement_only = [
        replace(s, role="translator") if s.name == "table refinement" else s for s in STEPS
    ]
    roles = ("translator", "corrector", "refiner", "back_translator", "writer", "teacher")
    for role, steps in [*((role, STEPS) for role in roles), ("refiner", cell_refinement_only)]:
        monkeypatch.setattr("lingauge.tasks.tablesets.plan.STEPS", steps)
        config = build_table_set_config(api, tries=1, test_share=0, questions="q.jsonl", **{role: "smol"})
        config["models"]["smol"] = {
            "path": str(smol),
            "engine": "transformers",
            "evaluate": False,
            "sampling": {"max_tokens": 96},
        }
        study = build_table_sets(config)
        (state,) = read_table_states(study)
        assert state.pending_step is None
    for shard in study.store.directory.glob("tables/*/*.parquet"):
        header = study.store.read_header("tables", shard.stem)
        if header.get("model") == "smol":
            response_counts[header["step"]] += header["rows"]
            for completion in study.store.read_shard("tables", shard.stem).to_pylist():
                assert completion["text"]
                assert completion["fault"] or completion["finish"] == "stop"
    assert {step for step, responses in response_counts.items() if responses} == {step.name for step in STEPS}
