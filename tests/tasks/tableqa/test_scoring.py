import pytest
from hypothesis import given
from hypothesis import strategies as st

from lingauge.engines.cleaning import REASONING_TAGS
from lingauge.tasks.tableqa.scoring import ItemScore, score_response

CELLS = '[{"value": "Oslo", "locate": "B2"}, {"value": "Bergen", "locate": "B3"}]'
GOLDS = {"numerical": "[12.5, 3]", "cell": CELLS, "verification": "T", "open": "the second row"}


def score_answer(task, gold, content, language="eng_Latn"):
    return score_response(task, gold, f"So: <answer>{content}</answer>", language)


@pytest.mark.parametrize(
    ("gold", "prediction", "expected"),
    [
        ("[12.5, 3]", "[3, 12.50]", 1),
        ("[12.5, 3]", "12.5", 1 / 2),
        ("[12.5, 3]", "[3, 4, 4]", 1 / 3),
        ("[0.125]", "[12.5%]", 1),
        ("[0.07]", "7 %", 1),
        ("[0.011]", "1.1%", 1),  # 1.1 / 100 is not 0.011 in floating point
        ("[12.5]", "12.5%", 0),
        ("[18, 3]", "[১৮, ३]", 1),
        ("[12.5, 3]", "[\u200f١٢٫٥، ٣]", 1),
        ("[12.5, -3]", "【１２．５，−３】", 1),
        ("[1234]", "[1,234]", 0),
        ("[1000]", '["1E3"]', 1),
        ("[3]", "[-3]", 0),
        ("[9007199254740993]", "[9007199254740992]", 0),
    ],
)
def test_numerical_answers_score_jaccard_similarity(gold, prediction, expected):
    assert score_answer("numerical", gold, prediction) == ItemScore(expected, True, expected)


@pytest.mark.parametrize(
    ("prediction", "expected"),
    [
        ('[{"locate": "b3"}, {"locate": " B 2"}]', 1),
        ('[{"value": "Oslo", "locate": "B2"}, {"value": "Bergen", "locate": "C3"}]', 1 / 3),
        ("[{'value': \"Oslo's\", 'locate': 'B2'}]", 1 / 2),
        ('[{{"value": "a "quoted" word"，"locate": "B2"}}], [{{"locate": "B3"}}]', 1),
        ('```json\n[{"locate": "B2"},]\n```', 1 / 2),
        ('[{\\"locate\\": \\"B2\\"}]', 1 / 2),
        ('{"Locate": "B2"}', 1 / 2),
        ('[{"value": "Oslo", "locate": "A1"}]', 0),
    ],
)
def test_cell_answers_score_jaccard_similarity_of_addresses(prediction, expected):
    assert score_answer("cell", CELLS, prediction) == ItemScore(expected, True, expected)


def test_coordinates_may_be_lists():
    assert score_answer("cell", '[{"locate": [1, 2]}]', "[{'locate': '[1,2]'}]").score == 1
    assert score_answer("cell", '[{"locate": [1, 12]}]', '[{"locate": [11, 2]}]').score == 0


def test_verification_answers_score_exact_match():
    assert [score_answer("verification", "F", prediction).score for prediction in (" f\n", "T")] == [1, 0]


def test_open_answers_are_segmented_and_the_authors_variant_is_not():
    assert score_answer("open", "a b c d", "A b").score == pytest.approx(2 / 3)
    chinese = score_answer("open", "今天天气很好", "今天天气", "zho_Hans")
    assert 0.5 < chinese.score < 1
    assert chinese.authors == 0


@pytest.mark.parametrize(
    ("language", "gold"),
    [
        ("rus_Cyrl", "это мой дом"),
        ("tha_Thai", "บ้านของฉัน"),
        ("amh_Ethi", "ይህ ቤቴ ነው"),
        ("arb_Arab", "هذا بيتي"),
        ("hin_Deva", "यह मेरा घर है"),
        ("khm_Khmr", "ផ្ទះរបស់ខ្ញុំ"),
        ("mya_Mymr", "ကျွန်တော့်အိမ်"),
        ("jpn_Jpan", "私の家です"),
    ],
)
def test_the_gold_scores_one_in_every_script(language, gold):
    assert score_answer("open", gold, gold, language).score == 1
    assert score_answer("open", gold, gold + "!", language).score == 1


def test_a_gold_without_words_can_be_matched():
    assert [score_answer("open", "—", prediction).score for prediction in ("—", "?")] == [1, 0]


def test_the_score_uses_the_last_block_and_the_authors_variant_the_best():
    assert score_response("verification", "T", "<answer>T</answer><ANSWER>F</ANSWER>", "en") == ItemScore(
        0, True, 1
    )
    assert score_response("verification", "T", "Use <answer> tags: <answer>T</answer>", "en").score == 1


def test_an_answer_inside_reasoning_is_unparsed():
    for response in ("<think><answer>T</answer></think>Hm.", "<think><answer>T</answer>"):
        assert score_response("verification", "T", response, "en") == ItemScore(0, False, 1)
    assert not score_response("verification", "T", "<answer>T</answer>", "en", in_reasoning=True).parsed


@pytest.mark.parametrize(
    "template",
    [
        *(f"{opening}{{}}{closing}{{}}" for opening, closing in REASONING_TAGS),
        "analysis{}assistantfinal{}",
        "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>{}<|return|>",
        "<|START_THINKING|>{}<|END_THINKING|><|START_RESPONSE|>{}<|END_RESPONSE|>",
    ],
)
def test_only_the_answer_outside_reasoning_counts_in_every_format(template):
    reasoning = "Maybe <answer>T</answer>."
    assert not score_response("verification", "T", template.format(reasoning, "Unsure."), "en").parsed
    assert (
        score_response("verification", "F", template.format(reasoning, "<answer>F</answer>"), "en").score == 1
    )


@pytest.mark.parametrize(
    "response",
    [
        "analysisMaybe <answer>T</answer> or",
        "<think>Maybe <answer>T</answer></think>Maybe <answer>T</answer>",
    ],
    ids=["harmony without special tokens", "reasoning repeated as content"],
)
def test_an_answer_in_truncated_reasoning_is_unparsed(response):
    assert score_response("verification", "T", response, "en", finish="length") == ItemScore(0, False, 1)


@pytest.mark.parametrize(
    ("task", "content"),
    [
        *[
            ("numerical", text)
            for text in ("twelve", "[nan]", "[1e999999999]", "10²", "[3 kg]", "1" * 9**5 + "x")
        ],
        *[("cell", text) for text in ("B2", '[{"locate": "B2"', '[{"value": 1}]', "[1]", "null", "[" * 9**5)],
        ("verification", "T or F"),
        *[(task, " ") for task in GOLDS],
    ],
    ids=lambda value: value[:20],
)
def test_a_malformed_response_scores_zero_and_is_unparsed(task, content):
    assert score_answer(task, GOLDS[task], content) == ItemScore(0, False, 0)


PIECES = [
    "<answer>",
    "</answer>",
    "<think>",
    "</think>",
    "[",
    "]",
    '{"locate":',
    "}",
    "3",
    "%",
    ",",
    "\ud83d",
]


@given(st.sampled_from(list(GOLDS)), st.lists(st.sampled_from(PIECES) | st.text(max_size=3)))
def test_any_response_scores_between_zero_and_one(task, pieces):
    result = score_answer(task, GOLDS[task], "".join(pieces))
    assert 0 <= result.score <= 1
    assert result.parsed or result.score == 0


@pytest.mark.parametrize("task", GOLDS)
def test_an_invalid_gold_scores_zero_even_for_an_identical_response(task):
    gold = "" if task == "open" else "maybe"
    assert score_answer(task, gold, gold) == ItemScore(0, False, 0, invalid_gold=True)
