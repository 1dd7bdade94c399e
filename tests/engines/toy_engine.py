"""An engine that answers every prompt with the model's name, which is its `path`."""

from collections.abc import Iterable, Iterator

from lingauge.engines.base import Completion, ModelSpec, Request, Sampling
from lingauge.engines.spec import Capability, EngineSpec

CONSTANT = EngineSpec(
    name="constant",
    factory=f"{__name__}:ConstantEngine",
    capabilities=frozenset({Capability.CHAT, Capability.REMOTE_API}),
    config_fields=frozenset({"sampling"}),
    default_rate=1000,
)


class ConstantEngine:
    def __init__(self, spec: ModelSpec) -> None:
        self._completion = Completion(spec.api_model or "", "stop", prompt_tokens=1, output_tokens=1)

    def generate(
        self, requests: Iterable[Request], sampling: Sampling
    ) -> Iterator[tuple[Request, Completion]]:
        return ((request, self._completion) for request in requests)
