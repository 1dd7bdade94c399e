import pytest
from tableqa_data import write_rows
from training_data import build_question_rows, save_tiny_model


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def config(tmp_path, tiny_model, monkeypatch):
    """The config of a study in the current directory, in which `sft` is trained from the tiny model."""
    monkeypatch.chdir(tmp_path)
    write_rows(tmp_path / "train.jsonl", build_question_rows(16, seed=1))
    write_rows(tmp_path / "test.jsonl", build_question_rows(4, seed=2))
    train = {"base": "base", "data": "train.jsonl", "batch_size": 4, "learning_rate": 0.01}
    return {
        "models": {"base": {"path": str(tiny_model), "engine": "transformers"}, "sft": {"train": train}},
        "tableqa": {"test": {"path": "test.jsonl"}},
    }
