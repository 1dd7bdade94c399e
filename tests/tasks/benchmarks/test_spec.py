"""A spec alone defines a benchmark, and an incomplete one fails on construction."""

from dataclasses import replace

import pytest
from api_server import build_completion
from tasks.benchmarks.toy_benchmark import TOY, write_toy_data

from lingauge.engines.base import ModelSpec
from lingauge.errors import InputError
from lingauge.tasks.benchmarks.evaluate import evaluate_tasks
from lingauge.tasks.benchmarks.registry import BENCHMARK_SPECS
from lingauge.tasks.benchmarks.spec import Scorer, Variant

SCORER = "lingauge.tasks.benchmarks.scorers:compute_mc2"


def test_a_registered_spec_is_planned_and_evaluated(benchmark, build_task, api, tmp_path, monkeypatch):
    monkeypatch.setitem(BENCHMARK_SPECS, TOY.name, TOY)
    with pytest.raises(InputError, match=r"Set benchmarks\.toy\.path"):
        benchmark("toy")
    task = build_task("toy", "fra_Latn", path=write_toy_data(tmp_path / "toy"))
    api.answer = lambda *_: build_completion("7")
    model = ModelSpec("openai", api_model="m", base_url=api.build_model_config()["base_url"])
    [(_, result)] = evaluate_tasks(model, [task], lambda _: None)
    assert result.questions["score"] == [0, 1, 0, 0]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"kind": "cloze"}, "kind='cloze'"),
        ({"files": ()}, "must not be empty"),
        ({"languages": None}, "set languages"),
        ({"variant": Variant(name="v", label="V")}, "requires a scorer"),
        ({"scorer": Scorer(name="s", function="missing_module:score")}, "existing module"),
        ({"kind": "multiple_choice", "scorer": Scorer(name="s", function=SCORER)}, "labels_column"),
    ],
)
def test_an_incomplete_spec_is_rejected(fields, message):
    with pytest.raises(ValueError, match=message):
        replace(TOY, **fields)
