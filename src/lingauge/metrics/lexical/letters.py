"""Text preprocessing for language identification: the words in one script, and the script check."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import regex
from numpy.typing import NDArray

from lingauge.metrics.lexical.kernel import Int32s, Int64s, compile_kernel
from lingauge.metrics.lexical.ragged import CODE_POINTS, compute_offsets

SEPARATOR = 32
"""The symbol between words. Every other symbol is the code point of a lowercase letter, in 16 bits."""
_IGNORED = 0
_MAX_SYMBOL = 0xFFFF

# Chinese in either script and Japanese share characters, so the n-gram model distinguishes them.
_SCRIPT_GROUPS = {"Hans": "Hani", "Hant": "Hani", "Jpan": "Hani", "Kore": "Hang"}
_SCRIPT_PATTERNS = {"Hani": r"[\p{sc=Hani}\p{sc=Hira}\p{sc=Kana}]"}
# URLs, email addresses, user handles, hashtags and markup tags are not translated.
_UNTRANSLATED = re.compile(
    r"(?:https?://|www\.)[!-~]+|[\w.+-]{0,64}@[\w.-]+|#\w+|</?[a-z][^<>]{0,200}>", re.ASCII | re.IGNORECASE
)
_LETTER = regex.compile(r"(?V1)[[\p{L}\p{M}]--\p{sc=Common}]")
# Vowel points, stress marks and invisible characters are optional, and do not end a word.
_OPTIONAL = regex.compile(r"[\p{sc=Inherited}\p{Cf}\N{ARABIC TATWEEL}]")
_SYLLABIC = regex.compile(r"[\p{sc=Hani}\p{sc=Hira}\p{sc=Kana}\p{sc=Hang}\p{sc=Ethi}]")
_LATIN = regex.compile(r"\p{sc=Latn}")
# A letter's weight in the script check. Names in Latin letters are common in correct text of every script.
_LATIN_WEIGHT, _DEFAULT_WEIGHT, _SYLLABIC_WEIGHT = 1, 2, 6


@dataclass(frozen=True)
class Letters:
    """Segment i is `symbols[offsets[i]:offsets[i + 1]]`: its words, each followed by `SEPARATOR`."""

    symbols: Int32s
    offsets: Int64s
    is_other_script: NDArray[np.bool_]
    """Whether each segment's letters in other scripts outweigh those in the requested script."""


def get_script_group(script: str) -> str:
    """Return the Unicode script whose letters the ISO 15924 code `script` uses."""
    return _SCRIPT_GROUPS.get(script, script)


@cache
def compile_script_pattern(script_group: str) -> "regex.Pattern[str] | None":
    """Return the pattern of one character of `script_group`, or None if Unicode has no such script."""
    try:
        return regex.compile(_SCRIPT_PATTERNS.get(script_group, rf"\p{{sc={script_group}}}"))
    except regex.error:
        return None


@cache
def _classify_character(code_point: int, script_group: str) -> tuple[int, int]:
    """Return the symbol of `code_point` and its weight, which is negative outside `script_group`."""
    character = chr(code_point)
    if _OPTIONAL.match(character):
        return _IGNORED, 0
    if character.isalpha():  # Full-width and presentation forms become the base letter.
        character = unicodedata.normalize("NFKC", character).lower()[0]
    if not _LETTER.match(character):
        return SEPARATOR, 0
    weight = _SYLLABIC_WEIGHT if _SYLLABIC.match(character) else _DEFAULT_WEIGHT
    weight = _LATIN_WEIGHT if _LATIN.match(character) else weight
    pattern = compile_script_pattern(script_group)
    if pattern and pattern.match(character):
        return min(ord(character), _MAX_SYMBOL), weight
    return SEPARATOR, -weight


def clean_segment(segment: str) -> str:
    """Return `segment` in NFC, without URLs, email addresses, user handles, hashtags and markup tags."""
    if "@" in segment or "/" in segment or "#" in segment or "<" in segment or "www." in segment:
        segment = _UNTRANSLATED.sub(" ", segment)
    return unicodedata.normalize("NFC", segment)


@compile_kernel
def encode_words(
    segment_count: int,
    code_points: Int32s,
    input_offsets: Int64s,
    symbol_table: Int32s,
    weight_table: Int32s,
    symbols: Int32s,
    offsets: Int64s,
    script_weights: Int64s,
) -> None:
    """Fill `symbols` and `offsets` as in `Letters`, and `script_weights` with each segment's total weight."""
    end = 0
    for segment in range(segment_count):
        previous = SEPARATOR
        total_weight = 0
        for index in range(input_offsets[segment], input_offsets[segment + 1]):
            symbol = symbol_table[code_points[index]]
            total_weight += weight_table[code_points[index]]
            if symbol != _IGNORED and (symbol != SEPARATOR or previous != SEPARATOR):
                symbols[end] = previous = symbol
                end += 1
        if previous != SEPARATOR:
            symbols[end] = SEPARATOR
            end += 1
        offsets[segment + 1] = end
        script_weights[segment] = total_weight


def extract_letters(segments: Sequence[str], script_group: str) -> Letters:
    """Return the words of `segments` that are written in `script_group`."""
    cleaned = list(map(clean_segment, segments))
    code_points = np.frombuffer("".join(cleaned).encode(*CODE_POINTS), dtype=np.int32)
    is_present = np.zeros(code_points.max(initial=SEPARATOR) + 1, dtype=np.bool_)
    is_present[code_points] = is_present[SEPARATOR] = True
    alphabet = np.flatnonzero(is_present)
    tables = np.zeros((2, len(is_present)), dtype=np.int32)
    tables[:, alphabet] = np.array([_classify_character(code, script_group) for code in alphabet.tolist()]).T
    symbols = np.empty(len(code_points) + len(cleaned), dtype=np.int32)
    offsets = np.zeros(len(cleaned) + 1, dtype=np.int64)
    script_weights = np.empty(len(cleaned), dtype=np.int64)
    encode_words(
        len(cleaned),
        code_points,
        compute_offsets(cleaned),
        tables[0],
        tables[1],
        symbols,
        offsets,
        script_weights,
    )
    return Letters(symbols[: offsets[-1]], offsets, script_weights < 0)
