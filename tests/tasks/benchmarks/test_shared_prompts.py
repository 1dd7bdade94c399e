"""Scores from a shared prompt, compared with a separate forward pass for each choice."""

import random

import pytest
import torch
from engines import tiny

from lingauge.tasks.benchmarks.shared_prompts import can_share_prompts, score_choices


def build_pairs(lengths, choice_lengths):
    random_generator = random.Random(0)

    def sample_tokens(count):
        return tuple(random_generator.choices(range(len(tiny.VOCABULARY)), k=count))

    return [
        (prompt, sample_tokens(count)) for prompt in map(sample_tokens, lengths) for count in choice_lengths
    ]


def score_separately(model, prompt, choice):
    with torch.no_grad():
        logprobs = model(torch.tensor([prompt + choice])).logits[0, len(prompt) - 1 : -1].log_softmax(-1)
    return float(sum(row[token] for row, token in zip(logprobs, choice, strict=True)))


@pytest.mark.parametrize("architecture", ["llama", "qwen3", "gemma3", "mistral", "phi3"])
def test_scores_equal_those_of_separate_forward_passes(architecture):
    model = tiny.build_language_model(architecture)
    assert can_share_prompts(model)
    pairs = build_pairs([1, 30, 28, 29, 9], [1, 2, 9, 4, 0]) + build_pairs([31, 50, 48], [1, 1])
    scores = [score for score, _ in score_choices(model, pairs, None)]
    assert scores == pytest.approx([score_separately(model, *pair) for pair in pairs], abs=1e-3)


def test_only_the_argmax_continuation_is_greedy():
    model, tokens = tiny.build_language_model(), (1, 20, 21)
    for _ in range(3):
        tokens += (int(model(torch.tensor([tokens])).logits[0, -1].argmax()),)
    prompt, greedy_tokens = tokens[:3], tokens[3:]
    pairs = [
        (prompt, choice)
        for choice in (greedy_tokens, greedy_tokens[:1], (*greedy_tokens[:2], greedy_tokens[2] ^ 1))
    ]
    assert [greedy for _, greedy in score_choices(model, pairs, None)] == [True, True, False]


@pytest.mark.parametrize("architecture", ["phi3_longrope", "lfm2"])
def test_longrope_and_hybrid_models_cannot_share_prompts(architecture):
    assert not can_share_prompts(tiny.build_language_model(architecture))


@pytest.mark.parametrize(("batch_size", "max_rows"), [(None, 11), (2, 2)])
def test_each_prompt_is_prefilled_once_with_little_padding(batch_size, max_rows):
    model, input_shapes, lengths = tiny.build_language_model(), [], range(20, 201, 2)
    model.get_input_embeddings().register_forward_hook(
        lambda _, inputs, __: input_shapes.append(inputs[0].shape)
    )
    score_choices(model, build_pairs(lengths, [1] * 4), batch_size)
    assert sum(lengths) <= sum(shape.numel() for shape in input_shapes) <= 1.1 * sum(lengths)
    assert max(rows for rows, _ in input_shapes) == max_rows
    input_shapes.clear()
    score_choices(model, build_pairs([100], [5] * 4), batch_size)
    assert input_shapes == [(1, 100), (4, 4)]
