import pytest
import torch

from lingauge.engines.base import Sampling
from lingauge.engines.sampler import sample_tokens
from lingauge.errors import ExecutionError

SAMPLE_COUNT = 4000


@pytest.mark.parametrize(
    ("sampling", "weights"),
    [
        (Sampling(), [0, 1, 0, 0]),
        (Sampling(temperature=1), [2, 4, 1, 3]),
        (Sampling(temperature=0.5), [4, 16, 1, 9]),
        (Sampling(temperature=1, top_k=3), [2, 4, 0, 3]),
        (Sampling(temperature=1, top_k=99), [2, 4, 1, 3]),
        (Sampling(temperature=1, top_p=0.75), [2, 4, 0, 3]),
        (Sampling(temperature=1, top_p=0.75, top_k=3), [0, 4, 0, 3]),  # 7/9 of what top_k leaves.
    ],
)
@pytest.mark.parametrize("varying", ["seed", "step"])
def test_token_frequencies_match_the_sampling_settings(sampling, weights, varying):
    logits = torch.tensor([0.2, 0.4, 0.1, 0.3]).log().expand(SAMPLE_COUNT, -1)
    seeds_and_steps = [(index, 0) if varying == "seed" else (7, index) for index in range(SAMPLE_COUNT)]
    frequencies = (
        sample_tokens(logits, seeds_and_steps, sampling).bincount(minlength=4) / SAMPLE_COUNT
    ).tolist()
    assert frequencies == pytest.approx([weight / sum(weights) for weight in weights], abs=0.03)
    assert [frequency > 0 for frequency in frequencies] == [weight > 0 for weight in weights]


@pytest.mark.parametrize("logit", [torch.nan, torch.inf])
def test_non_finite_logits_raise(logit):
    with pytest.raises(ExecutionError, match="dtype"):
        sample_tokens(torch.tensor([[0.0, logit]]), [(0, 0)], Sampling())
