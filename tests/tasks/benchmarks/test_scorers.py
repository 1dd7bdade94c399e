import math
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lingauge.tasks.benchmarks.scorers import compute_mc2, find_final_number


def test_four_numbers_that_lm_eval_misparses():
    cases = [("1.8", 18), ("-18", 18), ("১৮", 18), ("70 000", 70000)]
    assert [find_final_number(f"Answer: {text}", "en") == gold for text, gold in cases] == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("text", "code", "expected"),
    [
        ("9 * 2 = $18.00.", "en", 18),
        ("18,00 €", "de", 18),
        ("2.125", "de", 2125),
        ("2.125", "en", "2.125"),
        ("2,125", "de", 2125),
        ("0,125", "fr", "0.125"),
        ("1.234,5", "es", "1234.5"),
        ("1,234.500", "de", "1234.5"),
        ("1.450.000", "sw", 1450000),
        ("1,14,200", "te", 114200),
        ("276\u202f000 $", "fr", 276000),
        (r"\boxed{70{,}000}", "en", 70000),
        (r"$70\,000$", "en", 70000),
        ("in 2020 100 came", "en", 100),
        ("2,4,6", "en", 6),
        ("20-18", "en", 18),
        ("- 18 eggs", "en", 18),
        ("-$18", "en", -18),
        ("答案是−18。", "zh", -18),
        ("１８ドル", "ja", 18),
        ("๑๘ บาท", "th", 18),
        ("11万4200美元", "zh", 114200),
        ("27万6千ドル", "ja", 276000),
        ("2千5百", "ja", 2500),
        ("1.5万", "zh", 15000),
        ("18 m²", "en", 18),
        ("$.5", "en", "0.5"),
        ("Done.5", "en", 5),
        ("1/2", "en", "0.5"),
    ],
)
def test_number_formats_are_parsed(text, code, expected):
    assert find_final_number(text, code) == Fraction(expected)


@pytest.mark.parametrize(
    ("text", "code", "expected"),
    [
        ("答えは２，１２５個です。", "ja", 2125),
        ("合計は２６．００ドルです。", "ja", 26),
        ("－１８", "ja", -18),
        ("每盒是5，10盒", "zh", 10),
        ("16-3=13，13-4=9", "zh", 9),
        (r"He swims $\boxed{540}$ meters over the 3 days.", "en", 540),
        (r"\boxed{5}, no: \boxed{\text{\$}1{,}200 \text{ in 3 days}}. The answer is 7", "en", 1200),
        (r"\boxed{9 \times 2 = 18} in 3 days", "en", 18),
        (r"\boxed{\frac{1}{2}}", "en", "0.5"),
        (r"Fill in \boxed{x}: 18", "en", 18),
        ("<answer>540</answer> in 3 days", "en", 540),
        ("#### 540\nThat is for 3 days.", "en", 540),
        ("The answer is 540 meters over the 3 days.", "en", 540),
        ("The answer is $18. Check: 18 / 2 = 9.", "en", 18),
        ("The answer is 5. No, the final answer is: **6** for 3 days.", "en", 6),
        ("**Answer:** He swims **540 meters** in 3 days.", "en", 540),
        ("Answer: 9 * 2 = 18. That is for 1 day.", "en", 18),
        ("Die Antwort lautet 2.125 Liter in 3 Tagen.", "de", 2125),
        ("La respuesta es 540 metros en 3 días.", "es", 540),
        ("Réponse finale : 540 mètres en 3 jours.", "fr", 540),
        ("Ответ — 540 метров за 3 дня.", "ru", 540),
        ("Jibu ni 540 kwa siku 3.", "sw", 540),
        ("答案是540米，共3天。", "zh", 540),
        ("答え：５４０メートル（３日間）", "ja", 540),
        ("คำตอบคือ 540 เมตรใน 3 วัน", "th", 540),
        ("উত্তর হল ৫৪০ মিটার, ৩ দিনে।", "bn", 540),
        ("సమాధానం: 540 మీటర్లు, 3 రోజుల్లో", "te", 540),
        ("సమాధానం 540. ఇది 3 రోజులకు.", "te", 540),
        # A marker can also introduce a worked solution.
        ("Answer: Janet has 16 eggs. She sells nine, so she makes $18.", "en", 18),
        ("Answer: 16 - 3 = 13 eggs. 13 - 4 = 9 eggs.", "en", 9),
        ("Answer: 16 eggs are laid on every day. 16 - 7 = 9.", "en", 9),
        ("Answer: 16 eggs are laid daily. She uses 7. She makes 18 dollars.", "en", 18),
        ("Antwort: 16 Eier minus 7 sind 9 Eier, also 18 Dollar.", "de", 18),
        ("答え：16個の卵が毎日産まれます。7個使います。18ドルです。", "ja", 18),
        ("Answer: 18 dollars. She sells 9 eggs for 2 each.", "en", 18),
        ("Answer:\n1. Count the eggs.\n2. Sell them for $18.", "en", 18),
        ("#### 1. Eggs\nShe makes $18.", "en", 18),
    ],
)
def test_marked_and_full_width_answers(text, code, expected):
    assert find_final_number(text, code) == Fraction(expected)


@pytest.mark.parametrize("text", ["", "none", "1/0", "9" * 5000], ids=len)
def test_text_without_a_valid_number_returns_none(text):
    assert find_final_number(text, "en") is None


@given(st.text("0123456789১.,-/ 万千{}\\$x"))
def test_any_response_is_parsed_without_error(text):
    assert find_final_number(f"{text} so 7", "de") == 7
    assert isinstance(find_final_number(text, "de"), Fraction | None)


@pytest.mark.parametrize("shift", [0, -800])
def test_mc2_is_invariant_to_a_shift(shift):
    assert compute_mc2([math.log(p) + shift for p in (0.5, 0.3, 0.2)], [1, 0, 1]) == pytest.approx(0.7)
