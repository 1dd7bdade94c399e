import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from lingauge.errors import ExecutionError
from lingauge.metrics.neural.batching import Batcher, merge_batch_outputs

CPU = torch.device("cpu")


def sum_token_ids(batch):
    return (batch.ids * batch.mask).sum(dim=1)


@given(st.lists(st.lists(st.integers(1, 99), min_size=1, max_size=30), min_size=1), st.integers(1, 200))
def test_results_are_in_order_and_batches_within_the_budget(sequences, token_budget):
    def run_forward_pass(batch):
        assert batch.ids.numel() <= token_budget or len(batch.rows) == 1
        assert batch.mask.float().mean() > 0.9
        assert (batch.ids[batch.mask == 0] == -1).all()
        return sum_token_ids(batch)

    assert merge_batch_outputs(
        Batcher(CPU, token_budget).run_batches(sequences, -1, run_forward_pass)
    ).tolist() == list(map(sum, sequences))


def test_batches_fill_the_budget():
    outputs = Batcher(CPU, 100).run_batches([[1] * 10] * 25, 0, sum_token_ids)
    assert [len(rows) for rows, _ in outputs] == [10, 10, 5]


def test_running_out_of_memory_halves_the_batch_and_loses_nothing():
    sizes = []

    def run_forward_pass(batch):
        sizes.append(len(batch.rows))
        if len(batch.rows) > 2:
            raise torch.OutOfMemoryError
        return sum_token_ids(batch)

    outputs = Batcher(CPU, 1000).run_batches([[n] * 10 for n in range(8)], 0, run_forward_pass)
    assert merge_batch_outputs(outputs).tolist() == [10 * n for n in range(8)]
    assert sizes == [8, 4, 2, 2, 2, 2]


def test_a_segment_that_never_fits_is_an_error_and_no_score():
    def run_forward_pass(batch):
        raise torch.OutOfMemoryError

    with pytest.raises(ExecutionError, match="one segment of 3 tokens"):
        Batcher(CPU, 1000).run_batches([[1, 2, 3]] * 5, 0, run_forward_pass)
