"""Which unanswered requests are stored as results, and which fail their cell."""

import json

import pytest
from api_server import build_completion, build_error_response
from scripted_tables import (
    CITIES,
    FRUIT,
    ScriptedTranslator,
    build_table_set_config,
    build_table_sets,
    read_table_states,
    write_tables,
)

from lingauge.engines.base import ModelSpec, Request, Sampling, open_engine
from lingauge.engines.cells import generate_cells
from lingauge.errors import ExecutionError

NULL = build_completion(None)
TOO_LONG = build_error_response(400, "Too many tokens", "context_length_exceeded")
REFUSED = build_error_response(400, "Content Exists Risk")
OUTPUT_LIMIT = build_error_response(
    400, "Could not finish because max_tokens or model output limit was reached."
)


def run_cells(api, sizes, journal=None):
    """Return the keys of the yielded cells and the error message. Prompts are a0, a1, ..., b0, ..."""
    engine = open_engine(ModelSpec("openai", base_url=api.url, api_model="m", retries=0, batch_size=1))
    cells = [
        [Request(key, str(index), f"{key}{index}", 0) for index in range(size)] for key, size in sizes.items()
    ]
    keys = []
    try:
        for key, _ in generate_cells(
            engine, cells, Sampling(), journal=journal, advance=int, describe_cell=str.upper
        ):
            keys.append(key)
    except ExecutionError as error:
        return keys, str(error)
    return keys, None


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        (NULL, "null content"),
        (build_completion(""), "empty content"),
        (build_completion("\n"), "empty content"),
        (build_completion(None, reasoning_content="Hallo"), "reasoning parser"),
        (build_completion(None, "length"), "sampling.max_tokens"),
        (OUTPUT_LIMIT, "sampling.max_tokens"),
        (TOO_LONG, "context_length"),
        (REFUSED, "Content Exists Risk"),
    ],
)
def test_only_a_cell_without_answers_fails_and_is_requested_again(api, tmp_path, response, expected):
    api.answer = lambda prompt, body: response if prompt[0] == "a" else build_completion("Hallo")
    keys, message = run_cells(api, {"a": 3, "b": 3}, tmp_path)
    assert keys == ["b"]
    assert "3 of 3 requests got no answer, such as id 0 of A" in message
    assert expected in message
    api.pop_requests()
    api.answer = lambda prompt, body: build_completion("Hallo")
    assert run_cells(api, {"a": 3, "b": 3}, tmp_path) == (["a", "b"], None)
    assert [prompt for _, prompt in api.pop_requests()] == ["a0", "a1", "a2"]


@pytest.mark.parametrize("response", [REFUSED, NULL])
@pytest.mark.parametrize(("size", "tolerated_count"), [(6, 2), (40, 4)])
def test_refusals_fail_a_cell_above_two_and_a_tenth(api, tmp_path, response, size, tolerated_count):
    refused_prompts = [f"a{index + 1}" for index in range(tolerated_count + 1)]
    api.answer = lambda prompt, body: response if prompt in refused_prompts else build_completion("Hallo")
    keys, message = run_cells(api, {"a": size}, tmp_path)
    assert keys == []
    assert f"{tolerated_count + 1} of {size} requests were refused or null, such as id 1 of A" in message
    api.pop_requests()
    last_prompt = refused_prompts.pop()
    assert run_cells(api, {"a": size}, tmp_path) == (["a"], None)
    assert [prompt for _, prompt in api.pop_requests()] == [*refused_prompts, last_prompt]


@pytest.mark.parametrize(("error_count", "expected_keys"), [(4, ["a"]), (5, [])])
def test_server_errors_fail_a_cell_above_half(api, error_count, expected_keys):
    api.answer = lambda prompt, body: TOO_LONG if int(prompt[1:]) < error_count else build_completion("Hallo")
    assert run_cells(api, {"a": 8})[0] == expected_keys


@pytest.mark.parametrize("response", [NULL, TOO_LONG, REFUSED])
def test_a_cell_of_one_request_is_checked_with_the_other_cells(api, response):
    api.answer = lambda prompt, body: response if prompt[0] == "a" else build_completion("Hallo")
    assert run_cells(api, {"a": 1, "b": 1}) == (["b", "a"], None)
    assert run_cells(api, {"a": 1})[0] == []


def test_visible_reasoning_up_to_the_token_limit_is_a_result(api):
    api.answer = lambda prompt, body: build_completion(None, "length", reasoning_content="Hm, maybe")
    assert run_cells(api, {"a": 3}) == (["a"], None)


def test_a_null_response_in_a_released_journal_is_requested_again(api, tmp_path):
    fields = {"finish": "stop", "prompt_tokens": 1, "output_tokens": 1}
    entries = [
        {"id": str(index), "reply": fields | {"text": text}} for index, text in enumerate(["", "Hallo"])
    ]
    (tmp_path / "a.writer.jsonl").write_text("\n".join(map(json.dumps, entries)))
    assert run_cells(api, {"a": 2}, tmp_path) == (["a"], None)
    assert api.pop_requests() == [("m", "a0")]


def test_a_local_model_whose_context_fits_no_prompt_fails(chat_directory):
    from engines import tiny

    engine = open_engine(tiny.build_spec("transformers", chat_directory, context_length=4))
    with pytest.raises(ExecutionError, match=r"3 of 3 .* `context_length`"):
        list(generate_cells(engine, [tiny.build_requests(3)], Sampling(), journal=None, advance=int))


@pytest.mark.parametrize("response", [NULL, TOO_LONG])
def test_a_server_without_answers_rejects_no_table_of_a_set(api, tmp_path, monkeypatch, response):
    monkeypatch.chdir(tmp_path)
    write_tables(tmp_path / "tables", cities=CITIES, fruit=FRUIT)
    api.answer = lambda prompt, body: response
    with pytest.raises(ExecutionError, match=r"2 of 2 requests got no answer, such as table \w+ in eng_Latn"):
        build_table_sets(build_table_set_config(api))
    script = ScriptedTranslator(api)
    api.answer = lambda prompt, body: REFUSED if "苹果" in prompt else script(prompt, body)
    rejections = {
        draft.name: draft.rejection_reason
        for draft in read_table_states(build_table_sets(build_table_set_config(api)))
    }
    assert rejections == {"cities": None, "fruit": "translation: the reply was refused"}
