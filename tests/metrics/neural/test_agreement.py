"""lingauge's scores against the upstream libraries', in the real environments, on random weights."""

import json
import shutil
import subprocess
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from lingauge.config.neural import NeuralMetricSettings
from lingauge.fetching.fetcher import Fetcher
from lingauge.interpreters import link_package
from lingauge.metrics.neural.agreement import SAMPLE
from lingauge.metrics.neural.plan import plan_metric

pytestmark = pytest.mark.external

COMET_CASES = ["comet", "comet_qe", "xcomet", "ssa_comet", "xcomet-no-reference", "ssa_comet-no-reference"]
# In the tiny vocabularies, each "a" is one token, so these lengths straddle all of COMET's limits.
BOUNDARY_TRIPLES = [("b", "a" * length, "c") for length in range(497, 512)]
TRIPLES = [*SAMPLE, SAMPLE[0], ("", "", ""), ("Yes.", " ", "Ja."), *BOUNDARY_TRIPLES]
LOOP_INDEX = next(n for n, triple in enumerate(SAMPLE) if len(triple.translation) > 10_000)


def run_probe(python, directory, settings):
    fetcher = Fetcher(directory, None, online=False)
    configs = {
        name: asdict(plan_metric(metric, NeuralMetricSettings(**s), fetcher).config)
        for name, (metric, s) in settings.items()
    }
    job = directory / "job.json"
    job.write_text(json.dumps({"configs": configs, "triples": TRIPLES}))
    environment = {"PYTHONPATH": str(link_package(directory)), "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    subprocess.run([python, "-P", Path(__file__).with_name("probe.py"), job], env=environment, check=True)
    return json.loads(job.read_bytes())


class FileCreatingPickle:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("probe")


@pytest.fixture(scope="module")
def comet(comet_python, comet_checkpoints, directory):
    import torch

    settings = {
        case: (
            "comet",
            {"checkpoint": str(comet_checkpoints / case.split("-")[0]), "reference": "-" not in case},
        )
        for case in COMET_CASES
    }
    saved = torch.load(comet_checkpoints / "comet/checkpoints/model.ckpt")
    state = saved["state_dict"]
    for name, change in {
        "headless": {"state_dict": {key: value for key, value in state.items() if "estimator" not in key}},
        "surplus": {"state_dict": state | {"hidden2tag.bias": torch.zeros(4)}},
        "code": {"callbacks": FileCreatingPickle(directory / "ran")},
        "partial": {},
        "no-training-buffers": {"state_dict": {key: state[key] for key in state if "dropout" not in key}},
    }.items():
        file = shutil.copytree(comet_checkpoints / "comet", directory / name) / "checkpoints/model.ckpt"
        torch.save(saved | change, file)
        if name == "partial":
            file.write_bytes(file.read_bytes()[:5000])
        settings[name] = "comet", {"checkpoint": str(directory / name)}
    return run_probe(comet_python, directory, settings)


@pytest.fixture(scope="module")
def metricx(metricx_python, metricx_checkpoint, directory):
    settings_fields = {"checkpoint": str(metricx_checkpoint)}
    settings = {
        "metricx": ("metricx", settings_fields),
        "metricx-no-reference": ("metricx", settings_fields | {"reference": False}),
    }
    return run_probe(metricx_python, directory, settings)


@pytest.fixture(params=[*COMET_CASES, "metricx", "metricx-no-reference"])
def case(request):
    return request.getfixturevalue("metricx" if "metricx" in request.param else "comet")[request.param]


def test_scores_equal_the_upstream_library_whatever_the_batch_size_or_order(case):
    expected = case["upstream"]["scores"]
    # The comparison can fail only if the text moves these scores by far more than the tolerance.
    assert np.std(expected[: len(SAMPLE)]) > 1e-3
    for run in case["actual"]:
        assert [segment["score"] for segment in run] == pytest.approx(expected, abs=1e-4)


def test_a_looping_translation_is_counted_as_truncated(case):
    for run in case["actual"]:
        assert [segment["is_truncated"] for segment in run[: LOOP_INDEX + 1]] == [0] * LOOP_INDEX + [1]


def test_a_translation_that_fits_alone_is_truncated_when_joined(comet):
    row = TRIPLES.index(("b", "a" * 505, "c"))
    assert [comet[name]["actual"][0][row]["is_truncated"] for name in ("comet", "xcomet")] == [0, 1]


@pytest.mark.parametrize("name", ["xcomet", "xcomet-no-reference", "ssa_comet"])
def test_error_spans_equal_the_upstream_library(comet, name):
    expected = [
        [{key: span[key] for key in ("start", "end", "severity")} for span in spans]
        for spans in comet[name]["upstream"]["spans"]
    ]
    assert any(expected)
    for run in comet[name]["actual"]:
        assert [json.loads(segment["spans"]) for segment in run] == expected


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("headless", "Missing key"),
        ("surplus", "Unexpected key"),
        ("partial", "not a complete COMET checkpoint"),
    ],
)
def test_comet_loads_strictly(comet, name, message):
    assert message in comet[name]["error"]


def test_buffers_that_only_training_reads_may_be_missing(comet):
    assert comet["no-training-buffers"]["actual"] == comet["comet"]["actual"]


def test_code_in_a_checkpoint_does_not_run(comet, directory):
    assert "could run code" in comet["code"]["error"]
    assert not (directory / "ran").exists()


def test_metricx_tokenizes_as_transformers_4_did(comet_python, metricx_python, metricx_checkpoint):
    """MetricX was released on transformers 4, and 5 converts SentencePiece files by other code."""
    texts = [" ".join(triple) for triple in SAMPLE[:LOOP_INDEX]] + [
        "ﬁn  ＡＢ\u00a0e\u0301\u200b ሰላም\t",
        "candidate:  reference: ",
    ]
    script = "from sys import argv; from transformers import AutoTokenizer as T\n"
    script += "print(T.from_pretrained(argv[1])(argv[2:]).input_ids)"
    old, new = (
        json.loads(subprocess.check_output([python, "-c", script, metricx_checkpoint, *texts]))
        for python in (comet_python, metricx_python)
    )
    assert new == old
