import subprocess

import neural_checkpoints
import pytest


@pytest.fixture(scope="session")
def comet_python(conda_envs):
    return conda_envs.get_python("comet")


@pytest.fixture(scope="session")
def metricx_python(conda_envs):
    return conda_envs.get_python("metricx")


@pytest.fixture(scope="session")
def comet_checkpoints(comet_python, tmp_path_factory):
    directory = tmp_path_factory.mktemp("comet")
    kinds = ("comet", "comet_qe", "xcomet", "ssa_comet")
    subprocess.run([comet_python, "-P", neural_checkpoints.__file__, directory, *kinds], check=True)
    return directory


@pytest.fixture(scope="session")
def metricx_checkpoint(tmp_path_factory):
    directory = tmp_path_factory.mktemp("metricx") / "metricx"
    neural_checkpoints.create_checkpoint(directory, "metricx")
    return directory


@pytest.fixture(autouse=True)
def _isolated_cache(tmp_path, monkeypatch):
    """Move lingauge's cache out of the home directory, without moving the Hub's."""
    from huggingface_hub.constants import HF_HOME

    monkeypatch.setenv("HF_HOME", HF_HOME)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
