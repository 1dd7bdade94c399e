import hashlib

import pytest
from lexical_libraries import compute_statistics

from lingauge.metrics.registry import METRICS
from lingauge.metrics.resources import IDENTIFIER_MODEL
from lingauge.metrics.signatures import build_signature

ENGLISH = "The children are playing in the garden behind the old house."
GERMAN = "Die Kinder spielen im Garten hinter dem alten Haus."
AFRIKAANS = "Die kinders speel nie meer in die tuin agter die ou huis nie."


def get_flags(results):
    return {
        name: None if m.statistics is None else m.statistics[:, 0].tolist() for name, m in results.items()
    }


def test_every_share_counts_every_segment():
    outputs = [GERMAN, f" {ENGLISH.upper()}", " \n", "", "", ENGLISH + " Bitte."]
    status = ["ok", "ok", "truncated", "too_long", "filtered", "ok"]
    actual = compute_statistics(
        ["diagnostics"], outputs, [GERMAN] * 5 + [ENGLISH], "deu_Latn", [ENGLISH] * 6, status
    )
    assert get_flags(actual) == {
        "empty": [0, 0, 1, 1, 1, 0],
        "truncated": [0, 0, 1, 0, 0, 0],
        "too_long": [0, 0, 0, 1, 0, 0],
        "filtered": [0, 0, 0, 0, 1, 0],
        "copy": [0, 1, 0, 0, 0, 0],
        "off_target": [0, 1, 0, 0, 0, 1],
        "off_target_reference": [0, 0, 0, 0, 0, 1],
    }
    assert all(METRICS[name].kind == "diagnostic" for name in actual)


def test_a_diagnostic_without_its_input_is_null_with_a_reason():
    actual = compute_statistics(["diagnostics"], [GERMAN], [GERMAN], "deu_Latn")
    unknown = {name for name, measure in actual.items() if measure.statistics is None and measure.reason}
    assert unknown == {"truncated", "too_long", "filtered", "copy"}


def test_empty_text_is_neither_off_target_nor_a_copy():
    actual = get_flags(
        compute_statistics(["diagnostics"], ["", AFRIKAANS], [AFRIKAANS] * 2, "afr_Latn", ["", ENGLISH])
    )
    assert (actual["off_target"], actual["copy"]) == ([0, 0], [0, 0])


@pytest.mark.parametrize("language", ["fon_Latn", "ars_Arab", "bar_Latn", "deu_Latf"])
def test_an_unsupported_language_is_null(language):
    actual = compute_statistics(["diagnostics"], ["a"], ["a"], language)
    for name in ("off_target", "off_target_reference"):
        assert actual[name].statistics is None
        assert f"no model of {language}" in actual[name].reason


def test_off_target_is_null_when_the_majority_of_references_is_flagged():
    actual = compute_statistics(["diagnostics"], [GERMAN] * 3, [GERMAN, ENGLISH, ENGLISH], "deu_Latn")
    assert get_flags(actual)["off_target"] is None
    assert "67%" in actual["off_target"].reason
    assert get_flags(actual)["off_target_reference"] == [0, 1, 1]


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("zho_Hant", "label:zho_Hant"),
        ("por_Latn_BR", "label:por_Latn"),
        ("spa_Latn_ref2", "label:spa_Latn"),
        ("epo_Latn", "py3langid:eo"),
        ("uzn_Cyrl", "py3langid:uz"),
    ],
)
def test_details_name_the_model_and_its_label(language, expected):
    assert compute_statistics(["off_target"], ["1"], ["1"], language)["off_target"].details == expected


def test_the_signature_contains_the_checksum_of_the_identifier_model():
    checksum = hashlib.sha256(IDENTIFIER_MODEL.read_bytes()).hexdigest()
    assert f"|identifier:{checksum[:12]}|" in build_signature("diagnostics")
