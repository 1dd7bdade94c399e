"""`lingauge fetch` against a loopback server with the upstream layouts, and offline runs."""

import json

import pytest
from corpora.layouts import DE, EN, FR, LAYOUTS, TEXT, build_tar, encode_wmt_file, publish_on_hub

from lingauge.corpora import wmt24pp

MODEL_FILES = {"config.json": b"{}", "model.safetensors": b"weights"}


def read_lock_file(study):
    return json.loads((study.directory / "lingauge.lock").read_text())


@pytest.mark.slow
def test_fetched_corpora_and_model_run_offline(study, hub, tmp_path):
    from engines import tiny

    directory = tiny.save_checkpoint(tmp_path / "model", tiny.build_language_model(), tiny.build_tokenizer())
    hub.add("org/tiny", {file.name: file.read_bytes() for file in directory.iterdir()})
    publish_on_hub(hub)
    mirrored = {name: {"url": f"{hub.url}/{name}.tar.gz"} for name in ("flores200", "ntrex")}
    hub.files = {f"/{name}.tar.gz": build_tar(LAYOUTS[name]) for name in mirrored}
    study.configure(
        models={"tiny": {"path": "org/tiny", "engine": "transformers"}},
        corpora={name: {} for name in LAYOUTS} | mirrored,
        languages=[DE],
        sampling={"max_tokens": 3},
    )
    assert study.plan()["downloads"] == ["org/tiny"]
    assert hub.requests == []

    study.call("fetch")
    pins = read_lock_file(study)
    assert (len(pins["hub"]), len(pins["downloads"])) == (4, 2)
    assert study.plan()["downloads"] == []

    hub.requests.clear()
    study.run("translations")
    assert (hub.requests, read_lock_file(study)) == ([], pins)
    for corpus in LAYOUTS:
        file = study.directory / "results/translations/tiny" / corpus / f"{EN}-{DE}.jsonl"
        assert len(file.read_text().splitlines()) == len(TEXT[DE])


def test_only_update_changes_the_pins_and_only_changed_cells_become_missing(study, hub, api):
    first_commit = hub.add(wmt24pp.HUB_NAME, LAYOUTS["wmt24pp"], "dataset")
    study.configure(models={"api": api.build_model_config()}, corpora=["wmt24pp"]).run("translations")
    assert list(read_lock_file(study)["hub"].values()) == [first_commit]

    edited = encode_wmt_file(TEXT[FR]).replace(b"Yes", b"Yes!")
    second_commit = hub.add(wmt24pp.HUB_NAME, LAYOUTS["wmt24pp"] | {"en-fr_FR.jsonl": edited}, "dataset")
    study.call("fetch")
    assert list(read_lock_file(study)["hub"].values()) == [first_commit]
    assert study.plan()["stages"]["translate"]["missing"] == 0

    study.call("fetch", "--update")
    assert list(read_lock_file(study)["hub"].values()) == [second_commit]
    translate = study.plan()["stages"]["translate"]
    assert (translate["cells"], translate["missing"]) == (2, 1)


def test_failed_download_prints_one_message_and_is_retried_by_the_next_fetch(study, hub):
    hub.add("org/model", MODEL_FILES)
    hub.files["/ntrex.tar.gz"] = build_tar(LAYOUTS["ntrex"])
    study.configure(models={"model": "org/model"}, corpora={"ntrex": {"url": f"{hub.url}/ntrex.tar.gz"}})
    hub.truncated_files, hub.corrupt = {"ntrex.tar.gz"}, {"model.safetensors"}
    for failing_files, expected_name in (
        (hub.truncated_files, "corpora.ntrex.url"),
        (hub.corrupt, "model.safetensors"),
    ):
        message = study.call("fetch", code=1).stderr
        assert expected_name in message.splitlines()[-1]
        assert "Traceback" not in message
        failing_files.clear()
    assert study.plan()["downloads"] == ["org/model"]
    study.call("fetch")
    assert study.plan()["downloads"] == []
