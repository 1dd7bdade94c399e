"""Batches token sequences of similar length, within a token budget that halves on out-of-memory errors."""

import itertools
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch

from lingauge.errors import ExecutionError

MAX_PADDING = 0.08
log = logging.getLogger(__name__)


class Batch(NamedTuple):
    rows: list[int]
    """Indices into the list of sequences."""
    ids: torch.Tensor
    mask: torch.Tensor


@dataclass
class Batcher:
    device: torch.device
    token_budget: int
    """Tokens in one batch, padding included. A longer sequence runs alone."""

    def run_batches[T](
        self, sequences: Sequence[Sequence[int]], pad_id: int, forward: Callable[[Batch], T]
    ) -> list[tuple[list[int], T]]:
        """Return each batch's indices into `sequences` with its output from `forward`.

        The longest sequences run first, so that an excessive budget fails on the first batch.
        """
        order = sorted(range(len(sequences)), key=lambda row: -len(sequences[row]))
        lengths = np.array([len(sequences[row]) for row in order])
        outputs = []
        start = 0
        while start < len(order):
            end = start + self._compute_batch_size(lengths[start:])
            rows = order[start:end]
            mask = np.arange(lengths[start]) < lengths[start:end, None]
            ids = np.full(mask.shape, pad_id, np.int64)
            ids[mask] = list(itertools.chain.from_iterable(sequences[row] for row in rows))
            try:
                outputs.append(
                    (rows, forward(Batch(rows, self._convert_to_tensor(ids), self._convert_to_tensor(mask))))
                )
                start = end
            except torch.OutOfMemoryError as error:
                self._halve_budget(ids.shape, error)
        return outputs

    def _compute_batch_size(self, lengths: Any) -> int:
        candidate_lengths = lengths[: max(1, self.token_budget // lengths[0])]
        fill_ratios = np.cumsum(candidate_lengths) / (np.arange(1, len(candidate_lengths) + 1) * lengths[0])
        return int(np.count_nonzero(fill_ratios >= 1 - MAX_PADDING))

    def _convert_to_tensor(self, array: Any) -> torch.Tensor:
        return torch.from_numpy(array).to(self.device, torch.long)

    def _halve_budget(self, shape: tuple[int, ...], error: Exception) -> None:
        row_count, width = shape
        if row_count == 1:
            raise ExecutionError(
                f"The GPU ran out of memory on one segment of {width} tokens. "
                "Use a GPU with more free memory, or a smaller checkpoint."
            ) from error
        self.token_budget = row_count * width // 2
        log.warning("Out of GPU memory: continuing with batches of %d tokens.", self.token_budget)


def merge_batch_outputs(outputs: Sequence[tuple[list[int], torch.Tensor]]) -> torch.Tensor:
    """Return the batch `outputs` as one tensor, in the order of the original sequences."""
    rows = np.concatenate([rows for rows, _ in outputs])
    return torch.cat([output for _, output in outputs])[torch.from_numpy(np.argsort(rows))]
