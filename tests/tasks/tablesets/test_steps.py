"""Every step against a scripted server, with valid responses and each kind of invalid response."""

import json
from pathlib import Path

import pytest
from api_server import build_completion, build_error_response
from scripted_tables import (
    CITIES,
    FRUIT,
    WORDS,
    build_table_set_config,
    build_table_sets,
    read_table_states,
    write_tables,
)
from tableqa_data import write_rows

from lingauge.tasks.tablesets.splits import split_rows

ENGLISH = [["City", "Area", "People"], ["Beijing", "16,410.50", "2189"], ["Shanghai", "6340", "-"]]


def build_table(api, **settings):
    (state,) = read_table_states(
        build_table_sets(build_table_set_config(api, **{"test_share": 0} | settings))
    )
    return state


def replace_cell(row, column, cell):
    return lambda rows: [
        [cell if (r, c) == (row, column) else old for c, old in enumerate(cells)]
        for r, cells in enumerate(rows)
    ]


def test_a_valid_translation_is_accepted(api, translator):
    translator.responses["translation"] = [
        lambda rows: (
            f"<think>[[1]]</think>For {json.dumps(CITIES)}:\n```json\n{json.dumps(rows)}\n```".replace(
                '"2189"', "2189"
            )
        )
    ]
    state = build_table(api)
    assert (state.rejection_reason, state.rows, state.bleu) == (None, ENGLISH, 100)
    steps = [
        "translation",
        "table refinement",
        *["cell refinement"] * 5,
        "back-translation",
        *["writing"] * 4,
    ]
    assert translator.pop_requested_steps() == steps


INVALID_TABLE_RESPONSES = {
    "was not a JSON list of rows": "I cannot do that.",
    "the reply was not a JSON list": lambda rows: json.dumps(rows)[:-1],
    "had 2 rows, not 3": lambda rows: rows[:2],
    "row 2 was not a list of 3 cells": lambda rows: [rows[0], [*rows[1], ""], rows[2]],
    "cell B2 was changed from '16,410.50' to '16.410,50'": replace_cell(1, 1, "16.410,50"),
    "cell C3 was changed from '-' to 'none'": replace_cell(2, 2, "none"),
    "cell A1 was not a string": replace_cell(0, 0, ["City"]),
    "cut at the token limit": lambda rows: build_completion(json.dumps(rows), "length"),
    "was refused": build_completion(None, refusal="No."),
    "does not fit the model's context": build_error_response(400, "maximum context length exceeded"),
}
INVALID_CELL_RESPONSES = {
    "held more than that cell": "Sure!\nCity",
    "was left empty": '""',  # blank content would be a server error, which fails the job instead
    "numbers in the cell": "City 2024",
}


@pytest.mark.parametrize(
    ("step", "reason", "response"),
    [
        *(("translation", *invalid) for invalid in INVALID_TABLE_RESPONSES.items()),
        *(
            (step, *invalid)
            for step in ("table refinement", "back-translation")
            for invalid in list(INVALID_TABLE_RESPONSES.items())[2:5]
        ),
        ("table refinement", "was left empty", replace_cell(0, 0, "")),
        *(
            (step, *invalid)
            for step in ("cell correction", "cell refinement")
            for invalid in INVALID_CELL_RESPONSES.items()
        ),
    ],
)
def test_an_invalid_response_is_retried_and_then_rejects_the_table(api, translator, step, reason, response):
    translator.repeats_response, translator.responses = (
        True,
        {"translation": [replace_cell(0, 0, "")], step: [response]},
    )
    state = build_table(api, tries=2)
    assert state.rejection_reason.startswith(f"{step}: ")
    assert reason in state.rejection_reason
    prompts = list(dict.fromkeys(prompt for _, prompt in api.pop_requests()))
    retries = [prompt for prompt in prompts if prompt.startswith("Attempt")]
    assert len(retries) == (5 if step == "cell refinement" else 1)
    assert reason in retries[0]
    assert split_rows([state]) == {"train": [], "test": []}


def test_a_valid_response_on_the_last_attempt_is_accepted(api, translator):
    translator.responses["translation"] = ["No.", replace_cell(1, 2, "2,189")]
    assert build_table(api).rows == ENGLISH
    assert translator.pop_requested_steps().count("translation") == 3


@pytest.mark.parametrize("cell", ["", "城市", "The 城市", "City 100"])
def test_only_the_defective_cell_is_corrected(api, translator, cell):
    translator.responses["translation"] = [replace_cell(0, 0, cell)]
    assert build_table(api).rows == ENGLISH
    assert translator.pop_requested_steps().count("cell correction") == 1


def test_refinements_are_applied(api, translator):
    translator.responses = {
        "table refinement": [replace_cell(0, 2, "Population")],
        "cell refinement": ['English: "Town"'],
    }
    assert build_table(api).rows[0] == ["Town", "Area", "Population"]


def test_a_new_bleu_threshold_reuses_the_stored_translation(api, translator):
    translator.responses["back-translation"] = [lambda rows: [["甲", "乙", "人数"], *rows[1:]]]
    assert (
        build_table(api, min_bleu=50.1).rejection_reason == "back-translation: BLEU 50.00 is under 50.1"
    )  # (0+0+50+100+100)/5
    api.pop_requests()
    assert build_table(api, min_bleu=50).rejection_reason is None
    assert set(translator.pop_requested_steps()) == {"writing"}


def test_a_table_that_is_only_copied_is_rejected_despite_its_bleu(api, translator):
    translator.words = {word: word for word in WORDS} | {"城市": "City"}
    assert build_table(api).rejection_reason == "back-translation: 4 of its 5 texts were left untranslated"


def test_merged_cells_share_one_translation_and_the_top_left_address(api, translator):
    write_tables(
        Path("tables"), cities={"table": [["城市", "面积"], ["北京", "1"], ["", "2"]], "merged": ["A2:A3"]}
    )
    translator.responses = {
        "translation": [replace_cell(2, 0, "Peking")],
        "writing": [
            lambda valid: valid,
            [{"question": "Where?", "answer": [{"value": "Beijing", "locate": "a3"}]}],
        ],
    }
    state = build_table(api)
    assert [row[0] for row in state.rows] == ["City", "Beijing", "Beijing"]
    assert json.loads(state.questions[1]["answer"]) == [{"value": "Beijing", "locate": "A2"}]


@pytest.mark.parametrize(
    ("task_index", "answer", "reason"),
    [
        (0, "about ten", "not a list of numbers"),
        (0, ["16,410"], "not a list of numbers"),
        (0, "16,410", "may separate thousands"),
        (1, "Beijing", "not a list of cells"),
        (1, [{"value": "Beijing", "locate": "D9"}], "D9, which is no cell"),
        (1, [{"value": "Beijing", "locate": "A3"}], "a value that the cell does not hold"),
        (2, "maybe", "not T or F"),
        (3, "<answer>x</answer>", "not some text"),
    ],
)
def test_a_question_with_an_invalid_answer_is_dropped(api, translator, task_index, answer, reason):
    invalid = {"question": "A bad one?", "answer": answer}
    translator.responses["writing"] = [lambda valid: valid] * task_index + [lambda valid: [invalid, *valid]]
    state = build_table(api, per_task=2, languages=["en"])
    assert [item["task"] for item in state.questions] == ["numerical", "cell", "verification", "open"]
    (dropped,) = state.dropped
    assert reason in dropped["reason"]


def test_a_generated_answer_may_not_be_an_empty_cell(api, translator):
    write_tables(Path("tables"), cities=FRUIT)
    invalid = {"question": "A bad one?", "answer": [{"locate": "B3"}]}
    translator.responses["writing"] = [lambda valid: valid, lambda valid: [invalid, *valid]]
    assert [item["reason"] for item in build_table(api, per_task=2).dropped] == [
        "an answer named an empty cell"
    ]


def test_a_writer_that_gives_no_question_is_retried_and_recorded(api, translator):
    translator.repeats_response, translator.responses = True, {"writing": ["1. What is the area?"]}
    state = build_table(api, languages=["zho_Hans"])
    assert (state.questions, len(state.dropped), translator.pop_requested_steps()) == (
        [],
        4,
        ["writing"] * 12,
    )


def test_seed_questions_appear_in_the_prompt_of_their_task(api, translator):
    write_rows(Path("seeds.jsonl"), [{"task": "verification", "question": "My own style.", "answer": "F"}])
    build_table(api, seeds="seeds.jsonl", languages=["zho_Hans"])
    assert ["My own style." in prompt for _, prompt in api.pop_requests()] == [False, False, True, False]


SOURCE_QUESTIONS = [
    {"id": "a", "task": "cell", "question": "面积 6340 的城市?", "answer": [{"locate": "A3"}]},
    {"id": "b", "task": "open", "question": "最大的城市?", "answer": "北京"},
    {"id": "c", "task": "open", "question": "比较面积?", "answer": "北京更大"},
    {"id": "d", "task": "numerical", "question": "北京的人口?", "answer": [2189]},
]


def translate_source_questions(api):
    write_rows(Path("questions.jsonl"), [row | {"table": "cities"} for row in SOURCE_QUESTIONS])
    return build_table(api, questions="questions.jsonl", per_task=0)


def test_translated_questions_use_the_cell_translations(api, translator):
    assert [
        (item["id"], item["question"], item["answer"]) for item in translate_source_questions(api).questions
    ] == [
        ("a", "So: Area 6340 的City?", '[{"value": "Shanghai", "locate": "A3"}]'),
        ("b", "So: 最大的City?", "Beijing"),
        ("c", "So: 比较Area?", "So: Beijing更大"),
        ("d", "So: Beijing的People?", "[2189]"),
    ]
    assert '"北京": "Beijing"' in api.pop_requests()[-1][1]


@pytest.mark.parametrize(
    ("question", "reason"),
    [
        ("Which town has area 6340?", "did not call '城市' 'City'"),
        ("Which city has area 6430?", "numbers in the question were changed"),
        ("", "was not translated"),
    ],
)
def test_a_question_that_loses_an_entity_or_number_is_dropped(api, translator, question, reason):
    translator.repeats_response = True
    translator.responses["carrying"] = [
        lambda valid: {"question": question} if "6340" in valid["question"] else valid
    ]
    state = translate_source_questions(api)
    assert [item["id"] for item in state.questions] == ["b", "c", "d"]
    assert reason in state.dropped[0]["reason"]


def test_only_traces_with_the_gold_answer_are_stored(api, translator):
    translator.responses["teaching"] = [
        "<think>Wrong.</think><answer>[3]</answer>",
        '<answer>[{"locate": "A2"}]</answer>',
        build_completion("<answer>T</answer>", reasoning_content="Kept apart by the server."),
        "No tags, but reasoning. <answer>it is a long list</answer>",
    ]
    rows = split_rows([build_table(api, teacher="big", tries=1, languages=["zho_Hans"])])["train"]
    assert [row.get("thinking") for row in rows] == [
        None,
        None,
        "Kept apart by the server.",
        "No tags, but reasoning.",
    ]
