"""Log-likelihoods on transformers, with one prefill per prompt and logits only for its choices."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from transformers import DynamicCache

from lingauge.engines.cached_batch import can_join_rows, get_cache_argument, get_rope_switch_length, pad_left

Tokens = tuple[int, ...]
Scores = dict[tuple[Tokens, Tokens], tuple[float, bool]]

_MAX_BATCH_TOKENS = 4096
_MAX_PADDING_SHARE = 0.1


def can_share_prompts(model: Any) -> bool:
    """Return False under LongRoPE, where a choice can change the position encoding of its prompt."""
    return can_join_rows(model) and get_rope_switch_length(model.config) == math.inf


def score_choices(
    model: Any, pairs: Sequence[tuple[Tokens, Tokens]], batch_size: int | None
) -> list[tuple[float, bool]]:
    """Return the log-likelihood of the choice in each of `pairs`, and whether it is the greedy one."""
    choices: dict[Tokens, list[Tokens]] = {}
    for prompt, choice in pairs:
        choices.setdefault(prompt, []).append(choice)
    scores: Scores = {}
    with torch.inference_mode():
        for prompts in _iterate_batches(choices, batch_size):
            scores |= _score_batch(model, {prompt: choices[prompt] for prompt in prompts})
    return [scores[pair] for pair in pairs]


def _list_stems(choices: list[Tokens]) -> list[Tokens]:
    """Return the distinct inputs that follow the prompt: each of `choices` without its last token."""
    return sorted({choice[:-1] for choice in choices if len(choice) > 1})


def _iterate_batches(choices: dict[Tokens, list[Tokens]], batch_size: int | None) -> Iterator[list[Tokens]]:
    batch: list[Tokens] = []
    batch_tokens = 0
    for prompt in sorted(choices, key=len, reverse=True):
        tokens = sum(len(prompt) + len(stem) for stem in _list_stems(choices[prompt])) or len(prompt)
        if batch and (
            len(batch) == batch_size
            or batch_tokens + tokens > _MAX_BATCH_TOKENS
            or len(prompt) < (1 - _MAX_PADDING_SHARE) * len(batch[0])
        ):
            yield batch
            batch, batch_tokens = [], 0
        batch.append(prompt)
        batch_tokens += tokens
    if batch:
        yield batch


def _score_batch(model: Any, choices: dict[Tokens, list[Tokens]]) -> Scores:
    stems = [
        (row, stem)
        for row, prompt_choices in enumerate(choices.values())
        for stem in _list_stems(prompt_choices)
    ]
    cache = DynamicCache() if stems else None
    ids, mask = pad_left(list(map(list, choices)), model.device)
    prompt_logits = _compute_logits(model, ids, mask, cache, logit_count=1)
    stem_logits = {}
    if cache is not None:
        rows = torch.tensor([row for row, _ in stems], device=model.device)
        cache.reorder_cache(rows)
        # Padded on the right, so that each stem directly follows its prompt.
        ids, stem_mask = (
            tensor.flip(1) for tensor in pad_left([[*stem[::-1]] for _, stem in stems], rows.device)
        )
        logits = _compute_logits(
            model, ids, torch.cat([mask[rows], stem_mask], dim=1), cache, logit_count=ids.shape[1]
        )
        stem_logits = dict(zip(stems, logits, strict=True))

    scores = {}
    for row, (prompt, prompt_choices) in enumerate(choices.items()):
        for choice in prompt_choices:
            logits = prompt_logits[row]
            if len(choice) > 1:
                logits = torch.cat([logits, stem_logits[row, choice[:-1]]])
            # In half precision, close choices would round to a tie, and the first would be selected.
            logprobs = logits[: len(choice)].float().log_softmax(dim=-1)
            tokens = torch.tensor(choice, dtype=torch.long, device=logprobs.device)
            loglikelihood = logprobs.gather(1, tokens[:, None]).sum()
            scores[prompt, choice] = float(loglikelihood), bool((logprobs.argmax(dim=-1) == tokens).all())
    return scores


def _compute_logits(model: Any, ids: Any, mask: Any, cache: Any, *, logit_count: int) -> Any:
    return model(
        input_ids=ids,
        attention_mask=mask,
        position_ids=(mask.cumsum(dim=1) - 1).clamp(min=0)[:, -ids.shape[1] :],
        use_cache=cache is not None,
        logits_to_keep=logit_count,
        **{get_cache_argument(model): cache},
    ).logits
