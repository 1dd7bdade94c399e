"""Stored keys depend on these hashes, so each is tested against its formula."""

from dataclasses import dataclass
from hashlib import sha256

from lingauge.engines.base import ModelSpec, Sampling
from lingauge.storage.keys import derive_seed, hash_texts, hash_value


def test_a_value_is_keyed_by_its_sorted_compact_json():
    assert (
        hash_value({"b": [1.5, None], "a": "é"}) == sha256(rb'{"a":"\u00e9","b":[1.5,null]}').hexdigest()[:32]
    )


def test_texts_are_keyed_by_their_lengths_and_characters():
    assert hash_texts(["ab", "c"]) == sha256(b"[2, 1]a\0b\0c\0").hexdigest()[:32]


def test_a_seed_is_the_first_31_bits():
    assert derive_seed("cell", "7") == int.from_bytes(sha256(b'["cell","7"]').digest()[:4]) >> 1


def test_model_key_fields_have_the_released_names():
    settings = {
        "dtype": "float16",
        "quantization": "fp8",
        "thinking": True,
        "chat_template": "{{ messages }}",
        "context_length": 9,
        "trust_remote_code": True,
        "target_token": "<{code}>",
        "num_beams": 2,
        "base_url": "http://localhost/v1",
        "api_model": "model",
        "extra_body": {"seed": None},
    }
    assert (
        ModelSpec("vllm", gpus=2, batch_size=3, **settings).to_key_fields() == {"engine": "vllm"} | settings
    )
    assert ModelSpec("vllm").to_key_fields() == {"engine": "vllm"}


def test_a_new_dataclass_field_changes_no_key():
    @dataclass(frozen=True)
    class ExtendedSampling(Sampling):
        min_p: float = 0

    expected = {
        "temperature": 0.0,
        "top_p": 1.0,
        "top_k": 0,
        "max_tokens": 1024,
        "stop": [],
        "stop_loops": False,
    }
    assert hash_value(ExtendedSampling().to_key_fields()) == hash_value(expected)
