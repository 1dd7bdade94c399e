"""Next-token sampling from a per-sequence seed, independent of the rest of the batch."""

from collections.abc import Sequence
from typing import Any

import torch

from lingauge.engines.base import Sampling
from lingauge.errors import ExecutionError


def sample_tokens(logits: Any, seeds_and_steps: Sequence[tuple[int, int]], sampling: Sampling) -> Any:
    """Return one token per row of `logits`. `seeds_and_steps` has each row's seed and output length."""
    logits = logits.float()
    max_logits, greedy_tokens = logits.max(dim=-1)
    if not max_logits.isfinite().all():
        raise ExecutionError(
            "The logits contain NaN or infinity. Set the model's `dtype` to bfloat16 or float32."
        )
    if sampling.temperature == 0:
        return greedy_tokens

    logits = (logits - max_logits[:, None]) / sampling.temperature
    if 0 < sampling.top_k < logits.shape[-1]:
        logits.masked_fill_(logits < logits.topk(sampling.top_k).values[:, -1:], -torch.inf)
    probabilities = logits.softmax(dim=-1)
    # The Gumbel-max trick, as probability over exponential noise. Unlike inverse-CDF sampling, it is
    # insensitive to the rounding differences between batches.
    perturbed_scores = probabilities / _sample_exponential_noise(probabilities, seeds_and_steps)
    tokens = perturbed_scores.argmax(dim=-1)
    if sampling.top_p < 1:
        _restrict_to_nucleus(tokens, perturbed_scores, probabilities, sampling.top_p)
    return tokens


def _sample_exponential_noise(probabilities: Any, seeds_and_steps: Sequence[tuple[int, int]]) -> Any:
    uniform = torch.empty_like(probabilities)
    generator = torch.Generator(probabilities.device)
    for row, (seed, step) in zip(uniform, seeds_and_steps, strict=True):
        row.uniform_(generator=generator.manual_seed((seed * 1_000_003 + step) % 2**32))
    return uniform.clamp_(1e-12, 1 - 2**-24).log_().neg_()


def _restrict_to_nucleus(tokens: Any, perturbed_scores: Any, probabilities: Any, top_p: float) -> None:
    """Resample each of `tokens` outside the `top_p` nucleus among more probable tokens, with no sort."""
    row_indices = torch.arange(len(tokens), device=tokens.device)
    while len(row_indices):
        is_more_probable = probabilities > probabilities.gather(1, tokens[row_indices, None])
        is_outside_nucleus = ((probabilities * is_more_probable).sum(dim=-1) >= top_p) & is_more_probable.any(
            dim=-1
        )
        row_indices, probabilities = row_indices[is_outside_nucleus], probabilities[is_outside_nucleus]
        tokens[row_indices] = (perturbed_scores[row_indices] * is_more_probable[is_outside_nucleus]).argmax(
            dim=-1
        )
