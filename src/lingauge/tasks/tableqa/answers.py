"""Parse the text inside an answer tag, in gold answers and in responses."""

import json
import re
import unicodedata
from decimal import Decimal

from lingauge.errors import InputError

GOLD_FORMS = {
    "numerical": "a list of numbers, such as [12.5, 3]",
    "cell": 'a list of cells, such as [{"value": "Oslo", "locate": "B2"}]',
    "verification": "T or F",
    "open": "some text",
}
"""The answer format by task. These texts are inserted into the prompts that build table sets."""
TASKS = tuple(GOLD_FORMS)

_OPENING_TAG = re.compile("<answer>", re.IGNORECASE)
_CLOSING_TAG = re.compile("</answer>", re.IGNORECASE)
_TO_ASCII_PUNCTUATION = str.maketrans("−٫٪،、【】“”‘’", "-.%,,[]\"\"''")
_NUMBER = re.compile(r"([-+]?(?:\d+(?:\.\d*)?|\.\d+))(?:e([-+]?\d{1,3}))?\s*(%?)")
_COMMA_RUN = re.compile(r"[\d.]+(?:,[\d.]+)*")
# One number with a decimal comma (12,5 and 1.234,5) or with digit groups (1,234.5 and 1,23,456).
_COMMA_NUMBER = re.compile(r"(?:\d+|\d{1,3}(?:\.\d{3})+),\d+|\d{1,3}(?:,\d{2,3})*,\d{3}(?:\.\d+)?")
_LOCATE = re.compile(r"""\blocate["']?\s*:\s*("[^"]*"|'[^']*'|\[[^][]*]|\([^()]*\)|\w+)""")


def find_answer_blocks(text: str) -> list[str]:
    """Return the content of each closed answer tag in `text`, from the last opening tag before its end."""
    pieces = (_OPENING_TAG.split(piece) for piece in _CLOSING_TAG.split(text)[:-1])
    return [parts[-1].strip() for parts in pieces if len(parts) > 1]


def _normalize_text(text: str) -> str:
    """Case-fold `text`, convert digits and punctuation to ASCII, and remove format characters."""
    if text.isascii():
        return text.lower()
    # Not NFKC throughout, which would convert 10² to 102.
    characters = (unicodedata.normalize("NFKC", char) if "！" <= char <= "～" else char for char in text)
    visible = (
        str(unicodedata.decimal(char, char)) for char in characters if unicodedata.category(char) != "Cf"
    )
    return unicodedata.normalize("NFC", "".join(visible).translate(_TO_ASCII_PUNCTUATION).casefold())


def parse_numbers(text: str) -> frozenset[Decimal] | None:
    """Parse `text` as a comma-separated list of numbers. Return None if any item is not a number."""
    text = _normalize_text(text)
    if "[" in text and "]" in text:
        text = text[text.index("[") : text.rindex("]")]
    numbers = set()
    for item in filter(None, (item.strip(" \t\r\n\u00a0\"'[]") for item in text.split(","))):
        if not (match := _NUMBER.fullmatch(item)):
            return None
        digits, exponent, percent = match.groups()
        numbers.add(Decimal(f"{digits}e{int(exponent or 0) - 2 * len(percent)}"))
    return frozenset(numbers) or None


def parse_locations(text: str) -> frozenset[str] | None:
    """Return the `locate` values in `text`. Any quotes, doubled braces and a code fence are accepted."""
    try:
        cells = json.loads(text)
        lowercase_cells = [{key.lower(): value for key, value in cell.items()} for cell in cells]
        values = [
            json.dumps(cell["locate"], ensure_ascii=False)
            for cell in lowercase_cells
            if cell["locate"] is not None
        ]
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        text = _normalize_text(text).replace("\\n", "").replace("\\", "").strip("` \t\r\n")
        values = _LOCATE.findall(text) if text.endswith(("]", "}")) else []
    return (
        frozenset(filter(None, (re.sub(r"""[\s"']""", "", _normalize_text(value)) for value in values)))
        or None
    )


def parse_verdict(text: str) -> bool | None:
    return {"t": True, "f": False}.get(_normalize_text(text).strip())


def parse_answer(task: str, text: str) -> frozenset[object] | bool | str | None:
    """Parse `text` as an answer to a `task` question. Return None if it has another format."""
    match task:
        case "numerical":
            return parse_numbers(text)
        case "cell":
            return parse_locations(text)
        case "verification":
            return parse_verdict(text)
    return text.strip() or None


def find_ambiguous_number(text: str) -> str | None:
    """Return the first part of `text` that reads both as one number and as a list, such as 12,5 or 1,234."""
    # The CJK enumeration comma never occurs inside a number.
    runs = (run.rstrip(".") for run in _COMMA_RUN.findall(_normalize_text(text.replace("、", ", "))))
    return next((run for run in runs if _COMMA_NUMBER.fullmatch(run)), None)


def validate_gold(task: object, answer: object, location: str, *, allow_ambiguous: bool = False) -> str:
    """Validate a user's gold `answer`, given as text or as a JSON value, and return it as text.

    With `allow_ambiguous`, a numerical answer such as 12,5 is accepted as a list of two numbers.
    """
    if not isinstance(task, str) or task not in TASKS:
        raise InputError(f"{location}: the task is {task!r:.60}. Use one of {', '.join(TASKS)}.")
    if isinstance(answer, bool) and task == "verification":
        answer = "T" if answer else "F"
    elif type(answer) in (int, float) or (isinstance(answer, list) and task != "open"):
        answer = json.dumps(answer, ensure_ascii=False)
    if not isinstance(answer, str) or parse_answer(task, answer) is None:
        raise InputError(
            f"{location}: the gold answer {answer!r:.100} is not {GOLD_FORMS[task]}. Correct it."
        )
    if _OPENING_TAG.search(answer):
        raise InputError(
            f"{location}: the gold answer contains an <answer> tag. Give only the text inside it."
        )
    if task == "numerical" and not allow_ambiguous and (ambiguous := find_ambiguous_number(answer)):
        raise InputError(
            f"{location}: {ambiguous!r:.40} in the gold answer is ambiguous: one number, or a list. "
            "Write one number with a decimal point and no thousands separator (12.5, 1234), and a list with "
            "a space after each comma ([12, 5])."
        )
    return answer.strip()
