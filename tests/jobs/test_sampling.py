import hashlib
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lingauge.jobs.sampling import sample_indices

IDS = list("abcdefghij")


@given(st.lists(st.sampled_from("abcde"), min_size=1, max_size=30), st.integers(1, 31), st.integers(0, 9))
def test_each_document_is_sampled_in_proportion_to_its_size(documents, limit, seed):
    indices = sample_indices(list(map(str, range(len(documents)))), documents, limit, seed)
    assert indices == sorted(set(indices))
    assert len(indices) == min(limit, len(documents))
    counts = Counter(documents[index] for index in indices)
    for name, size in Counter(documents).items():
        assert abs(counts[name] - size * len(indices) / len(documents)) < 1


@pytest.mark.parametrize("documents", [IDS, list("aaaaaaaaaa"), list("abbbbbbbcd"), ["", "", *"aaabbbcc"]])
def test_each_segment_has_the_same_inclusion_probability(documents):
    counts = Counter(index for seed in range(1000) for index in sample_indices(IDS, documents, 3, seed))
    # Binomial: 300 of 1,000 on average, with a standard deviation of 14.5.
    assert all(abs(counts[index] - 300) < 4 * 14.5 for index in range(10))


@pytest.mark.parametrize(
    ("documents", "prefix"), [(IDS, "7:document "), ([""] * 10, "7:"), (["a"] * 10, "7:")]
)
def test_samples_without_documents_match_those_of_stored_keys(documents, prefix):
    ranked = sorted(range(10), key=lambda index: hashlib.sha256((prefix + IDS[index]).encode()).digest())
    assert sample_indices(IDS, documents, 4, 7) == sorted(ranked[:4])
