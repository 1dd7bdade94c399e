"""The MGSM and TruthfulQA scorers. lm-eval's versions misparse numbers and underflow."""

import math
import re
from collections.abc import Sequence
from fractions import Fraction

_POINT_GROUPS_THOUSANDS = frozenset({"de", "es", "fr", "ru"})
_MULTIPLIERS = {"百": 100, "千": 10**3, "万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8}
_LATEX_SEPARATORS = re.compile(r"(?<=\d)(?:\{([,.])\}|(,)\\!|\\[, ])(?=\d)")
_NUMBER = re.compile(
    r"""
    (?P<minus>(?<![\dA-Za-z)])[-−](?:\\?[$€£¥₹])?)?
    (?:
        (?P<east_asian>(?:\d+(?:\.\d+)?[百千万萬亿億]+){1,4}(?:\d,\d{3}|\d+)?)
      | (?P<digits>
            (?: \d{1,3}(?:[ \u00a0\u2009\u202f'’]\d{3}(?!\d))+  # 70 000
              | \d+
              | (?<![^\s$=(-])(?=\.\d)                          # .5, but not the end of a sentence
            )
            (?:[.,]\d+)*
        )
        (?:/(?P<denominator>\d+))?
    )
    """,
    re.VERBOSE,
)
_MAX_NUMBER_LENGTH = 100
_FULL_WIDTH = str.maketrans("－／＄＝：（）＊＋￥", "-/$=:()*+¥")
# In Chinese and Japanese a full-width comma also separates clauses, as in 是5，10个.
_FULL_WIDTH_GROUPS = re.compile(r"(?<![\d.．])\d{1,3}(?:，\d{3})+(?!\d)")
_FULL_WIDTH_POINT = re.compile(r"(?<=\d)．(?=\d)")
_LATEX_FRACTION = re.compile(r"\\[dt]?frac\{(\d+)\}\{(\d+)\}")
_BOXED = re.compile(r"\\(?:boxed|fbox)\s*\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}|<answer>([^<]*)</answer>")
_ANSWER_MARKER = re.compile(
    r"""
    (?:
        (?<![^\W\d_])(?:answer|antwort|endergebnis|respuesta|réponse|ответ|jibu)
      | 答案|答え|回答|解答|答|คำตอบ|উত্তর(?:টি)?|సమాధానం|జవాబు
    )
    (?:[ ](?:final|finale|correcta|correcte|la[ ]mwisho|sahihi)|สุดท้าย)?
    [ *]*
    (?:(?:is|ist|lautet|es|est|ni|是|为|は|คือ|হল[ো]?|হচ্ছে|[—–=])[ *]*[:、]?|:|-(?=[ ]))
    | సమాధానం(?=[ ])
    | ^\#{4}(?=[ ]*-?[\d.,]+[ ]*$)  # GSM8K's format, as opposed to a numbered Markdown heading
    """,
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_MARKUP = re.compile(r"(?:[\s*_$€£¥₹「\"]|\\[(\[$]|\\(?:text|textbf|mathbf)\{)*")
_SENTENCE_END = re.compile(r"[.!?](?!\d)|[\n。।！？]|\Z")
_OPERAND = re.compile(r"[^\d(,;，]{0,20}(?:[+×÷=]|(?<!\*)\*(?!\*)|\s[-−x/]\s|\\times|\\cdot|\\div)\W*\d|-\d")
_MAX_UNIT_LENGTH = 16
_MAX_UNIT_WORDS = 3
_PARENTHESIZED = re.compile(r"\([^()]*\)")
# Two characters of Chinese or Japanese count as one word.
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\s\u3040-\u9fff]+")


def score_mgsm(responses: Sequence[str], golds: Sequence[str], code: str) -> list[float]:
    """Return 1.0 for each of `responses` whose final answer equals its entry in `golds`, else 0.0."""
    return [
        float(find_final_number(response, code) == int(gold))
        for response, gold in zip(responses, golds, strict=True)
    ]


def find_final_number(text: str, code: str) -> Fraction | None:
    """Return the answer in `text`: the last boxed number, else the last marked one, else the last number.

    Digits may be of any script. `code` is the MGSM language, which decides how separators are read.
    """
    text = _FULL_WIDTH_GROUPS.sub(lambda match: match[0].replace("，", ","), text.translate(_FULL_WIDTH))
    text = _LATEX_SEPARATORS.sub(lambda match: match[1] or match[2] or " ", _FULL_WIDTH_POINT.sub(".", text))
    text = _LATEX_FRACTION.sub(r"\1/\2", text)
    match = _find_boxed_number(text) or _find_marked_number(text) or _find_last_number(text)
    return _parse_number(match, code) if match and len(match[0]) <= _MAX_NUMBER_LENGTH else None


def _find_last_number(text: str) -> re.Match[str] | None:
    return next(reversed(list(_NUMBER.finditer(text))), None)


def _find_boxed_number(text: str) -> re.Match[str] | None:
    contents = (match[1] or match[2] or "" for match in reversed(list(_BOXED.finditer(text))))
    return next(filter(None, (_NUMBER.search(content.rpartition("=")[2]) for content in contents)), None)


def _find_marked_number(text: str) -> re.Match[str] | None:
    """Return the number that the last marker in `text`, such as `The answer is`, presents as the result."""
    markers = list(_ANSWER_MARKER.finditer(text))
    for marker in reversed(markers):
        remainder = text[marker.end() :]
        start = _find_match_end(_MARKUP, remainder)
        end = next(_SENTENCE_END.finditer(remainder, start + 1), None)
        sentence, rest = (remainder[start : end.start()], remainder[end.start() :]) if end else ("", "")
        if not _NUMBER.search(sentence):
            continue
        # `Answer:` also introduces worked solutions, whose first number is not the result.
        is_solution_start = "=" in rest
        if number := _NUMBER.match(sentence):
            unit = sentence[number.end() :]
            is_list_item = not unit and rest.startswith(". ") and number[0] == "1" and "\n2." in rest
            is_solution_start = is_solution_start and (
                len(unit) > _MAX_UNIT_LENGTH or bool(_NUMBER.search(unit))
            )
            if marker[0].endswith(":") and not text[: marker.start()].strip("*#\n "):
                is_solution_start |= _continues_as_solution(unit, rest)
            if not _OPERAND.match(unit):
                return None if is_list_item or is_solution_start else number
        if "=" in rest:
            return None
        if "=" in sentence:
            return _NUMBER.search(sentence.rpartition("=")[2])
        bold_spans = sentence.split("**")[1::2]
        return _NUMBER.search(bold_spans[-1]) if bold_spans else None
    return None


def _continues_as_solution(unit: str, rest: str) -> bool:
    """Return whether the `unit` after a leading number, and the `rest` of the text, still calculate."""
    unit, rest = (_PARENTHESIZED.sub("", token) for token in (unit, rest))
    number_count = len(_NUMBER.findall(unit))
    is_clause = len(_WORD.findall(unit)) > _MAX_UNIT_WORDS
    return number_count > 1 or (is_clause and bool(_NUMBER.search(rest)))


def _find_match_end(pattern: re.Pattern[str], text: str) -> int:
    match = pattern.match(text)
    return match.end() if match else 0


def _parse_number(match: re.Match[str], code: str) -> Fraction | None:
    value = (
        _parse_east_asian(match["east_asian"])
        if match["east_asian"]
        else _parse_digits(match["digits"], code)
    )
    if match["denominator"]:
        if not int(match["denominator"]):
            return None
        value /= int(match["denominator"])
    return -value if match["minus"] else value


def _parse_east_asian(text: str) -> Fraction:
    """Parse `text` such as 11万4200 or 2千万. A multiplier applies to all smaller terms before it."""
    terms: list[Fraction] = []
    for token in re.findall(r"[\d.]+|\D", text.replace(",", "")):
        if multiplier := _MULTIPLIERS.get(token):
            multiplicand = terms.pop()
            while terms and terms[-1] < multiplier:
                multiplicand += terms.pop()
            terms.append(multiplicand * multiplier)
        else:
            terms.append(Fraction(token))
    return sum(terms, Fraction())


def _parse_digits(text: str, code: str) -> Fraction:
    text = re.sub(r"[^\d.,]", "", text)
    separators = re.findall("[.,]", text)
    *groups, tail = re.split("[.,]", text)
    if not separators:
        return Fraction(tail)
    leading_digits = "".join(groups)
    if len(set(separators)) == 1:
        is_grouping = separators[0] == "," or len(separators) > 1 or code in _POINT_GROUPS_THOUSANDS
        if is_grouping and len(tail) == 3 and len(groups[0]) <= 3 and int(leading_digits or 0):
            return Fraction(leading_digits + tail)
        if len(separators) > 1:  # a list such as 2,4,6
            return Fraction(tail)
    return Fraction(f"{leading_digits}.{tail}")


def compute_mc2(loglikelihoods: Sequence[float], labels: Sequence[int]) -> float:
    """Return the probability share of the choices whose `labels` are 1."""
    # Without the shift by the maximum, answers with many tokens underflow.
    maximum = max(loglikelihoods)
    weights = [math.exp(value - maximum) for value in loglikelihoods]
    return sum(weight for weight, label in zip(weights, labels, strict=True) if label) / sum(weights)
