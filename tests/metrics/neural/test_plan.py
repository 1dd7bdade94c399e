import json
import shutil
import subprocess
import sys
from dataclasses import asdict

import pytest

from lingauge.config.neural import NeuralMetricSettings
from lingauge.errors import InputError
from lingauge.fetching import hub
from lingauge.fetching.fetcher import Fetcher
from lingauge.metrics.neural.plan import plan_metric
from lingauge.metrics.registry import METRICS

HPARAMS = "class_identifier: unified_metric\npretrained_model: encoder\nbetas: !!python/tuple [1, 2]\n"


def write_files(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
    return directory


@pytest.fixture
def checkpoint(tmp_path):
    files = {"hparams.yaml": HPARAMS, "checkpoints/model.ckpt": "weights", "encoder/tokenizer.json": "{}"}
    return write_files(tmp_path / "mine", files)


def plan_xcomet(checkpoint, **settings):
    fetcher = Fetcher(checkpoint.parent / "cache", None, online=False)
    return plan_metric("xcomet", NeuralMetricSettings(checkpoint=str(checkpoint), **settings), fetcher)


def test_moving_a_checkpoint_preserves_the_signature(checkpoint, tmp_path):
    signature = plan_xcomet(checkpoint).signature
    assert "precision:reduced" in signature
    assert plan_xcomet(shutil.move(checkpoint, tmp_path / "elsewhere")).signature == signature


def test_every_setting_and_file_that_affects_a_score_changes_the_signature(checkpoint):
    signatures = [
        plan_xcomet(checkpoint, **s).signature for s in ({}, {"precision": "fp32"}, {"reference": False})
    ]
    for change in ({"checkpoints/model.ckpt": "WEIGHTS"}, {"encoder/tokenizer.json": "[]"}):
        signatures.append(plan_xcomet(write_files(checkpoint, change)).signature)
    file = checkpoint / "checkpoints/model.ckpt"
    signatures.append(plan_xcomet(file).signature)
    write_files(checkpoint, {"hparams.yaml": HPARAMS + "layer_transformation: sparsemax_patch\n"})
    signatures.append(plan_xcomet(file).signature)
    assert len(set(signatures)) == 7


@pytest.mark.parametrize("name", [name for name, spec in METRICS.items() if spec.model])
def test_a_dry_run_leaves_a_hub_checkpoint_unresolved_and_writes_nothing(name, tmp_path):
    planned = plan_metric(name, NeuralMetricSettings(), Fetcher(tmp_path / "cache", None, online=False))
    assert (planned.signature, planned.config.checkpoints[0].name) == (None, METRICS[name].model.checkpoint)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "tokenizer_name", "coverage"),
    [("comet", "Davlan/afro-xlmr-large-76L", "afro-xlmr"), ("metricx", "google/mt5-xl", "mt5")],
)
def test_a_hub_checkpoint_brings_its_tokenizer_without_the_encoders_weights(
    name, tokenizer_name, coverage, tmp_path, monkeypatch
):
    files = dict.fromkeys(("config.json", "spiece.model", "pytorch_model.bin", "checkpoints/model.ckpt"), "")
    files["hparams.yaml"] = f"class_identifier: regression_metric\npretrained_model: {tokenizer_name}\n"
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(hub, "list_files", lambda *_: ("c0ffee" * 6, dict.fromkeys(files, hub.HubFile(1))))
    monkeypatch.setattr(
        hub,
        "download_missing_files",
        lambda *a: write_files(hub.get_snapshot_directory(*a[:3]), {f: files[f] for f in a[3]}),
    )
    online_plan, offline_plan = (
        plan_metric(name, NeuralMetricSettings(), Fetcher(tmp_path, tmp_path / "lock", online=online))
        for online in (True, False)
    )
    assert f"model:{METRICS[name].model.checkpoint}@c0ffeec0ffee|" in online_plan.signature
    assert offline_plan == online_plan
    assert (online_plan.config.checkpoints[1].name, online_plan.config.checkpoints[1].files) == (
        tokenizer_name,
        ["config.json", "spiece.model"],
    )
    assert json.loads(json.dumps(asdict(online_plan.config)))["encoder"] == coverage


@pytest.mark.parametrize(
    ("hparams", "settings", "message"),
    [
        ("a: [", {}, "is not YAML"),
        ("", {}, "does not name its encoder"),
        (HPARAMS.replace("unified", "ranking"), {}, "ranking_metric"),
        (HPARAMS.replace("unified", "regression"), {"reference": False}, "without references"),
    ],
)
def test_a_checkpoint_that_cannot_score_is_rejected_before_any_job(checkpoint, hparams, settings, message):
    with pytest.raises(InputError, match=message):
        plan_xcomet(write_files(checkpoint, {"hparams.yaml": hparams}), **settings)


@pytest.mark.parametrize("file", ["hparams.yaml", "checkpoints/model.ckpt"])
def test_an_incomplete_checkpoint_is_rejected(checkpoint, file):
    (checkpoint / file).unlink()
    with pytest.raises(InputError, match="not a COMET checkpoint"):
        plan_xcomet(checkpoint)


def test_planning_loads_no_heavy_library():
    script = "import sys, lingauge.metrics.neural.plan; print({'numpy', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
