import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from lexical_libraries import assert_sacrebleu_statistics, compute_score, compute_statistics
from neural_checkpoints import TEXT, train_pieces
from sacrebleu import BLEU, CHRF
from sacrebleu.tokenizers import tokenizer_spm

from lingauge.errors import InputError
from lingauge.metrics.lexical import ngrams

PIECES = [
    *"ab15.,.,-'(&;今天ก😀𠀀é—",
    *" \t\n\r\x0b\x0c\x1c\x85\xa0\u2003\u2028\u202f\u3000\u200b\ufeff\0\ue000\u0301",
    *("<skipped>", "<ski", "pped>", "-\n", "&amp;", "&quot;", "&lt;", "amp;", " a ", " a b "),
]
segments = st.one_of(st.lists(st.sampled_from(PIECES), max_size=14).map("".join), st.text(max_size=12))
pairs = st.lists(st.tuples(segments, segments) | segments.map(lambda s: (s, s[::-1] + s)), min_size=1)


@pytest.mark.parametrize(
    ("language", "tokenizer"), [("deu_Latn", "13a"), ("zho_Hans", "zh"), ("tha_Thai", "char")]
)
@settings(max_examples=100)
@given(pairs=pairs)
@example(pairs=[("", ""), (" ", "a"), ("a", "")])
@example(pairs=[("a-\nb", "ab"), ("a-<skipped>\nb", "ab"), ("a-\n", "a-"), ("<ski-\npped>", "< skipped >")])
@example(pairs=[(".5 今 .5", "5."), ("1,", " ,1"), ("1..", "."), ("今.", "a.")])
def test_statistics_equal_sacrebleus(language, tokenizer, pairs):
    assert_sacrebleu_statistics(*map(list, zip(*pairs, strict=True)), language, tokenizer)


@pytest.mark.parametrize(("language", "tokenizer"), [("deu_Latn", "13a"), ("zho_Hans", "zh")])
def test_words_are_split_at_the_same_characters_as_in_sacrebleu(language, tokenizer):
    characters = map(chr, [*range(0x3100), *range(0xFE00, 0x10000)])
    text = [f"{character}a 1{character}b c{character}" for character in characters]
    assert_sacrebleu_statistics(text, ["a b c"] * len(text), language, tokenizer)


@pytest.mark.parametrize(
    ("metric", "hypotheses", "references", "expected"),
    [
        ("bleu", ["a b c d", "w x y z"], ["a b c d", "e f g h"], 50),
        ("chrf++", ["a b c d", "w x y z"], ["a b c d", "e f g h"], 50),
        ("chrf++", ["a b c d", ""], ["a b c d", "e f g h"], 55.556),
        ("chrf++", ["ab cd"], ["abcd"], 80),
        ("chrf", ["ab cd"], ["abcd"], 100),
        ("chrf++", ["a b"], ["a b c d"], 47.17),
    ],
)
def test_worked_examples(metric, hypotheses, references, expected):
    assert compute_score(metric, hypotheses, references) == pytest.approx(expected, abs=5e-4)


@pytest.mark.parametrize(
    ("tokenizer", "languages"),
    [
        ("zh", "zho_Hans zho_Hant yue_Hant"),
        ("char", "jpn_Jpan tha_Thai lao_Laoo khm_Khmr mya_Mymr shn_Mymr bod_Tibt dzo_Tibt"),
        ("13a", "kor_Hang hin_Deva por_Latn_BR"),
    ],
)
def test_the_script_chooses_the_tokenizer(tokenizer, languages):
    for language in languages.split():
        assert compute_statistics(["bleu"], ["a"], ["a"], language)["bleu"].details == f"tok:{tokenizer}"


def test_chinese_is_split_for_bleu_but_not_for_bleu_13a():
    text = ["今天天气很好"]
    assert compute_score("bleu", text, text, "zho_Hans") == 100
    assert compute_score("bleu_13a", text, text, "zho_Hans") == BLEU().corpus_score(text, [text]).score == 0


def test_sacrebleu_metrics_do_not_normalize_text():
    hypothesis, reference = ["cafe\u0301 Noir"], ["caf\xe9 noir"]
    assert (
        compute_score("chrf", hypothesis, reference)
        == CHRF().corpus_score(hypothesis, [reference]).score
        < 50
    )


def test_spbleu_equals_sacrebleus_with_the_same_model(tmp_path, monkeypatch):
    model = tmp_path / "models" / tokenizer_spm.SPM_MODELS["flores200"]["url"].rsplit("/")[-1]
    model.parent.mkdir()
    train_pieces(model)
    monkeypatch.setattr(tokenizer_spm, "SACREBLEU_DIR", str(tmp_path))
    references = [*TEXT, "ሰላም ዓለም\x85 😀 ", "a"]
    hypotheses = [*(text[3:] + " der" for text in TEXT), "ሰላም\x85ዓለም\u2028😀\x1c", ""]
    actual = compute_statistics(["spbleu"], hypotheses, references, sentencepiece=str(model))["spbleu"]
    expected = BLEU(tokenize="flores200")._extract_corpus_statistics(hypotheses, [references])
    assert actual.statistics.tolist() == expected


def test_spbleu_without_a_usable_model_raises_with_a_hint(tmp_path):
    with pytest.raises(InputError, match="LINGAUGE_SPBLEU_MODEL"):
        compute_statistics(["spbleu"], ["a"], ["a"])
    (tmp_path / "page.html").write_text("<html>")
    with pytest.raises(InputError, match=r"page\.html is not a SentencePiece model"):
        compute_statistics(["spbleu"], ["a"], ["a"], sentencepiece=str(tmp_path / "page.html"))


@pytest.mark.filterwarnings("ignore:overflow encountered in scalar multiply")
def test_the_kernel_indexes_within_bounds(monkeypatch):
    """Compiled code has no bounds checks; interpreted, it has numpy's."""
    monkeypatch.setattr(ngrams, "count_clipped_matches", ngrams.count_clipped_matches.__wrapped__)
    generator = np.random.default_rng(0)
    texts = [
        ["".join(generator.choice(list("ab c"), size)) for size in generator.permutation(40)] for _ in "hr"
    ]
    assert_sacrebleu_statistics(*texts, "eng_Latn", "13a")
    assert_sacrebleu_statistics(["a"], [""], "eng_Latn", "13a")
