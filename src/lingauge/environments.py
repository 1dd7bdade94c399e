"""The environments in which workers import heavy libraries."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Library:
    module: str
    extra: str | None
    """The extra of lingauge that installs it, or None if it needs an environment of its own."""


@dataclass(frozen=True)
class Environment:
    name: str
    """Its key under `envs` in the config, and the stem of its file in envs/ if it has one."""
    library: Library
    alternative: str | None = None
    """A sentence that tells a user who cannot install `library` what to use instead."""


VLLM = Environment("vllm", Library("vllm", "vllm"), "Without a GPU, use `engine: transformers`.")
TRANSFORMERS = Environment("transformers", Library("transformers", "transformers"))
COMET = Environment("comet", Library("comet", None))
METRICX = Environment("metricx", Library("transformers", "transformers"))
TRAINING = Environment("train", Library("trl", "train"))
