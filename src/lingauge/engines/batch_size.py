"""A batch size that halves after an out-of-memory error and grows back as sequences finish."""

from typing import Any

import torch

from lingauge.errors import ExecutionError

_BATCH_SIZE_BY_DEVICE = {"cpu": 32, "mps": 16}
_GPU_BATCH_SIZE = 128
_TOKENS_PER_SEQUENCE = 1024


class AdaptiveBatchSize:
    def __init__(self, batch_size: int | None, device: Any) -> None:
        self._max_size = self.size = batch_size or _BATCH_SIZE_BY_DEVICE.get(device.type, _GPU_BATCH_SIZE)
        self._finished_count = 0

    def can_fit(self, sequence_count: int, padded_length: int) -> bool:
        """Return whether `sequence_count` sequences padded to `padded_length` tokens fit in one batch.

        Long prompts get smaller batches, since on a CPU the OOM killer ends the process with no exception.
        """
        return sequence_count == 1 or (
            sequence_count <= self.size and sequence_count * padded_length <= self.size * _TOKENS_PER_SEQUENCE
        )

    def shrink_after_error(self, error: RuntimeError, sequence_count: int) -> None:
        """Set the size to half of `sequence_count`, the number of sequences in the batch that raised `error`.

        Raise unless `error` is an out-of-memory error and a smaller batch is possible.
        """
        is_out_of_memory = isinstance(error, torch.OutOfMemoryError) or any(
            phrase in str(error) for phrase in ("MPS backend out of memory", "can't allocate memory")
        )
        if not is_out_of_memory:
            raise error
        if sequence_count <= 1:
            raise ExecutionError(
                "The model ran out of memory on a single segment. Raise `gpus`, or lower `context_length`."
            ) from error
        self.size, self._finished_count = sequence_count // 2, 0

    def record_finished(self, sequence_count: int) -> None:
        """Count `sequence_count` finished sequences, and grow after eight batches without an error."""
        self._finished_count += sequence_count
        if self._finished_count >= 8 * self.size:
            self.size, self._finished_count = min(self._max_size, self.size + 1 + self.size // 4), 0
