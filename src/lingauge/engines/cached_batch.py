"""A batch with a shared key-value cache, which sequences can leave or join between decoding steps."""

import inspect
from collections.abc import Sequence
from typing import Any

import torch
from transformers.cache_utils import DynamicCache, DynamicLayer, DynamicSlidingWindowLayer

from lingauge.engines.stopping import SequenceState


def can_join_rows(model: Any) -> bool:
    """Return whether `CachedBatch` supports `model`: its only state must be a per-token key-value cache."""
    text_config = model.config.get_text_config(decoder=True)
    layers = DynamicCache(config=model.config).layers
    return (
        {"position_ids", "logits_to_keep"} <= inspect.signature(model.forward).parameters.keys()
        and model._supports_default_dynamic_cache()
        and not getattr(text_config, "num_kv_shared_layers", 0)
        and all(type(layer) in (DynamicLayer, DynamicSlidingWindowLayer) for layer in layers)
    )


def get_cache_argument(model: Any) -> str:
    """Return the name of the cache parameter of `model.forward`, which varies with transformers' release."""
    return "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"


def get_rope_switch_length(config: Any) -> float:
    """Return the length above which LongRoPE rescales all positions of a batch; infinity without LongRoPE.

    `config` is a model's config. Phi-3.5 and Phi-4-mini use LongRoPE.
    """
    rope = getattr(config.get_text_config(decoder=True), "rope_parameters", None) or {}
    return float(rope["original_max_position_embeddings"] if rope.get("rope_type") == "longrope" else "inf")


def pad_left(sequences: Sequence[list[int]], device: Any) -> tuple[Any, Any]:
    """Return `sequences` as a left-padded tensor of token ids on `device`, and its attention mask."""
    width = max(map(len, sequences))
    ids = [[0] * (width - len(tokens)) + tokens for tokens in sequences]
    mask = [[0] * (width - len(tokens)) + [1] * len(tokens) for tokens in sequences]
    return torch.tensor(ids, device=device), torch.tensor(mask, device=device)


class CachedBatch:
    """Sequences and their key-value cache. Each is left-padded and ends at the cache's last column.

    A distance in columns therefore equals a distance in tokens, so the model's sliding-window masks stay
    correct. The cache contains every token of a sequence except the newest.
    """

    def __init__(self, model: Any) -> None:
        self._model = model
        self._cache_argument = get_cache_argument(model)
        self._cache: Any = DynamicCache()
        self.sequences: list[SequenceState] = []

    def prefill_sequences(self, sequences: list[SequenceState]) -> Any:
        """Prefill an empty batch with `sequences`, and return the next-token logits of each."""
        self.sequences = sequences
        ids, mask = pad_left(
            [sequence.prompt + sequence.output for sequence in sequences], self._model.device
        )
        return self._compute_logits(ids, mask, (mask.cumsum(dim=1) - 1).clamp(min=0))

    def decode_step(self) -> Any:
        """Run the model on each sequence's newest token, and return the next-token logits."""
        device = self._model.device
        ids, positions = torch.tensor(
            [(sequence.output[-1], sequence.length - 1) for sequence in self.sequences], device=device
        ).T
        distances_from_end = torch.arange(self._cache.get_seq_length(), -1, -1, device=device)
        return self._compute_logits(
            ids[:, None], (distances_from_end <= positions[:, None]).long(), positions[:, None]
        )

    def retain_sequences(self, sequences: list[SequenceState]) -> None:
        """Drop all but `sequences`, and the cache columns that only the dropped ones used."""
        if len(sequences) < len(self.sequences):
            self._rebuild_cache([(self, sequences)])

    def add_sequences(self, other: "CachedBatch", sequences: list[SequenceState]) -> None:
        """Copy `sequences` and their cache entries from the batch `other`."""
        if sequences:
            self._rebuild_cache([(self, self.sequences), (other, sequences)])

    def _rebuild_cache(self, sources: list[tuple["CachedBatch", list[SequenceState]]]) -> None:
        parts = [
            (batch, [batch.sequences.index(sequence) for sequence in sequences])
            for batch, sequences in sources
            if sequences
        ]
        sequences = [sequence for _, selected in sources for sequence in selected]
        cache = DynamicCache()
        if sequences:
            width = max(sequence.length for sequence in sequences) - 1
            indices = [torch.tensor(selection, device=self._model.device) for _, selection in parts]
            for layer_index, layers in enumerate(
                zip(*(batch._cache.layers for batch, _ in parts), strict=True)
            ):
                keys = _stack_states([layer.keys for layer in layers], indices, width)
                values = _stack_states([layer.values for layer in layers], indices, width)
                cache.update(keys, values, layer_index)
                if self.sequences and layer_index < len(self._cache.layers):  # Limits peak memory.
                    self._cache.layers[layer_index].keys = self._cache.layers[layer_index].values = None
        self._cache, self.sequences = cache, sequences

    def _compute_logits(self, ids: Any, mask: Any, positions: Any) -> Any:
        return self._model(
            input_ids=ids,
            attention_mask=mask,
            position_ids=positions,
            use_cache=True,
            logits_to_keep=1,
            **{self._cache_argument: self._cache},
        ).logits[:, -1]


def _stack_states(states: list[Any], indices: list[Any], width: int) -> Any:
    """Concatenate the `indices` rows of each of `states`, left-truncated or left-padded to `width`."""
    parts = []
    for state, index in zip(states, indices, strict=True):
        part = state[:, :, -width:].index_select(0, index.to(state.device))
        padding_width = width - part.shape[2]
        parts.append(torch.nn.functional.pad(part, (0, 0, padding_width, 0)) if padding_width else part)
    return torch.cat(parts) if len(parts) > 1 else parts[0]
