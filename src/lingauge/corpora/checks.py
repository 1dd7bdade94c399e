"""Detect corpus text that does not match its language label, and describe it for the report."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

import regex

from lingauge.io.text import is_tokenized
from lingauge.languages import resolve_language

# Links, handles and names make a few segments of any corpus Latin.
_MAX_OTHER_SCRIPT_SHARE = 0.1
_SAMPLE_CHARACTERS = 20_000
_MAX_LISTED_IDS = 5
_UNICODE_SCRIPTS = {"Hans": "Hani", "Hant": "Hani", "Jpan": "Hani Hira Kana", "Kore": "Hang Hani"}
# Each encoding covers one form of the characters that were simplified, and not the other.
_HAN_FORMS = {"Hans": ("gb2312", "simplified"), "Hant": ("big5", "traditional")}
_LETTER = regex.compile(r"\p{L}")


def find_text_notes(language: str, ids: Sequence[str], segments: Sequence[str]) -> list[str]:
    script = resolve_language(language).script
    letter_pattern = _compile_letter_pattern(script)
    suspects = [
        (segment_id, text)
        for segment_id, text in zip(ids, segments, strict=True)
        if not letter_pattern.search(text)
    ]
    letterless_ids = [segment_id for segment_id, text in suspects if not _LETTER.search(text)]
    foreign = [text for _, text in suspects if _LETTER.search(text)]
    notes = []
    if letterless_ids:
        listed_ids = ", ".join(letterless_ids[:_MAX_LISTED_IDS]) + (
            ", ..." if len(letterless_ids) > _MAX_LISTED_IDS else ""
        )
        notes.append(
            f"Segments with no letters: {len(letterless_ids):,} of {len(segments):,} (id {listed_ids})."
        )
    if len(foreign) > _MAX_OTHER_SCRIPT_SHARE * len(segments):
        notes.append(
            f"The label says script {script}, but {len(foreign):,} of {len(segments):,} segments are in "
            f"another, mostly {_detect_main_script(foreign)}."
        )
    if is_tokenized(segments):
        notes.append(
            "The text looks tokenized, so its scores are not comparable with those on ordinary text."
        )
    if script in _HAN_FORMS and (form := _detect_han_form(segments)) not in (script, None):
        notes.append(f"The label says script {script}, but the text is in {_HAN_FORMS[form][1]} characters.")
    return notes


def _compile_letter_pattern(script: str) -> regex.Pattern[str]:
    classes = "".join(rf"\p{{Script={name}}}" for name in _UNICODE_SCRIPTS.get(script, script).split())
    try:
        return regex.compile(rf"[\p{{L}}&&[{classes}]]", regex.VERSION1)
    except regex.error:  # ISO 15924 also names styles, such as Fraktur, that Unicode does not distinguish
        return _LETTER


def _sample_text(segments: Sequence[str]) -> str:
    return "".join(segments)[:_SAMPLE_CHARACTERS]


def _detect_main_script(segments: Sequence[str]) -> str:
    names = Counter(
        unicodedata.name(letter, "unknown").split()[0] for letter in _LETTER.findall(_sample_text(segments))
    )
    name = names.most_common(1)[0][0]
    return "Han" if name == "CJK" else name.title()


def _detect_han_form(segments: Sequence[str]) -> str | None:
    han = "".join(regex.findall(r"\p{Script=Han}", _sample_text(segments)))
    unencodable_counts = {
        form: han.encode(encoding, "replace").count(b"?") for form, (encoding, _) in _HAN_FORMS.items()
    }
    best, worst = sorted(unencodable_counts, key=unencodable_counts.__getitem__)
    return best if unencodable_counts[worst] > 2 * unencodable_counts[best] + 2 else None
