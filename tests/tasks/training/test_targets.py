"""SFT labels, GRPO rewards and the majority baseline."""

import pytest
from training_data import TEMPLATE, build_tiny_tokenizer

from lingauge.engines.base import ModelSpec
from lingauge.tasks.training.examples import Example
from lingauge.tasks.training.tables import compute_majority_scores
from lingauge.tasks.training.targets import IGNORE_INDEX, TrainingTargets

REASONING_TEMPLATE = TEMPLATE.replace("<assistant>", "<assistant><think>\n")
END_TOKEN = 2


def create_targets(template=TEMPLATE, thinking=False):
    tokenizer = build_tiny_tokenizer(template)
    return TrainingTargets(
        tokenizer, ModelSpec("transformers", thinking=thinking), 999, {1, END_TOKEN}
    ), tokenizer


@pytest.mark.parametrize(
    ("template", "thinking", "prompt_suffix", "completion"),
    [
        (TEMPLATE, False, "", "<answer>T</answer><end>"),
        (TEMPLATE, True, "", "<think>\nSo.\n</think>\n\n<answer>T</answer><end>"),
        (REASONING_TEMPLATE, True, "<think>\n", "So.\n</think>\n\n<answer>T</answer><end>"),
        (REASONING_TEMPLATE, False, "<think>\n\n</think>\n\n", "<answer>T</answer><end>"),
    ],
)
def test_loss_covers_only_the_completion_after_the_evaluation_prompt(
    template, thinking, prompt_suffix, completion
):
    targets, tokenizer = create_targets(template, thinking)
    row = targets.encode_example(Example("eng_Latn", "verification", "Is it?", "T", "So."))
    start = row["labels"].count(IGNORE_INDEX)
    assert tokenizer.decode(row["input_ids"][:start]) == "<s><user>Is it?<end><assistant>" + prompt_suffix
    assert row["labels"][start:] == row["input_ids"][start:]
    assert tokenizer.decode(row["labels"][start:]) == completion


def test_literal_end_of_turn_text_is_not_encoded_as_the_special_token():
    row = create_targets(thinking=True)[0].encode_example(
        Example("eng_Latn", "open", "<end>?", "a <end> b", "<end>")
    )
    assert row["input_ids"].count(END_TOKEN) == 2


@pytest.mark.parametrize(
    ("template", "task", "gold", "completion", "reward"),
    [
        (TEMPLATE, "numerical", "[1, 2]", "<answer>[2, 3]</answer><end>", 1 / 3),
        (TEMPLATE, "open", "a b c d", "<answer>a b</answer>", 2 / 3),
        (TEMPLATE, "verification", "T", "T", 0),
        (TEMPLATE, "verification", "T", "<answer>T</answer><answer>F</answer>", 0),
        (TEMPLATE, "verification", "T", "<think><answer>T</answer></think>", 0),
        (REASONING_TEMPLATE, "verification", "T", "<answer>T</answer>", 0),
        (REASONING_TEMPLATE, "verification", "T", "so</think><answer>T</answer>", 1),
    ],
)
def test_the_reward_is_the_task_score(template, task, gold, completion, reward):
    targets, tokenizer = create_targets(template, thinking=True)
    tokens = tokenizer.encode(completion, add_special_tokens=False)
    assert targets.task_score([tokens], [task], [gold], ["eng_Latn"]) == [pytest.approx(reward)]


def test_the_majority_baseline_predicts_the_most_frequent_answer_per_task():
    golds = [("verification", "F"), ("verification", "T"), ("verification", "t")]
    golds += [("numerical", "[1, 2]"), ("numerical", "[2.0]"), ("numerical", "[2]")]
    items = [
        {"model": "m", "benchmark": "b", "language": "eng_Latn", "task": t, "answer": a} for t, a in golds
    ]
    assert compute_majority_scores(items) == [0, 1, 1, 0.5, 1, 1]
