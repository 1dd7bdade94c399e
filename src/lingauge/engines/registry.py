"""The list of engines."""

from lingauge.engines.spec import EngineSpec
from lingauge.plugins import load_specs

ENGINES = load_specs(
    EngineSpec,
    "lingauge.engines.builtin:VLLM",
    "lingauge.engines.builtin:TRANSFORMERS",
    "lingauge.engines.builtin:SEQ2SEQ",
    "lingauge.engines.builtin:OPENAI",
    "lingauge.engines.builtin:FILES",
)
