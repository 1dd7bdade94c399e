"""The agreement between two lists of segment scores, and the sample that `lingauge verify` scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lingauge.errors import InputError
from lingauge.io.text import read_segments
from lingauge.metrics.neural.base import Triple

TOLERANCE = 1e-4

_ENGLISH = "It rained all night, so the match was moved to Sunday."
_GERMAN = "Es hat die ganze Nacht geregnet, daher wurde das Spiel auf Sonntag verlegt."
# Model-written: good and bad translations in several scripts, then typical failures of language models.
SAMPLE = (
    Triple(_ENGLISH, _GERMAN, _GERMAN),
    Triple(
        _ENGLISH, "Es regnete die ganze Nacht, also wurde das Streichholz auf Montag verschoben.", _GERMAN
    ),
    Triple("The weather is fine today.", "今天天气很好。", "今天天气不错。"),
    Triple("The weather is fine today.", "आज मौसम खराब है।", "आज मौसम अच्छा है।"),
    Triple("This is my house.", "Это мой  дом 🏠.", "Это мой дом."),
    Triple("The children are playing outside.", "Watoto wanalala nje.", "Watoto wanacheza nje."),
    Triple(_ENGLISH, "", _GERMAN),
    Triple(_ENGLISH, _ENGLISH, _GERMAN),
    Triple(_ENGLISH, "Here is the translation:\n\nEs hat <pad> geregnet.</s>", _GERMAN),
    Triple(_ENGLISH, "Es hat geregnet" + " und geregnet" * 800, _GERMAN),
    Triple(" ".join([_ENGLISH] * 20), " ".join([_GERMAN] * 5), " ".join([_GERMAN] * 20)),
)


@dataclass(frozen=True)
class Agreement:
    segment_count: int
    mismatch_count: int
    max_difference: float
    mean_difference: float
    corpus_difference: float
    """The difference between the two means over segments, which are the scores that tables show."""

    def __str__(self) -> str:
        return (
            f"{self.mismatch_count} of {self.segment_count} segments differ by over {TOLERANCE:g}; "
            f"largest difference {self.max_difference:.1e}, mean {self.mean_difference:.1e}, "
            f"system score {self.corpus_difference:+.1e}"
        )


def compute_agreement(actual: Sequence[float], expected: Sequence[float]) -> Agreement:
    differences = np.subtract(actual, expected)
    magnitudes = np.abs(differences)
    mismatch_count = len(magnitudes) - int(np.count_nonzero(magnitudes <= TOLERANCE))  # NaN is a mismatch.
    return Agreement(len(magnitudes), mismatch_count, magnitudes.max(), magnitudes.mean(), differences.mean())


def read_sample(*files: Path | None) -> list[list[str]]:
    """Return the sources, translations and references in `files`, or those of `SAMPLE` if all are None."""
    paths = [path for path in files if path]
    if not paths:
        return [list(column) for column in zip(*SAMPLE, strict=True)]
    if len(paths) < len(files):
        raise InputError("Pass --src, --hyp and --ref together, or none of them for the built-in sample.")
    columns = [read_segments(path) for path in paths]
    if len(set(map(len, columns))) > 1 or not columns[0]:
        counts = ", ".join(f"{path} has {len(lines)}" for path, lines in zip(paths, columns, strict=True))
        raise InputError(f"The files need the same number of lines, and at least one: {counts}.")
    return columns
