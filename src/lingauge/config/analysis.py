"""The `analysis` section."""

from typing import Self

from pydantic import Field, model_validator

from lingauge.config.section import Section


class AnalysisSettings(Section):
    """Correlation and prediction."""

    pass_mark: float | None = Field(default=None, ge=0, le=100)
    """The threshold: the lowest benchmark score that passes, as 0.6 or 60. Verdicts require it."""
    ignore: tuple[str, ...] = ("opus100", "bleu_13a")
    """Corpora, metrics and benchmarks to exclude from correlations and predictions."""
    medium_resource: int = Field(default=2, ge=1, le=5)
    """The lowest resource class (0 to 5) that counts as medium."""
    high_resource: int = Field(default=4, ge=1, le=5)
    """The lowest resource class that counts as high."""

    @model_validator(mode="after")
    def _check_strata_order(self) -> Self:
        if self.medium_resource > self.high_resource:
            raise ValueError(
                f"medium_resource ({self.medium_resource}) must not be above "
                f"high_resource ({self.high_resource})."
            )
        return self
