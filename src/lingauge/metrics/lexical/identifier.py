"""Detects segments that are in another language or script than the target language."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from lingauge.languages import resolve_language
from lingauge.metrics.lexical.character_model import UNITS_PER_NAT, CharacterModel
from lingauge.metrics.lexical.letters import (
    clean_segment,
    compile_script_pattern,
    extract_letters,
    get_script_group,
)
from lingauge.metrics.resources import IDENTIFIER_MODEL

_DEFAULT_MARGIN = 4
"""The log-likelihood ratio, in nats, above which another language wins over the target language."""
_CLOSE_VARIETY_MARGINS = {
    ("apc_Arab", "arb_Arab", "ary_Arab", "arz_Arab", "mey_Arab"): 20,
    ("bos_Latn", "hrv_Latn", "srp_Latn"): 16,
    ("dan_Latn", "nno_Latn", "nob_Latn"): 10,
    ("fuc_Latn", "fuv_Latn"): 20,
    ("ind_Latn", "zsm_Latn"): 8,
    ("nde_Latn", "zul_Latn"): 12,
    ("pes_Arab", "prs_Arab"): 16,
    ("yue_Hant", "zho_Hant"): 12,
}
"""The margin within each group of varieties, where a correct sentence often fits several members."""
_STANDARD_VARIETIES = ("arb_Arab", "pes_Arab", "zho_Hant")
"""These need half of their group's margin: models often write them instead of the requested variety."""


class Identifier(Protocol):
    @property
    def details(self) -> str:
        """The model and its label for the target language, for the `details` column."""

    def detect_off_target(self, segments: Sequence[str]) -> NDArray[np.bool_]:
        """Return whether each of `segments` is in another language or script. Without letters it is not."""


@dataclass(frozen=True)
class NgramIdentifier:
    """Identifies `label`, one of `model.languages`."""

    model: CharacterModel
    label: str
    script_group: str

    @property
    def details(self) -> str:
        return f"label:{self.label}"

    def _get_margins(self) -> NDArray[np.int32]:
        """Return the margin by which each of `model.languages` must win, in the units of the scores."""
        margins = dict.fromkeys(self.model.languages, _DEFAULT_MARGIN)
        for group, margin in _CLOSE_VARIETY_MARGINS.items():
            if self.label in group:
                margins |= {code: margin // 2 if code in _STANDARD_VARIETIES else margin for code in group}
        return np.array([margins[code] for code in self.model.languages], dtype=np.int32) * UNITS_PER_NAT

    def detect_off_target(self, segments: Sequence[str]) -> NDArray[np.bool_]:
        letters = extract_letters(segments, self.script_group)
        scores = self.model.score_segments(letters)
        target_scores = scores[:, self.model.languages.index(self.label)]
        best_scores = (scores - self._get_margins()).max(axis=1)
        is_other_language: NDArray[np.bool_] = best_scores > target_scores
        return is_other_language | letters.is_other_script


@dataclass(frozen=True)
class Py3langidIdentifier:
    """Identifies a language that py3langid knows as `label` and the n-gram model has no training text for."""

    label: str
    script_group: str

    @property
    def details(self) -> str:
        return f"py3langid:{self.label}"

    def detect_off_target(self, segments: Sequence[str]) -> NDArray[np.bool_]:
        from py3langid.langid import RAW_FLOOR

        letters = extract_letters(segments, self.script_group)
        is_off_target = letters.is_other_script.copy()
        has_letters = np.diff(letters.offsets) > 0
        for index in np.flatnonzero(has_letters & ~is_off_target).tolist():
            label, score = _load_py3langid().classify(clean_segment(segments[index]))
            # RAW_FLOOR is the score of text without known features, and zxx the label of non-linguistic text.
            is_off_target[index] = score > RAW_FLOOR and label not in (self.label, "zxx")
        return is_off_target


@cache
def _load_py3langid() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)


@cache
def _load_character_model(script_group: str) -> CharacterModel | None:
    prefix = f"{script_group}/"
    with np.load(IDENTIFIER_MODEL) as archive:
        arrays = {name.removeprefix(prefix): archive[name] for name in archive if name.startswith(prefix)}
    return CharacterModel(**arrays) if arrays else None


def find_identifier(language_code: str) -> Identifier | None:
    """Return the identifier of `language_code`, whatever its region, or None if no model has the language."""
    language = resolve_language(language_code)
    script_group = get_script_group(language.script)
    label = f"{language.iso}_{language.script}"
    model = _load_character_model(script_group)
    if model and label in model.languages:
        return NgramIdentifier(model, label, script_group)
    if compile_script_pattern(script_group):
        for label in (language.iso, language.tag.partition("-")[0]):
            if label in _load_py3langid().nb_classes:
                return Py3langidIdentifier(label, script_group)
    return None
