"""The `neural_metrics` section."""

from typing import Literal

from pydantic import Field

from lingauge.config.section import Section


class NeuralMetricSettings(Section):
    """One neural metric."""

    checkpoint: str | None = Field(default=None, min_length=1)
    """A Hub name or a local directory that replaces the metric's released checkpoint."""
    precision: Literal["reduced", "fp32"] = "reduced"
    """`reduced` is 16 bits on GPUs that have it and fp32 elsewhere; `fp32` is the same everywhere."""
    reference: bool = True
    """False scores from the source alone (MetricX, xCOMET, SSA-COMET and quality-estimation checkpoints)."""
