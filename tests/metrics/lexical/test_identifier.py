"""The language identifier. The sentences here are model-written; the `external` tests read public corpora."""

import json
import runpy
import unicodedata
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import py3langid
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lexical_libraries import compute_statistics

from lingauge.io.text import read_lines
from lingauge.languages import resolve_language
from lingauge.metrics.lexical.character_model import UNITS_PER_NAT, CharacterModel
from lingauge.metrics.lexical.identifier import find_identifier
from lingauge.metrics.lexical.letters import extract_letters
from lingauge.metrics.resources import IDENTIFIER_MODEL

SENTENCES = {
    "bho_Deva": "हमनी के काल्ह बजार जाए के बा, बाकिर ऊ लोग अबहीं ले घरे ना आइल बाड़ें।",
    "hin_Deva": "हमें कल बाज़ार जाना है, लेकिन वे लोग अभी तक घर नहीं आए हैं।",
    "ssw_Latn": "Bantfwana badlala ngaphandle ngobe bafuna kutsi batfole tintfo letinyenti.",
    "zul_Latn": "Izingane zidlala ngaphandle ngoba zifuna ukuthi zithole izinto eziningi.",
    "zho_Hans": "这个问题很难，我们还没有找到解决的办法。",
    "zho_Hant": "這個問題很難，我們還沒有找到解決的辦法。",
    "jpn_Jpan": "この問題は難しくて、まだ解決策が見つかっていません。",
    "kor_Hang": "아이들이 오래된 집 뒤의 정원에서 놀고 있습니다.",
    "srp_Cyrl": "Деца се играју у башти иза старе куће.",
    "srp_Latn": "Deca se igraju u bašti iza stare kuće.",
    "ell_Grek": "Τα παιδιά παίζουν στον κήπο πίσω από το παλιό σπίτι.",
    "eng_Latn": "The children are playing in the garden behind the old house.",
    "deu_Latn": "Die Kinder spielen im Garten hinter dem alten Haus.",
    "vie_Latn": "Bọn trẻ đang chơi trong khu vườn phía sau ngôi nhà cũ.",
}
CONFUSIONS = [("bho_Deva", "hin_Deva"), ("ssw_Latn", "zul_Latn"), ("zho_Hans", "zho_Hant")]


def detect_off_target(language, segments):
    return find_identifier(language).detect_off_target(segments).tolist()


@pytest.fixture(scope="module")
def trainer():
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[3] / "scripts/train_identifier.py")))


@pytest.fixture(scope="module")
def corpora(trainer, public_data):
    """Return (training lines, held-out lines) by (corpus, language)."""
    return {(corpus, language): splits for corpus, language, *splits in trainer.read_corpora(public_data)}


@pytest.mark.parametrize("target", SENTENCES)
def test_every_other_language_and_script_is_off_target(target):
    assert detect_off_target(target, list(SENTENCES.values())) == [code != target for code in SENTENCES]


def test_py3langid_identifies_a_language_without_training_text():
    esperanto = "La infanoj ludas en la ĝardeno malantaŭ la malnova domo."
    assert detect_off_target("epo_Latn", [esperanto, *SENTENCES.values()]) == [False] + [True] * len(
        SENTENCES
    )


@pytest.mark.parametrize("target", ["deu_Latn", "hin_Deva", "ell_Grek", "zho_Hans", "epo_Latn"])
def test_segments_without_translatable_letters_are_not_off_target(target):
    segments = ["", " \n", "12:30 – 4,5 %", "🤣🤣", "\u200b", "\ud800", "@user33 #ThrowbackThursday"]
    segments += ["https://example.org/the-children-are-playing", "someone@example.org", '<div class="the">']
    assert not any(detect_off_target(target, segments))
    assert detect_off_target(target, []) == []


@pytest.mark.parametrize(
    ("target", "segment", "expected"),
    [
        ("zho_Hans", "我在 Microsoft Teams 上开会。", False),
        ("hin_Deva", "मैंने कल नया Samsung Galaxy फ़ोन खरीदा है।", False),
        ("deu_Latn", "Die Hauptstadt heißt auf Russisch Москва.", False),
        ("zho_Hans", "I cannot translate this, but the word 你好 is a greeting.", True),
        ("deu_Latn", "Das 这个问题很难，我们还没有找到解决的办法。", True),
    ],
)
def test_the_dominant_script_decides_in_mixed_text(target, segment, expected):
    assert detect_off_target(target, [segment]) == [expected]


def test_a_sentence_that_close_varieties_share_is_on_target_for_each():
    for target in ("bos_Latn", "hrv_Latn", "srp_Latn"):
        assert detect_off_target(target, ["Danas je bio dobar dan za sve nas."]) == [False]
    for target in ("ind_Latn", "zsm_Latn"):
        assert detect_off_target(target, ["Mereka sedang makan di rumah saya."]) == [False]


@pytest.mark.parametrize("language", ["vie_Latn", "kor_Hang", "ell_Grek"])
def test_letters_ignore_case_unicode_form_and_invisible_characters(language):
    sentence = SENTENCES[language]
    variants = [sentence, unicodedata.normalize("NFD", sentence), "\u200b".join(sentence), sentence.title()]
    symbols = [extract_letters([variant], language[4:]).symbols.tolist() for variant in variants]
    assert symbols == [list(map(ord, sentence.lower().replace(".", " ")))] * len(variants)


@given(st.lists(st.text() | st.sampled_from([*SENTENCES.values(), "die " * 1024])))
def test_a_flag_does_not_depend_on_the_other_segments(segments):
    expected = [detect_off_target("deu_Latn", [segment])[0] for segment in segments]
    assert detect_off_target("deu_Latn", segments) == expected


def compute_log_likelihood(trainer, training_text, text):
    """Return the absolute-discounting log-likelihood of `text`, relative to unknown symbols, by recursion."""
    counts = Counter(training_text + " ")
    for word in (f" {word} " for word in training_text.split()):
        counts.update(word[i : i + order] for order in (2, 3, 4) for i in range(len(word) - order + 1))

    def compute_probability(ngram):
        if len(ngram) == 1:
            return counts[ngram] / (len(training_text) + 1) + trainer.UNKNOWN_SYMBOL_PROBABILITY
        siblings = {key: count for key, count in counts.items() if key[:-1] == ngram[:-1]}
        discounted = {
            key: (count - trainer.DISCOUNT) / sum(siblings.values())
            for key, count in siblings.items()
            if count >= trainer.MIN_COUNTS[len(ngram) - 1]
        }
        return discounted.get(ngram, 0) + (1 - sum(discounted.values())) * compute_probability(ngram[1:])

    ngrams = [f" {word} "[:end][-4:] for word in text.split() for end in range(2, len(word) + 3)]
    return sum(np.log(compute_probability(ngram) / trainer.UNKNOWN_SYMBOL_PROBABILITY) for ngram in ngrams)


def test_scores_are_the_log_likelihoods_of_absolute_discounting(trainer):
    texts = {"deu_Latn": "der die das dieser diese dies die der", "eng_Latn": "the then there these this the"}
    arrays = trainer.build_script_arrays("Latn", {code: [text] for code, text in texts.items()})
    segments = ["diese", "the das", "xq"]
    scores = CharacterModel(**arrays).score_segments(extract_letters(segments, "Latn")) / UNITS_PER_NAT
    expected = [[compute_log_likelihood(trainer, text, line) for text in texts.values()] for line in segments]
    assert scores == pytest.approx(np.array(expected), abs=0.5)  # Each weight is rounded to 1/8 nat.


@pytest.mark.external
def test_training_reproduces_the_shipped_model(trainer, public_data):
    arrays = trainer.train_model(public_data)
    with np.load(IDENTIFIER_MODEL) as archive:
        np.testing.assert_equal(arrays, dict(archive))


@pytest.mark.external
@pytest.mark.parametrize(("target", "actual"), [*CONFUSIONS, *(pair[::-1] for pair in CONFUSIONS)])
def test_related_languages_are_distinguished_on_held_out_flores(corpora, target, actual):
    results = compute_statistics(
        ["diagnostics"], corpora["flores", actual][1], corpora["flores", target][1], target
    )
    assert results["off_target"].statistics.mean() >= 0.9
    assert results["off_target_reference"].statistics.mean() <= 0.03


@pytest.mark.external
def test_nearly_every_flores_language_has_a_value_on_held_out_lines(corpora):
    rates = {
        language: compute_statistics(["off_target"], lines, lines, language)["off_target"].statistics
        for (corpus, language), (_, lines) in corpora.items()
        if corpus == "flores"
    }
    assert {language for language in rates if rates[language] is None} == {"acm_Arab", "ars_Arab", "yue_Hant"}
    assert sum(flags is not None and flags.mean() <= 0.05 for flags in rates.values()) >= 125


@pytest.mark.external
def test_the_out_of_domain_false_positive_rate_does_not_exceed_py3langid(public_data):
    paths = sorted((public_data / "wmt24pp").glob("en-*.jsonl"))
    assert len(paths) == 10
    for path in paths:
        language = resolve_language(path.stem[3:])
        segments = [row["target"] for row in map(json.loads, read_lines(path)) if not row["is_bad_source"]]
        labels = (language.iso, path.stem[3:].partition("_")[0].replace("fil", "tl"))
        baseline = np.mean([py3langid.classify(segment)[0] not in labels for segment in segments])
        limit = 0.1 if language.code == "arz_Arab" else baseline  # py3langid calls it Standard Arabic.
        assert np.mean(detect_off_target(language.code, segments)) <= limit, language.code
