"""Chat models through transformers, on a CPU, CUDA GPUs or an Apple GPU."""

from collections.abc import Iterable, Iterator
from typing import Any

from lingauge.engines import loading
from lingauge.engines.base import Completion, ModelSpec, Request, Sampling
from lingauge.engines.batch_size import AdaptiveBatchSize
from lingauge.engines.cached_batch import can_join_rows
from lingauge.engines.chat import Chat
from lingauge.engines.continuous_batching import ContinuousBatcher
from lingauge.engines.sorted_batches import SortedBatcher
from lingauge.engines.stopping import StoppingCriteria


class TransformersEngine:
    def __init__(self, model: Any, tokenizer: Any, spec: ModelSpec) -> None:
        self.model = model
        end_tokens = loading.get_end_tokens(tokenizer, model.generation_config)
        self.chat = Chat(tokenizer, spec, loading.get_context_length(spec, model.config), end_tokens)
        self._batch_size = AdaptiveBatchSize(spec.batch_size, model.device)

    def generate(
        self, requests: Iterable[Request], sampling: Sampling
    ) -> Iterator[tuple[Request, Completion]]:
        batcher_class = ContinuousBatcher if can_join_rows(self.model) else SortedBatcher
        batcher = batcher_class(
            self.model, self._batch_size, StoppingCriteria(sampling, self.chat.end_tokens, self.chat.decode)
        )
        for sequence in batcher.generate_sequences(
            self.chat.create_sequence(request, sampling) for request in requests
        ):
            yield self.chat.build_completion(sequence, sampling)


def open_engine(spec: ModelSpec) -> TransformersEngine:
    return TransformersEngine(*loading.load_causal_model(spec), spec)
