"""Each expected value is the paper's formula, with the n-grams counted in the comment beside it."""

from math import exp, sqrt

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu import BLEU

from lingauge.tasks.tablesets.bleu import compute_cell_bleu, compute_table_bleu, tokenize_text
from lingauge.tasks.tablesets.table import Table


def average_four_orders(p1, p2, p3, p4):
    return (p1 + sqrt(p1 * p2) + (p1 * p2 * p3) ** (1 / 3) + (p1 * p2 * p3 * p4) ** (1 / 4)) / 4


@pytest.mark.parametrize(
    ("back_translation", "original", "expected"),
    [
        ("a b x", "a b c", 2 / 3),  # length 3: BLEU-1 alone
        ("c b a", "a b c", 1),  # so word order is ignored
        ("a b c x", "a b c d", (3 / 4 + sqrt(3 / 4 * 2 / 3)) / 2),  # length 4: bigrams ab, bc of three
        ("d c b a", "a b c d", (1 + 0) / 2),
        ("a b c x e f g", "a b c d e f g", (6 / 7 + sqrt(6 / 7 * 4 / 6)) / 2),  # length 7: ab bc ef fg of six
        # Length 8: ab bc ef fg gh of seven; abc efg fgh of six; efgh of five.
        ("a b c x e f g h", "a b c d e f g h", average_four_orders(7 / 8, 5 / 7, 3 / 6, 1 / 5)),
        ("a b", "a b c", exp(1 - 3 / 2)),  # the brevity penalty
        ("a b c d e f g h", "a b c", 3 / 8),  # the original's length chooses the orders
        ("a a a", "a b c", 1 / 3),  # clipped
        ("", "a", 0),
        ("TOTAL", "Total", 1),
        ("总计", "合计", 1 / 2),
        ("期末金额", "期末余额", (3 / 4 + sqrt(3 / 4 * 1 / 3)) / 2),  # 期末 of three bigrams
        # Eight characters: 固定 定资 资产 产处 损益 of seven;
        # 固定资 定资产 资产处 of six; 固定资产 定资产处 of five.
        ("固定资产处理损益", "固定资产处置损益", average_four_orders(7 / 8, 5 / 7, 3 / 6, 2 / 5)),
    ],
)
def test_adaptive_bleu(back_translation, original, expected):
    assert compute_cell_bleu(back_translation, original) == pytest.approx(100 * expected)


@given(*[st.lists(st.sampled_from("abc"), min_size=1, max_size=12).map(" ".join)] * 2)
def test_each_order_matches_sacrebleu(back_translation, original):
    orders = {1: 1, 2: 1, 3: 1, 4: 2, 5: 2, 6: 2, 7: 2}.get(len(original.split()), 4)
    scores = [
        BLEU(max_ngram_order=n, smooth_method="none", tokenize="none")
        .corpus_score([back_translation], [[original]])
        .score
        for n in range(1, orders + 1)
    ]
    assert compute_cell_bleu(back_translation, original) == pytest.approx(sum(scores) / orders, abs=1e-6)


def test_tokenization_preserves_words_and_splits_unspaced_scripts():
    assert tokenize_text("2020年GDP (%)") == ["2020", "年", "gdp", "(", "%", ")"]
    assert tokenize_text("कुल राशि") == ["कुल", "राशि"]


def test_table_bleu_averages_text_cells_and_counts_a_merged_cell_once():
    table = Table([["wide", "wide", "same"], ["12", "", "same"]], merged={"B1": "A1"})
    assert compute_table_bleu(table, {"wide": 10, "same": 100}) == pytest.approx(70)
