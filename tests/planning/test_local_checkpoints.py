"""A local checkpoint's keys depend on the files that loaders read, and on nothing else."""

import json
import re
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest
from plans import CORPUS, plan_in_process, write_checkpoint, write_texts
from studies import ROOT, Study

from lingauge.fetching import model_files
from lingauge.tasks.reporting.payloads import EXPORT_ANALYSIS

R1_START_TOKEN = "<\uff5cbegin\u2581of\u2581sentence\uff5c>"
REMOTE_CODE = {
    "config.json": json.dumps({"auto_map": {"AutoModel": "modeling.Model"}}),
    "modeling.py": "open('metrics_table.json')",
}


def plan_checkpoint(study, directory, files=None):
    write_texts(study)
    write_checkpoint(study, directory)
    for name, text in (files or {}).items():
        study.write(f"{directory}/{name}", text)
    study.configure(models={"m": f"./{directory}"}, corpora=CORPUS, languages=["de"])
    return plan_in_process(study, online=True)


def list_translation_keys(planned):
    return [cell.key for cell in planned.jobs[0].payload.cells]


@pytest.mark.parametrize(
    ("files", "name", "is_keyed"),
    [
        *(({}, name, False) for name in ("notes.txt", "metrics.json", "ds_config.json", "train.py")),
        *(({}, name, True) for name in ("generation_config.json", "merges.txt", "hf_quant_config.json")),
        ({"tokenizer_config.json": '{"vocab_file": "words.txt"}'}, "words.txt", True),
        *((REMOTE_CODE, name, False) for name in ("notes.txt", "metrics.json")),
        *((REMOTE_CODE, name, True) for name in ("helpers.py", "dict.de.txt", "metrics_table.json")),
    ],
)
def test_only_loaded_files_are_keyed(study, files, name, is_keyed):
    keys_before = list_translation_keys(plan_checkpoint(study, "model", files))
    keys_after = list_translation_keys(plan_checkpoint(study, "model", files | {name: "{}"}))
    assert (keys_before != keys_after) == is_keyed


def test_every_vocabulary_file_of_transformers_is_keyed(tmp_path):
    sources = Path(find_spec("transformers").origin).parent.glob("models/*/tokenization_*.py")
    mappings = re.findall(r"VOCAB_FILES_NAMES = \{.*?\}", "".join(map(Path.read_text, sources)), re.DOTALL)
    names = model_files.select_files(set(re.findall(r': "([^"]+)"', "".join(mappings))), None)
    assert {"merges.txt", "source.spm", "dict.txt"} <= set(names)
    assert model_files.select_loaded_files(tmp_path, names) == names


@pytest.mark.parametrize(
    ("config", "tokenizer_config", "expected"),
    [
        ({"model_type": "llama", "vocab_size": 49152}, {}, None),
        ({"model_type": "llama", "vocab_size": 32000}, {"chat_template": "<<SYS>>"}, "llama"),
        ({"model_type": "qwen2"}, {}, "qwen"),
        ({"model_type": "qwen2"}, {"bos_token": {"content": R1_START_TOKEN}}, "deepseek"),
        ({"model_type": "llama", "vocab_size": 128256}, {"bos_token": R1_START_TOKEN}, "deepseek"),
    ],
)
def test_family_follows_the_content_and_not_the_directory_name(study, config, tokenizer_config, expected):
    files = {"config.json": json.dumps(config), "tokenizer_config.json": json.dumps(tokenizer_config)}
    first, second = (plan_checkpoint(study, name, files) for name in ("gemma-run", "final"))
    assert first.select_jobs(EXPORT_ANALYSIS)[0].payload.models[0]["family"] == expected
    assert list_translation_keys(first) == list_translation_keys(second)


@pytest.fixture
def released_study(tmp_path, hub):
    study = Study(shutil.copytree(ROOT / "tests/release/study-0.1.0", tmp_path / "study"))
    hub.add(
        "example/tiny-qwen", {f.name: f.read_bytes() for f in (study.directory / "hub/tiny-qwen").iterdir()}
    )
    return study


def rename_checkpoint(study):
    (study.directory / "models/tiny-llama").rename(study.directory / "models/gemma-run")
    config = study.directory / "config/config.yaml"
    config.write_text(config.read_text().replace("models/tiny-llama", "models/gemma-run"))


def list_pending_jobs(study, *, online):
    """Return the labels of the pending jobs of `local` (models/tiny-llama) and the model trained from it."""
    jobs = [job for job in plan_in_process(study, online=online).jobs if job.subject in ("local", "trained")]
    assert {job.stage.name for job in jobs} == {"translate", "benchmark", "tableqa", "train"}
    return [job.label for job in jobs if job.is_pending]


def test_released_cells_survive_edited_notes_and_a_rename(released_study):
    assert list_pending_jobs(released_study, online=True) == []
    released_study.write("models/tiny-llama/notes.txt", "edited")
    rename_checkpoint(released_study)
    assert list_pending_jobs(released_study, online=False) == []
    (released_study.directory / "models/gemma-run/notes.txt").unlink()
    assert list_pending_jobs(released_study, online=True) == []
    released_study.write("models/gemma-run/generation_config.json", "{}")
    assert list_pending_jobs(released_study, online=True)


def test_released_cells_survive_a_new_file_and_a_rename_before_the_first_run(released_study):
    released_study.write("models/tiny-llama/metrics.json", "{}")
    rename_checkpoint(released_study)
    assert list_pending_jobs(released_study, online=True) == []
