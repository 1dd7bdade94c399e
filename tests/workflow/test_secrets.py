"""Tokens in `base_url`, `extra_body` and a mirror's `url` reach the server, and no file or message."""

import io
import json
import zipfile

import pyarrow.parquet as pq
import pytest
from api_server import Handler, build_completion, build_error_response
from benchmark_data import write_benchmarks
from plans import TEXTS

MARKER = "s3cr3t"


def find_files_with_marker(directory):
    def read_content(file):
        rows = pq.ParquetFile(file).read().to_pydict() if file.suffix == ".parquet" else ""
        return bytes(file) + file.read_bytes() + str(rows).encode()

    files = (file for file in directory.rglob("*") if file.is_file())
    return [str(file.relative_to(directory)) for file in files if MARKER.encode() in read_content(file)]


@pytest.mark.slow
def test_tokens_reach_only_the_server(study, api, hub, tmp_path, monkeypatch):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as zipped:
        for language, lines in TEXTS.items():
            zipped.writestr(f"devtest/{language}.devtest", "\n".join(lines))
    hub.files[f"/{MARKER}-directory/{MARKER}-file"] = archive.getvalue()
    extra_body = {"auth": {"tokens": [f"{MARKER}-body"]}, "reasoning_effort": "low"}
    base_url = api.url.replace("/v1", f"/{MARKER}-path/v1")
    study.configure(
        models={
            name: api.build_model_config(name, base_url=base_url, extra_body=extra_body)
            for name in ("up", "down")
        },
        corpora={"flores200": {"url": f"{hub.url}/{MARKER}-directory/{MARKER}-file?key={MARKER}-query"}},
        benchmarks={"mgsm": {"path": write_benchmarks(tmp_path / "benchmarks")["mgsm"]}},
        languages=["de"],
    )
    request_paths = set()
    monkeypatch.setattr(Handler, "log_message", lambda handler, *_: request_paths.add(handler.path))
    api.answer = lambda _, body: (
        build_completion("Hallo 18")
        if body["model"] == "up"
        else build_error_response(401, f"Denied: {base_url} {body}")
    )

    outputs = [
        study.run("--", "--verbose", "--printshellcmds", code=1),
        study.call("plan", "--json"),
        study.call("status", "--json"),
        study.call("doctor"),
    ]
    assert request_paths == {f"/{MARKER}-path/v1/chat/completions"}
    assert all(body.items() >= extra_body.items() for _, body in api.seen)
    assert "Denied" in outputs[0].stderr
    assert not [text for output in outputs for text in (output.stdout, output.stderr) if MARKER in text]
    assert find_files_with_marker(study.directory) == ["config/config.yaml"]
    assert "reasoning_effort: low" in (study.directory / "results/report.html").read_text(encoding="utf-8")
    assert len(json.loads((study.directory / "lingauge.lock").read_bytes())["downloads"]) == 1
