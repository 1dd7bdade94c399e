"""Target tokens for languages with a region."""

import json

import pytest

from lingauge.engines.base import ModelSpec
from lingauge.engines.target_tokens import get_unsupported_reason, resolve_language_tokens
from lingauge.fetching.fetcher import Checkpoint
from lingauge.languages import resolve_language


def build_spec(directory, tokens):
    (directory / "config.json").write_text("{}")
    (directory / "added_tokens.json").write_text(json.dumps({f"<{token}>": 0 for token in tokens}))
    checkpoint = Checkpoint(str(directory), local=True, fingerprint=None)
    return ModelSpec("seq2seq", checkpoint, target_token="<{code}>")


@pytest.mark.parametrize(
    ("target", "expected"),
    [("ar_AR", "ar_AR"), ("pt-BR", "pt_XX"), ("de", "de_DE"), ("zh-Hans-TW", "zh_CN"), ("zh-US", "zh_TW")],
)
def test_mbart_style_tokens_match_by_language_and_script(tmp_path, target, expected):
    spec = build_spec(tmp_path, ["ar_AR", "pt_XX", "de_DE", "zh_CN", "zh_TW"])
    assert resolve_language_tokens(spec, "eng_Latn", resolve_language(target).code).prefix == f"<{expected}> "


def test_a_region_with_another_script_does_not_get_the_default_scripts_token(tmp_path):
    spec = build_spec(tmp_path, ["pa", "pa_IN", "sr"])
    assert "pan_Arab" in get_unsupported_reason(spec, "eng_Latn", resolve_language("pa-PK").code)
    assert "srp_Latn_ME" in get_unsupported_reason(spec, "eng_Latn", resolve_language("sr-ME").code)
    assert resolve_language_tokens(spec, "eng_Latn", "srp_Cyrl_ME").prefix == "<sr> "
