"""Which legacy shards stay in use. They have no `method_version` in their header, and no raw responses."""

import json

import pytest

from lingauge.engines.base import ModelSpec
from lingauge.fetching.fetcher import Checkpoint
from lingauge.storage.store import Store
from lingauge.tasks.benchmarks.stored_cells import HEADER_REVISION, KeyResolver

BASE_KEY = "ab" * 16
API = ModelSpec("openai", api_model="m")
CHAT = {"chat_template": True}
ADDS_START = {"type": "TemplateProcessing", "single": [{"SpecialToken": {"id": "<s>", "type_id": 0}}]}


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


@pytest.fixture
def create_spec(tmp_path):
    def create_model_spec(engine="transformers", post_processor=None, added_tokens=(), **tokenizer_config):
        tokenizer = {"added_tokens": list(added_tokens), "post_processor": post_processor, "model": {}}
        (tmp_path / "tokenizer.json").write_text(json.dumps(tokenizer))
        (tmp_path / "tokenizer_config.json").write_text(json.dumps(tokenizer_config))
        return ModelSpec(engine, Checkpoint(str(tmp_path), local=True, fingerprint="weights"))

    return create_model_spec


def is_reused(store, spec, task, responses=("18",), details="", header=None):
    scores = [{"details": f"task:t{details}"}]
    store.publish_shard(
        "benchmark", BASE_KEY, {"response": list(responses)}, {"scores": scores} | (header or {})
    )
    return KeyResolver(store, spec).resolve_key(BASE_KEY, task) == BASE_KEY


@pytest.mark.parametrize(
    ("name", "settings", "responses", "details", "expected"),
    [
        ("mgsm", {}, ["Es sind **18**", "x" * 900], "", True),
        ("mgsm", {}, ["18", ""], "|filtered_replies:1", True),
        ("mgsm", {}, ["9 + 9 ="], "|truncated_replies:1", False),
        ("mgsm", {}, ["Gegeben: 9\n**"], "", False),
        ("mgsm", {}, ["18", ""], "", False),
        ("mgsm", {"max_tokens": 1000}, ["18"], "", True),
        ("mgsm", {"max_tokens": 10}, ["18"], "", False),
        ("mlqa", {}, ["Anna", ""], "", True),
        ("mlqa", {}, ["", ""], "", False),
        ("mlqa", {}, ["Anna", "<thought>The passage"], "", False),
    ],
)
def test_api_shards(store, build_task, name, settings, responses, details, expected):
    assert is_reused(store, API, build_task(name, **settings), responses, details) == expected


@pytest.mark.parametrize(
    ("settings", "responses", "expected"),
    [
        ({}, ["", "x" * 900], True),
        ({}, [" <think>"], False),
        (CHAT, ["Anna"], True),
        (CHAT, ["x" * 900], False),
    ],
)
def test_local_shards(store, build_task, create_spec, settings, responses, expected):
    assert is_reused(store, create_spec(), build_task("mlqa", **settings), responses) == expected


@pytest.mark.parametrize(
    ("engine", "name", "template", "expected"),
    [
        ("transformers", "mlqa", "", False),
        ("vllm", "mlqa", "", True),
        ("transformers", "mgsm", "[THINK]", False),
        ("transformers", "mgsm", "", True),
    ],
)
def test_reasoning_tags_that_are_special_tokens(
    store, build_task, create_spec, engine, name, template, expected
):
    spec = create_spec(engine, added_tokens=[{"content": "[THINK]", "special": True}], chat_template=template)
    assert is_reused(store, spec, build_task(name), ["The passage names"]) == expected


@pytest.mark.parametrize(
    ("tokenizer", "settings", "header", "expected"),
    [
        ({}, {}, None, False),
        ({}, {}, HEADER_REVISION, True),
        ({"add_bos_token": False}, {}, None, True),
        ({"post_processor": ADDS_START}, {}, None, True),
        ({"chat_template": "{{ bos_token }}{{ messages }}"}, CHAT, None, True),
        ({"chat_template": "{{ messages }}"}, CHAT, None, False),
    ],
)
def test_shards_without_the_start_token(
    store, build_task, create_spec, tokenizer, settings, header, expected
):
    spec = create_spec(**{"add_bos_token": True, "bos_token": "<s>"} | tokenizer)
    assert is_reused(store, spec, build_task("belebele", **settings), header=header) == expected


def test_a_recomputed_cell_keeps_its_key_and_a_new_limit_changes_it(store, build_task):
    resolver = KeyResolver(store, API)
    key = resolver.resolve_key(BASE_KEY, build_task("mgsm"))
    assert not is_reused(store, API, build_task("mgsm"), details="|truncated_replies:1")
    assert resolver.resolve_key(BASE_KEY, build_task("mgsm")) == key
    assert resolver.resolve_key(BASE_KEY, build_task("mgsm", max_tokens=8000)) != key
