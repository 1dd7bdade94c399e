import unicodedata

import pytest

from lingauge import score
from lingauge.io.text import read_lines
from lingauge.metrics.normalization import (
    add_normalization_field,
    normalize_segments,
    remove_normalization_field,
)
from lingauge.metrics.signatures import build_signature

INVISIBLE = "\u200b\ufeff\u00ad\u2060\u200e\u200f\u061c\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
# "Myanmar", in each encoding.
ZAWGYI = "\u103b\u1019\u1014\u1039\u1019\u102c"
UNICODE = "\u1019\u103c\u1014\u103a\u1019\u102c"


@pytest.mark.parametrize("character", INVISIBLE)
def test_invisible_characters_are_removed_before_composition(character):
    assert normalize_segments([f"{character}cafe{character}\u0301"], "fra_Latn") == ["caf\u00e9"]


def test_joiners_and_compatibility_characters_are_preserved():
    segments = ["می\u200cروم", "ශ්\u200dරී", "x² ﬁ １"]
    assert normalize_segments(segments, "pes_Arab") == segments


def test_zawgyi_is_converted_in_burmese_only():
    assert normalize_segments([ZAWGYI, UNICODE], "mya_Mymr") == [UNICODE, UNICODE]
    assert normalize_segments([ZAWGYI], "shn_Mymr") == [ZAWGYI]
    assert score([UNICODE], [ZAWGYI], "Burmese", metrics="chrf++")[0].score == 100


@pytest.mark.parametrize("metric", ["bleu", "chrf++", "rouge_l", "meteor", "diagnostics"])
def test_signatures_name_the_normalization_once(metric):
    normalized = add_normalization_field(build_signature(metric))
    assert [field for field in normalized.split("|") if field.startswith("norm:")] == ["norm:nfc+visible"]
    assert remove_normalization_field(normalized) == build_signature(metric)


@pytest.mark.external
def test_every_public_reference_scores_100_in_every_unicode_form(public_data):
    from lingauge.languages import get_source_codes

    files = {path: path.stem for path in public_data.glob("flores200/*/devtest/*.devtest")}
    for language, code in get_source_codes("ntrex").items():
        files |= dict.fromkeys(public_data.glob(f"ntrex/**/newstest2019-*.{code}.txt"), language)
    assert len(files) >= 131 + 127
    without_invisible = str.maketrans("", "", INVISIBLE)
    for path, language in files.items():
        references = read_lines(path)
        systems = {
            "NFC": [unicodedata.normalize("NFC", line.translate(without_invisible)) for line in references],
            "NFD": [unicodedata.normalize("NFD", line).replace(" ", " \u200b") for line in references],
        }
        assert {row.score for row in score(systems, references, language)} == {100}, path


@pytest.mark.external
@pytest.mark.filterwarnings("ignore:.*different Unicode forms")
@pytest.mark.parametrize(
    ("pattern", "language", "expected"),
    [("ntrex/**/*ref.yor.txt", "yor", 44.31), ("flores200/*/devtest/khm_Khmr.devtest", "khm", 87.14)],
)
def test_raw_scoring_gives_sacrebleus_lower_figure(public_data, pattern, language, expected):
    references = read_lines(next(public_data.glob(pattern)))
    if language == "yor":
        hypotheses = [unicodedata.normalize("NFC", line) for line in references]
    else:
        hypotheses = [line.replace("\u200b", "") for line in references]
    [row] = score(hypotheses, references, language, metrics="bleu", normalize=False)
    assert row.score == pytest.approx(expected, abs=0.005)
