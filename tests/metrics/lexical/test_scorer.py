import gc
import sys
import weakref

import numpy as np
import pytest
from lexical_libraries import assert_sacrebleu_statistics, compute_statistics
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

from lingauge.errors import InputError
from lingauge.io.text import MAX_SEGMENT_CHARACTERS
from lingauge.metrics.base import Output, Reference, ScoringTask
from lingauge.metrics.lexical.scorer import LexicalScorer

METRICS = ["bleu", "chrf++", "rouge_l", "meteor"]


@pytest.mark.parametrize("language", ["eng_Latn", "zho_Hans"])
def test_a_score_does_not_depend_on_what_was_scored_before(language):
    reference = Reference(language, ["The cats sat, twice.", "今天 dogs ran."])
    outputs = [
        Output(["new words here", ""]),
        Output(["the cat sat.", "今天 dog ran"]),
        Output(["a", "dogs,"]),
    ]
    tasks = [
        ScoringTask("", metric, reference, output)
        for output, metrics in zip(outputs, [METRICS[:2], METRICS[::-1], METRICS], strict=True)
        for metric in metrics
    ]
    results = list(LexicalScorer({}).score(tasks))
    assert [task for task, _ in results] == tasks
    for task, [actual] in results:
        expected = compute_statistics([task.metric], task.output.segments, reference.segments, language)[
            task.metric
        ]
        np.testing.assert_array_equal(actual.statistics, expected.statistics)


def test_a_chunk_is_tokenized_once_for_all_systems(monkeypatch):
    tokenized_chunks, original = [], Tokenizer13a.__call__

    def record_call(self, line):
        tokenized_chunks.extend(line.split())
        return original(self, line)

    record_call.cache_clear = original.cache_clear
    monkeypatch.setattr(Tokenizer13a, "__call__", record_call)
    reference = Reference("eng_Latn", ["one. two, one."])
    tasks = [ScoringTask("", "bleu", reference, Output([text])) for text in ("two, three!", "three! one.")]
    list(LexicalScorer({}).score(tasks))
    assert sorted(filter(str.isascii, tokenized_chunks)) == ["one.", "three!", "two,"]


def test_memory_is_constant_over_many_cells():
    live_objects = weakref.WeakSet()

    def generate_tasks():
        for cell in range(300):
            text = [f"word{cell}x{n} and, more{cell}." for n in range(20)]
            reference, output = Reference(["eng_Latn", "zho_Hans"][cell % 2], text), Output(text[::-1])
            live_objects.update((reference, output))
            yield from (ScoringTask("", metric, reference, output) for metric in METRICS)

    blocks = []
    for number, _ in enumerate(LexicalScorer({}).score(generate_tasks())):
        assert len(live_objects) <= 6
        if number in (200, 1192):
            gc.collect()
            blocks.append(sys.getallocatedblocks())
    assert blocks[1] - blocks[0] < 500


def test_loops_of_one_word():
    loop = ["die " * 1024, "哈" * 1024]
    assert_sacrebleu_statistics(loop, ["die Katze die", "哈哈"], "zho_Hans", "zh")
    actual = compute_statistics(METRICS, loop[:1], loop[:1], "deu_Latn")
    assert actual["rouge_l"].statistics[0, 0] == 1
    assert actual["meteor"].statistics[0, 0] == pytest.approx(1 - 0.5 / 1024**3)


def test_the_longest_reference_is_scored_and_a_longer_one_rejected():
    max_length = "ab " * (MAX_SEGMENT_CHARACTERS // 3) + "c"
    actual = compute_statistics(METRICS, [max_length], [max_length])
    assert actual["bleu"].statistics[0, :3].tolist() == [MAX_SEGMENT_CHARACTERS // 3 + 1] * 3
    with pytest.raises(InputError, match="limit for one segment"):
        compute_statistics(["bleu"], ["a"], [max_length + "d"])


def test_a_models_loop_past_the_limit_for_files_is_scored():
    loop = ["die " + "=" * 128 * 1024]
    assert len(loop[0]) > MAX_SEGMENT_CHARACTERS
    assert_sacrebleu_statistics(loop, ["die Katze"], "deu_Latn", "13a")
    actual = compute_statistics([*METRICS, "diagnostics"], loop, ["die Katze"], "deu_Latn")
    assert actual["rouge_l"].statistics[0, 0] == 2 / 3


def test_unequal_lengths_and_other_metrics_are_rejected():
    with pytest.raises(InputError, match="1 translations for 2"):
        compute_statistics(["bleu"], ["a"], ["a", "b"])
    with pytest.raises(InputError, match="'comet' is not a lexical"):
        compute_statistics(["comet"], ["a"], ["a"])


def test_scores_are_correct_after_the_shared_vocabulary_is_reset():
    reference = Reference("eng_Latn", ["the cat sat"])
    outputs = [Output([f"the cat {str(number) * 3000}"]) for number in range(10)]
    actual = LexicalScorer({}).score(ScoringTask("", "rouge_l", reference, output) for output in outputs)
    assert [measure.statistics[0, 0] for _, [measure] in actual] == [2 / 3] * 10
