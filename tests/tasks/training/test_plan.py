"""The keys, requirements and input checks of a trained model, without training it."""

import json
import shutil
from pathlib import Path

import pytest
from tableqa_data import write_rows
from training_data import build_question_rows

from lingauge import environments
from lingauge.config.loading import check_config
from lingauge.config.training import TrainSettings
from lingauge.errors import InputError
from lingauge.tasks.training.checkpoints import write_manifest
from lingauge.tasks.training.files import read_examples
from lingauge.workflow.study import plan_study


def plan_job(config, label="train sft", online=False):
    (job,) = (job for job in plan_study(check_config(config), online=online).jobs if job.label == label)
    return job


def override_sft(config, model=None, **train):
    settings = config["models"]["sft"]
    return config | {
        "models": config["models"] | {"sft": settings | (model or {}) | {"train": settings["train"] | train}}
    }


def write_fake_trained_model(config, tiny_model, label="train sft", last_byte=b"\0"):
    directory = Path(plan_job(config, label).payload.output_directory)
    shutil.copytree(tiny_model, directory, dirs_exist_ok=True)
    weights = directory / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-1] + last_byte)
    write_manifest(directory, {})
    return directory


def plan_dependent_keys(config):
    """Return the key of `sft`'s answers, and the directory of the model that is trained from it."""
    return plan_job(config, "tableqa sft").payload.cells[0].key, plan_job(
        config, "train grpo"
    ).payload.output_directory


def test_defaults_match_the_paper():
    sft, grpo = (
        TrainSettings(base="a", data="b", method=method).hyperparameters for method in ("sft", "grpo")
    )
    assert [sft[key] for key in ("learning_rate", "epochs", "batch_size", "max_length")] == [
        1e-5,
        5,
        64,
        12_000,
    ]
    keys = ("learning_rate", "epochs", "batch_size", "samples", "max_tokens", "max_length")
    assert [grpo[key] for key in keys] == [1e-6, 2, 16, 5, 4096, 12_000]


def test_each_setting_is_either_keyed_or_a_runtime_option(config, tiny_model):
    other = shutil.copytree(tiny_model, "other")
    Path(other, "generation_config.json").write_text("{}")
    config["models"]["other"] = {"path": other, "engine": "transformers"}
    write_rows(Path("other.jsonl"), build_question_rows(16, seed=5))
    keyed = {
        "base": "other",
        "data": "other.jsonl",
        "method": "sft",
        "learning_rate": 0.5,
        "epochs": 1,
        "steps": 1,
    }
    keyed |= {"batch_size": 8, "max_length": 99, "samples": 2, "max_tokens": 9, "lora_rank": 1, "seed": 1}
    runtime_options = {"gpus": 2, "micro_batch_size": 2, "checkpoint_steps": 1}
    assert keyed.keys() | runtime_options.keys() == TrainSettings.model_fields.keys()
    config = override_sft(config, method="grpo")
    directory = plan_job(config).payload.output_directory
    for key, value in (keyed | runtime_options).items():
        assert (plan_job(override_sft(config, **{key: value})).payload.output_directory == directory) == (
            key in runtime_options
        ), key
    Path("template.jinja").write_text("{{ messages[0].content }}")
    for model_settings in ({"thinking": True}, {"chat_template": "template.jinja"}):
        assert plan_job(override_sft(config, model_settings)).payload.output_directory != directory
    evaluation = {"engine": "vllm", "dtype": "float32", "sampling": {"temperature": 1}}
    Path("moved.jsonl").write_text(Path("train.jsonl").read_text().replace("\n", "\r\n"))
    assert (
        plan_job(
            override_sft(config, evaluation, data="moved.jsonl") | {"seed": 7, "limit": 1}
        ).payload.output_directory
        == directory
    )


def test_a_dry_run_writes_nothing_and_evaluation_waits_for_training(config):
    answer_job = plan_job(config, "tableqa sft")
    assert answer_job.dependencies == (plan_job(config).id,)
    assert sorted(path.name for path in Path().iterdir()) == ["test.jsonl", "train.jsonl"]


def test_retraining_invalidates_results_and_descendant_models(config, tiny_model):
    config["models"]["grpo"] = {"train": {"base": "sft", "data": "train.jsonl", "method": "grpo"}}
    key_history = [plan_dependent_keys(config)]
    for last_byte in (b"\1", b"\2", b"\1"):
        directory = write_fake_trained_model(config, tiny_model, last_byte=last_byte)
        assert not plan_job(config).is_pending
        key_history.append(plan_dependent_keys(config))
    assert key_history[3] == key_history[1]
    assert len({key for keys in key_history for key in keys}) == 6
    (directory / "model.safetensors").unlink()
    assert plan_job(config).is_pending


def test_trained_model_inherits_base_settings_and_infers_gpus_from_size(config):
    config["models"]["base"] |= {"size": 8, "family": "qwen", "evaluate": False}
    config["cluster"] = {"gpu_memory_gb": 80}
    answer_job, full_job, lora_job = (
        plan_job(config, "tableqa sft"),
        plan_job(config),
        plan_job(override_sft(config, lora_rank=8)),
    )
    assert (answer_job.requirements.environment, answer_job.requirements.gpus) == (
        environments.TRANSFORMERS,
        1,
    )
    assert answer_job.payload.sampling.top_k == 20
    # 8e9 parameters take 128 GB with their gradients and Adam's moments, and the activations need more.
    assert (full_job.requirements.environment, full_job.requirements.gpus, full_job.payload.is_sharded) == (
        environments.TRAINING,
        4,
        True,
    )
    assert (lora_job.requirements.gpus, lora_job.payload.is_sharded) == (1, False)


@pytest.mark.parametrize(
    ("model", "train", "message"),
    [
        ({}, {"base": "nobody"}, "'nobody' is not a model that sft can start from"),
        ({}, {"base": "sft"}, "'sft' is not a model that sft can start from"),
        ({"path": "elsewhere"}, {}, "weights come from its base"),
        ({"engine": "openai"}, {}, "'train' has no effect with engine openai"),
        ({"adapter": "some/lora"}, {}, "cannot be trained"),
        ({"thinking": True}, {}, "has no thinking traces"),
        ({}, {"data": "nothing"}, "neither in `tablesets` nor"),
        ({}, {"samples": 4}, "are for `method: grpo`"),
        ({}, {"steps": 1, "epochs": 1}, "Set only one of them"),
        ({}, {"gpus": 3}, "does not divide batch_size=4"),
    ],
)
def test_invalid_training_settings_are_rejected_at_plan_time(config, model, train, message):
    with pytest.raises(InputError, match=message):
        plan_job(override_sft(config, model, **train))


def test_m3tqa_instruct_records_are_read_with_task_and_trace(tmp_path):
    outputs = [
        "<think>\nSum them.\n</think>\n<answer>[12.5, 3]</answer>",
        '<answer>[{"value": "Oslo", "locate": "B2"}]</answer>',
        "<answer>F</answer>",
        "<answer>It rose by 3.</answer>",
    ]
    path = tmp_path / "instruct.json"
    path.write_text(
        json.dumps([{"instruction": "Read.", "input": "Table", "output": text} for text in outputs])
    )
    examples = read_examples(path)
    assert [example.task for example in examples] == ["numerical", "cell", "verification", "open"]
    assert (examples[0].prompt, examples[0].answer, examples[0].thinking) == (
        "Read.\nTable",
        "[12.5, 3]",
        "Sum them.",
    )
