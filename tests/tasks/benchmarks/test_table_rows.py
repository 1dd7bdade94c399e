from types import SimpleNamespace

import pytest
from scipy import stats

from lingauge.storage.store import Store
from lingauge.tasks.benchmarks.payloads import BenchmarkCell
from lingauge.tasks.benchmarks.tables import read_benchmark_rows

KEY = "ab" * 16


def get_row(tmp_path, kind, columns):
    job = SimpleNamespace(store=Store(tmp_path))
    job.store.publish_shard("benchmark", KEY, columns, {"scores": [{"stderr": 0.0, "details": "task:t"}]})
    [row], _ = read_benchmark_rows(
        job, [BenchmarkCell("m", "b", "deu_Latn", kind, KEY, "v:1|max:256", "all")]
    )
    return row


def test_zero_of_four_gets_the_wilson_interval(tmp_path):
    row = get_row(tmp_path, "multiple_choice", {"score": [0.0] * 4})
    assert (row["ci_low"], round(row["ci_high"], 2), row["truncated"]) == (0, 0.49, None)
    assert row["stderr"] > 0


def test_scores_outside_the_unit_range_get_the_t_interval(tmp_path):
    scores = [20.0, 35.0, 80.0]
    row = get_row(tmp_path, "multiple_choice", {"score": scores})
    expected = stats.ttest_1samp(scores, 0).confidence_interval()
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(tuple(expected))


@pytest.mark.parametrize(("response", "expected"), [("Anna", 0), ("x" * 256, None)])
def test_truncation_in_a_legacy_local_shard_is_known_only_for_short_responses(tmp_path, response, expected):
    assert get_row(tmp_path, "generative", {"score": [1.0], "response": [response]})["truncated"] == expected
