"""Published scores for trying the analysis. Each directory's CREDITS.md names their authors."""

from pathlib import Path

from lingauge.errors import InputError

_PROXY_PAPER = "Translation as a Scalable Proxy for Multilingual Evaluation"
_M3TQA_PAPER = "m³TQA: Massively Multilingual Multitask Table Question Answering"

EXAMPLES = {
    "phi4": {
        "note": (
            f"The scores are those published in “{_PROXY_PAPER}” and “{_M3TQA_PAPER}”. "
            "The analysis is lingauge's."
        ),
        "data": [
            {"name": "Translation and benchmark scores", "credit": f"Table 6 of “{_PROXY_PAPER}”"},
            {"name": "m3tqa", "credit": f"Table 8 of “{_M3TQA_PAPER}”"},
        ],
    }
}
"""Each example, with the provenance that its report shows."""


def get_example_directory(name: str) -> Path:
    """Return the directory with translation_scores.csv and benchmark_scores.csv of the example `name`."""
    if name not in EXAMPLES:
        raise InputError(f"Unknown example '{name}'. Known: {', '.join(EXAMPLES)}.")
    return Path(__file__).with_name(name)
