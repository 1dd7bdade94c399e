"""Training on a GPU in bfloat16. It needs nothing beyond envs/train.yaml and pytest."""

import pytest
import torch
from safetensors.torch import load_file
from training_data import build_question_rows, save_tiny_model

from lingauge.engines.base import ModelSpec, Request, Sampling, open_engine
from lingauge.fetching.fetcher import Checkpoint
from lingauge.storage.store import Store
from lingauge.tasks.tableqa.prompts import render_prompt
from lingauge.tasks.training.checkpoints import read_manifest
from lingauge.tasks.training.examples import Example, to_example_columns
from lingauge.tasks.training.loop import TrainingRun, run_training
from lingauge.tasks.training.trainers import TrainerOptions

pytestmark = [
    pytest.mark.external,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU"),
]
COMMON_SETTINGS = {"epochs": 1, "max_length": 400, "seed": 0}
SFT = COMMON_SETTINGS | {"method": "sft", "learning_rate": 0.01, "batch_size": 4, "steps": 80}
GRPO = COMMON_SETTINGS | {
    "method": "grpo",
    "learning_rate": 1e-3,
    "batch_size": 2,
    "steps": 4,
    "samples": 5,
    "max_tokens": 12,
}


def build_model_spec(directory):
    files = [file.name for file in directory.iterdir()]
    return ModelSpec("transformers", Checkpoint(str(directory), True, "tiny", files), gpus=1)


def stop_after_step_3(step, step_count, is_saved):
    if step == 3:
        raise RuntimeError("stopped on purpose")


@pytest.mark.parametrize("is_sharded", [False, True], ids=["replicated", "sharded"])
@pytest.mark.parametrize("lora", [{}, {"lora_rank": 4}], ids=["full", "lora"])
def test_sft_followed_by_resumed_grpo(tmp_path, lora, is_sharded):
    store, process_count = Store(tmp_path / "store"), torch.cuda.device_count() if is_sharded else 1
    examples = [
        Example(
            "eng_Latn",
            "verification",
            render_prompt("verification", row["table"], row["question"]),
            row["answer"],
            "",
        )
        for row in build_question_rows(16, seed=1)
    ]
    store.publish_shard("examples", "examples", to_example_columns(examples), {})

    def train_model(base_directory, name, hyperparameters, report_progress=print):
        options = TrainerOptions(
            hyperparameters=hyperparameters,
            process_count=min(process_count, 2),
            uses_cuda=True,
            is_sharded=is_sharded,
            micro_batch_size=1,
            checkpoint_steps=2 if name == "grpo" else 50,
        )
        run_training(
            TrainingRun(
                build_model_spec(base_directory), options, store, "examples", tmp_path / name, report_progress
            )
        )
        return tmp_path / name

    sft = train_model(save_tiny_model(tmp_path / "base"), "sft", SFT)
    request = Request("cell", "1", examples[0].prompt, 0)
    ((_, completion),) = open_engine(build_model_spec(sft)).generate([request], Sampling(max_tokens=16))
    assert (completion.text, completion.finish) in {
        ("<answer>T</answer>", "stop"),
        ("<answer>F</answer>", "stop"),
    }

    with pytest.raises(Exception, match="stopped on purpose"):
        train_model(sft, "grpo", GRPO | lora, stop_after_step_3)
    grpo = train_model(sft, "grpo", GRPO | lora)
    log = read_manifest(grpo)["log"]
    assert [entry["step"] for entry in log] == [1, 2, 3, 4]
    assert any(entry["reward_std"] > 0 for entry in log)
    before, after = (load_file(directory / "model.safetensors") for directory in (sft, grpo))
    assert {weights.dtype for weights in after.values()} == {torch.bfloat16}
    assert any(not before[name].equal(after[name]) for name in before)
