"""Sentence splitting for translation models, which drop sentences when their input is a paragraph."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from icu4py.breakers import SentenceBreaker

from lingauge.engines.base import Completion, FinishReason
from lingauge.languages import resolve_language

SIGNATURE = "split:icu-sentences"

_SCRIPTS_WITHOUT_SENTENCE_SPACE = ("Hans", "Hant", "Jpan")
_FINISH_BY_SEVERITY: tuple[FinishReason, ...] = ("stop", "length", "loop", "filtered", "too_long")

# ICU has abbreviations for seven languages only, and even its English list lacks "Dr." and initials.
_LAST_WORD = re.compile(r"(?<![^\s(\[\"“„«.-])([^\W_]+)\.\Z")
_DOTTED_ABBREVIATION = re.compile(r"(?<!\w)(?:[^\W\d]\.){2,}\Z")
_ABBREVIATION = re.compile("Dr|Jr|Mme|Mrs?|Ms|Prof|Sens?|Sra?|Ste?|Bi|Bw|EE|UU|Св|ca|bzw|dr|prof|v|vs")
_CLOSING_QUOTES = "\"'”’“»«」』)）"
_DETACHED_QUOTE = re.compile(r"[»”]+(?=[\s,]|\Z)\s*")  # French puts a space before the closing quote.


def split_sentences(segment: str, language: str) -> list[list[str]]:
    """Return the sentences of each line of `segment`; a single sentence is returned unchanged."""
    locale = resolve_language(language).tag.partition("-")[0]
    lines = [_split_line(line, locale) for line in segment.split("\n")]
    return lines if sum(map(len, lines)) > 1 else [[segment]]


def join_completions(lines: list[list[Completion]], language: str) -> Completion:
    """Join the translated sentences of `lines`, which are in `language`. The most severe finish applies."""
    separator = "" if resolve_language(language).script in _SCRIPTS_WITHOUT_SENTENCE_SPACE else " "
    completions = [completion for line in lines for completion in line]
    if len(completions) == 1:
        return completions[0]
    return replace(
        completions[0],
        text="\n".join(separator.join(_strip_texts(line)) for line in lines),
        finish=max((completion.finish for completion in completions), key=_FINISH_BY_SEVERITY.index),
        prompt_tokens=sum(completion.prompt_tokens for completion in completions),
        output_tokens=sum(completion.output_tokens for completion in completions),
    )


def _strip_texts(completions: Iterable[Completion]) -> Iterator[str]:
    return filter(None, (completion.text.strip() for completion in completions))


def _split_line(line: str, locale: str) -> list[str]:
    sentences: list[str] = []
    # ICU's German abbreviations match inside other words, and would hide 6% of real boundaries.
    suppression = "none" if locale == "de" else "standard"
    # Thai, and text that ends sentences with a danda, use a period only in abbreviations.
    has_final_periods = locale != "th" and "।" not in line
    for fragment in SentenceBreaker(line, f"{locale}@ss={suppression}"):
        if sentences and (quote := _DETACHED_QUOTE.match(fragment)):
            sentences[-1] += quote[0]
            fragment = fragment[quote.end() :]
        elif sentences and sentences[-1].endswith(("「", "『")):  # ICU leaves these before the boundary.
            sentences[-1], fragment = sentences[-1][:-1], sentences[-1][-1] + fragment
        before = sentences[-1].rstrip() if sentences else ""
        is_abbreviation = before.endswith(".") and not has_final_periods
        if sentences and (is_abbreviation or _is_false_boundary(before, fragment, locale)):
            sentences[-1] += fragment
        else:
            sentences.append(fragment)
    return [sentence.strip() for sentence in sentences if sentence.strip()]


def _is_false_boundary(before: str, after: str, locale: str) -> bool:
    """Return whether ICU's boundary between `before` and `after` is inside a sentence or beside a symbol."""
    if not (any(map(str.isalpha, before)) and any(map(str.isalpha, after))):
        return True
    if before[-1] in _CLOSING_QUOTES:  # "Why?" he asked. と and って quote speech in Japanese.
        return after[0].islower() or after.startswith((",", "と", "って"))
    if _DOTTED_ABBREVIATION.search(before):
        return True
    if not (match := _LAST_WORD.search(before)):
        return False
    word = match[1]
    if word.isdigit():  # An ordinal, as in "am 3. Mai".
        return len(word) <= 2 and locale != "en" and before[match.start() - 1 : match.start()] != "."
    return bool(_ABBREVIATION.fullmatch(word)) or (len(word) == 1 and word.isupper())
