"""Continuous batching for transformers' causal models: waiting sequences replace finished ones.

A batch is padded to its longest sequence, so one completion that reaches the token limit would slow all
others. Long sequences therefore move to a second batch, which runs once it is half full or nothing else can.
"""

from collections import deque
from collections.abc import Iterator
from typing import Any

import torch

from lingauge.engines.batch_size import AdaptiveBatchSize
from lingauge.engines.cached_batch import CachedBatch, get_rope_switch_length
from lingauge.engines.sampler import sample_tokens
from lingauge.engines.stopping import SequenceState, StoppingCriteria

_LONG_OUTPUT_TOKENS = 96
_PREFILL_TOKENS_BY_DEVICE = {"cpu": 1024}
_GPU_PREFILL_TOKENS = 16_384
_MAX_WAIT_BATCHES = 16
"""Long sequences wait for at most this many batches of short ones, so that their cells finish promptly."""


class ContinuousBatcher:
    def __init__(
        self, model: Any, batch_size: AdaptiveBatchSize, stopping_criteria: StoppingCriteria
    ) -> None:
        self._model, self._batch_size, self._stopping_criteria = model, batch_size, stopping_criteria
        self._short_batch, self._long_batch = CachedBatch(model), CachedBatch(model)
        self._waiting: deque[SequenceState] = deque()
        self._in_flight: list[SequenceState] = []
        self._finished_while_long_waits = 0
        # A longer sequence is prefilled again and decoded alone, or LongRoPE would rescale its batch.
        self._rope_switch_length = get_rope_switch_length(model.config)

    def generate_sequences(self, sequences: Iterator[SequenceState]) -> Iterator[SequenceState]:
        """Yield each of `sequences` when it has finished."""
        while True:
            while len(self._waiting) + len(self._in_flight) < self._batch_size.size and (
                sequence := next(sequences, None)
            ):
                if sequence.finish:
                    yield sequence
                else:
                    self._waiting.append(sequence)
            if not self._waiting and not self._in_flight:
                return
            try:
                with torch.inference_mode():
                    self._run_next_step()
            except RuntimeError as error:
                self._batch_size.shrink_after_error(error, len(self._in_flight))
                self._requeue_sequences()
            finished = [sequence for sequence in self._in_flight if sequence.finish]
            self._in_flight = [sequence for sequence in self._in_flight if not sequence.finish]
            self._batch_size.record_finished(len(finished))
            self._finished_while_long_waits = (
                self._finished_while_long_waits + len(finished) if self._long_batch.sequences else 0
            )
            yield from finished

    def _run_next_step(self) -> None:
        short_batch, long_batch, batch_size = self._short_batch, self._long_batch, self._batch_size.size
        if (
            2 * len(long_batch.sequences) >= batch_size
            or self._finished_while_long_waits > _MAX_WAIT_BATCHES * batch_size
        ):
            self._decode_batch(long_batch)
        elif admitted := self._admit_sequences():
            self._prefill_sequences(admitted)
        elif short_batch.sequences:
            self._decode_batch(short_batch)
        else:
            self._decode_batch(long_batch)

    def _admit_sequences(self) -> list[SequenceState]:
        """Dequeue the sequences to prefill. A prefill costs a forward pass, so wait for 25% free slots."""
        free_slot_count = self._batch_size.size - len(self._in_flight)
        if self._short_batch.sequences and 4 * free_slot_count < self._batch_size.size:
            return []
        sequences: list[SequenceState] = []
        width = max((sequence.length for sequence in self._short_batch.sequences), default=0)
        while self._waiting and len(sequences) < free_slot_count:
            width = max(width, self._waiting[0].length)
            if not self._batch_size.can_fit(len(self._short_batch.sequences) + len(sequences) + 1, width):
                break
            sequences.append(self._waiting.popleft())
        self._in_flight += sequences
        return sequences

    def _prefill_sequences(self, sequences: list[SequenceState]) -> None:
        self._decode_unbatched(
            [sequence for sequence in sequences if sequence.length > self._rope_switch_length]
        )
        sequences = sorted(
            (sequence for sequence in sequences if not sequence.finish), key=lambda sequence: -sequence.length
        )
        token_budget = _PREFILL_TOKENS_BY_DEVICE.get(self._model.device.type, _GPU_PREFILL_TOKENS)
        while sequences:
            count = max(1, token_budget // sequences[0].length)
            batch = CachedBatch(self._model)
            self._sample_tokens(batch, batch.prefill_sequences(sequences[:count]))
            self._short_batch.add_sequences(batch, self._get_active_sequences(batch))
            del sequences[:count]

    def _decode_batch(self, batch: CachedBatch) -> None:
        self._sample_tokens(batch, batch.decode_step())
        sequences = self._get_active_sequences(batch)
        if batch is self._short_batch:
            long_sequences = [
                sequence
                for sequence in sequences
                if len(sequence.output) > max(_LONG_OUTPUT_TOKENS, len(sequence.prompt))
            ]
            self._long_batch.add_sequences(batch, long_sequences)
            sequences = [sequence for sequence in sequences if sequence not in long_sequences]
        batch.retain_sequences(sequences)

    def _get_active_sequences(self, batch: CachedBatch) -> list[SequenceState]:
        """Return the unfinished sequences of `batch`, after finishing any past LongRoPE's switch length."""
        self._decode_unbatched(
            [
                sequence
                for sequence in batch.sequences
                if not sequence.finish and sequence.length > self._rope_switch_length
            ]
        )
        return [sequence for sequence in batch.sequences if not sequence.finish]

    def _decode_unbatched(self, sequences: list[SequenceState]) -> None:
        for sequence in sequences:
            batch = CachedBatch(self._model)
            self._sample_tokens(batch, batch.prefill_sequences([sequence]))
            while not sequence.finish:
                self._sample_tokens(batch, batch.decode_step())

    def _sample_tokens(self, batch: CachedBatch, logits: Any) -> None:
        seeds_and_steps = [(sequence.request.seed, len(sequence.output)) for sequence in batch.sequences]
        tokens = sample_tokens(logits, seeds_and_steps, self._stopping_criteria.sampling).tolist()
        for sequence, token in zip(batch.sequences, tokens, strict=True):
            self._stopping_criteria.append_token(sequence, token)

    def _requeue_sequences(self) -> None:
        """Free the caches and requeue the unfinished sequences, which keep their generated tokens."""
        self._waiting.extendleft(sequence for sequence in reversed(self._in_flight) if not sequence.finish)
        self._in_flight = [sequence for sequence in self._in_flight if sequence.finish]
        self._short_batch, self._long_batch = CachedBatch(self._model), CachedBatch(self._model)
