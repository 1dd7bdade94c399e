import os
import subprocess
import sys
import unicodedata
import zipfile
from pathlib import Path

import pytest
import Stemmer
from hypothesis import given
from hypothesis import strategies as st
from lexical_libraries import assert_word_metrics, compute_score, compute_statistics

from lingauge.errors import InputError
from lingauge.languages import resolve_language
from lingauge.metrics.lexical import meteor
from lingauge.metrics.lexical.rouge import compute_rouge_l
from lingauge.metrics.words import split_words

PIECES = [
    "walk ",
    "walks ",
    "Walking ",
    "home ",
    "homes, ",
    "the ",
    "é",
    "e\u0301",
    "今天",
    "😀",
    "\n",
    "\u202f",
    "-",
]
segments = st.lists(st.sampled_from(PIECES), max_size=16).map("".join) | st.text(max_size=10)
pairs = st.lists(st.tuples(segments, segments), min_size=1, max_size=6)


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("Don't stop, STRASSE Straße 3.14!", "eng_Latn", ["don't", "stop", "strasse", "strasse", "3.14"]),
        ("मौसम आज अच्छा है।", "hin_Deva", ["मौसम", "आज", "अच्छा", "है"]),
        ("我喜欢音乐。", "zho_Hans", ["我", "喜欢", "音乐"]),
        ("ฉันรักเธอ", "tha_Thai", ["ฉัน", "รัก", "เธอ"]),
        ("😀 a 𝒳y b", "eng_Latn", ["a", "𝒳y", "b"]),
        ("Bonjour\u202f!", "fra_Latn", ["bonjour"]),
        ("İstanbul IŞIK", "tur_Latn", ["istanbul", "ışık"]),
        ("a\ud800b", "eng_Latn", ["a", "b"]),
        (" … _ ", "eng_Latn", []),
    ],
)
def test_words(text, language, expected):
    assert split_words(text, language) == expected


@pytest.mark.parametrize(("language", "stemmer"), [("eng_Latn", "english"), ("swh_Latn", None)])
@given(pairs=pairs)
def test_scores_equal_rouge_scores_and_nltks_on_the_same_words(language, stemmer, pairs):
    assert_word_metrics(*zip(*pairs, strict=True), language, stemmer)


@given(hypothesis=segments, reference=segments)
def test_rouge_l_of_one_pair_is_the_scorers(hypothesis, reference):
    assert compute_rouge_l(hypothesis, reference, "eng_Latn") == compute_score(
        "rouge_l", [hypothesis], [reference]
    )


def test_worked_examples():
    assert compute_score("rouge_l", ["это мой дом"], ["это мой дом"], "rus_Cyrl") == 1
    assert compute_score("rouge_l", ["más"], ["mís"], "spa_Latn") == 0
    assert compute_score("meteor", ["she walks home"], ["she often walk home"]) == pytest.approx(
        0.6553, abs=5e-5
    )
    assert compute_score("meteor", ["a b c d"], ["a b c d"]) == pytest.approx(0.9922, abs=5e-5)


def test_canonically_equivalent_text_is_equal():
    text = "Tiếng Việt 한국어 ᾷ"
    decomposed = unicodedata.normalize("NFD", text)
    assert compute_score("rouge_l", [decomposed], [text], "vie_Latn") == 1
    assert compute_score("meteor", [decomposed], [text], "vie_Latn") == 1 - 0.5 / 4**3


def test_stemmers_are_snowballs_for_known_languages():
    assert set(meteor.STEMMERS.values()) <= set(Stemmer.algorithms())
    assert [resolve_language(code).code for code in meteor.STEMMERS] == list(meteor.STEMMERS)
    assert (
        compute_statistics(["meteor"], ["a"], ["a"], "por_Latn_BR")["meteor"].details
        == "tok:icu|stem:portuguese"
    )
    assert compute_statistics(["meteor"], ["a"], ["a"], "arb_Latn")["meteor"].details == "tok:icu|stem:none"


def test_the_alignment_kernel_indexes_within_bounds(monkeypatch):
    monkeypatch.setattr(meteor, "align_equal_tokens", meteor.align_equal_tokens.__wrapped__)
    assert_word_metrics(["a a walks", "", "a new"], ["walk a a a", "a", ""], "eng_Latn", "english")


def test_rouge_l_alone_loads_no_compiler():
    code = "import sys, lingauge.metrics.lexical.rouge; print({'numba', 'llvmlite'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@given(pairs=pairs)
def test_rouge_l_ascii_is_rouge_scores_default(pairs):
    from rouge_score.rouge_scorer import RougeScorer

    pairs = [*pairs, ("más", "mís"), ("дом", "дом")]
    actual = compute_statistics(["rouge_l_ascii"], *zip(*pairs, strict=True))["rouge_l_ascii"].statistics[
        :, 0
    ]
    scorer = RougeScorer(["rougeL"])
    assert actual == pytest.approx([scorer.score(r, h)["rougeL"].fmeasure for h, r in pairs])


@pytest.fixture
def tiny_wordnet(tmp_path):
    """One synset, in WordNet's file format."""
    directory = tmp_path / "wordnet"
    directory.mkdir()
    files = {
        name: ""
        for part_of_speech in ("noun", "verb", "adj", "adv")
        for name in (f"index.{part_of_speech}", f"data.{part_of_speech}")
    }
    files |= {f"{part_of_speech}.exc": "" for part_of_speech in ("noun", "verb", "adj", "adv")}
    files |= {
        "index.noun": "auto n 1 0 1 0 00000000\ncar n 1 0 1 0 00000000\n",
        "data.noun": "00000000 00 n 02 car 0 auto 0 000 | a vehicle\n",
    }
    with zipfile.ZipFile(tmp_path / "wordnet.zip", "w") as archive:
        for name, text in files.items():
            (directory / name).write_text(text)
            archive.writestr(f"wordnet/{name}", text)
    return directory


@pytest.mark.parametrize("suffix", ["", ".zip"])
def test_meteor_nltk_matches_stems_and_synonyms(tiny_wordnet, suffix):
    wordnet = str(tiny_wordnet.with_suffix(suffix))
    actual = compute_score("meteor_nltk", ["The auto stops here"], ["the car stopped here"], wordnet=wordnet)
    assert actual == pytest.approx(1 - 0.5 / 4**3)


def test_a_file_that_is_not_wordnet_is_named(tmp_path):
    (tmp_path / "other.zip").write_text("no archive")
    with pytest.raises(InputError, match=r"other\.zip as WordNet"):
        compute_statistics(["meteor_nltk"], ["a"], ["a"], wordnet=str(tmp_path / "other.zip"))


@pytest.mark.external
def test_meteor_nltk_finds_synonyms_in_the_real_wordnet():
    wordnet = os.environ.get("LINGAUGE_TEST_WORDNET")
    if not wordnet or not Path(wordnet).exists():
        pytest.skip("needs WordNet: set LINGAUGE_TEST_WORDNET to a directory like /usr/share/wordnet")
    actual = compute_statistics(
        ["meteor_nltk"], ["a big car", "non matching"], ["a big auto", "a cat"], wordnet=wordnet
    )
    assert actual["meteor_nltk"].statistics[:, 0] == pytest.approx([1 - 0.5 / 3**3, 0])
