import hashlib
import io
import json
import os
import sys
import tarfile

import pytest

from lingauge.errors import ExecutionError, InputError
from lingauge.fetching.fetcher import Fetcher, find_checkpoint_file, get_checkpoint_path, is_on_disk
from lingauge.fetching.hub import check_access

MODEL = {
    "config.json": b"{}",
    "model.safetensors": b"weights",
    "pytorch_model.bin": b"the same weights again",
    "consolidated.safetensors": b"and again",
    "onnx/model.onnx": b"other",
    "README.md": b"words",
}


@pytest.fixture
def make_fetcher(tmp_path):
    def build_fetcher(online=True, update=False, cache="cache"):
        return Fetcher(tmp_path / cache, tmp_path / "lingauge.lock", online=online, update=update)

    return build_fetcher


def build_archive(text):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        entry = tarfile.TarInfo("data/a.txt")
        entry.size = len(text)
        tar.addfile(entry, io.BytesIO(text))
    return buffer.getvalue()


def test_planning_fetches_settings_and_a_worker_gets_one_copy_of_the_weights(hub, make_fetcher):
    commit = hub.add("org/model", MODEL)
    checkpoint = make_fetcher().resolve_checkpoint("org/model")
    assert (checkpoint.fingerprint, checkpoint.weight_bytes) == (commit, len(b"weights"))
    assert find_checkpoint_file(checkpoint, "config.json").read_bytes() == b"{}"
    assert not is_on_disk(checkpoint)
    with pytest.raises(ExecutionError, match="lingauge fetch"):
        get_checkpoint_path(checkpoint)
    directory = get_checkpoint_path(checkpoint, download=True)
    assert sorted(file.name for file in directory.iterdir()) == ["config.json", "model.safetensors"]


def test_only_an_update_changes_a_locked_commit(hub, make_fetcher):
    first = hub.add("org/model", MODEL)
    make_fetcher().resolve_checkpoint("org/model")
    second = hub.add("org/model", MODEL | {"model.safetensors": b"retrained"})
    hub.requests.clear()
    assert make_fetcher().resolve_checkpoint("org/model").fingerprint == first
    assert hub.requests == []
    assert make_fetcher(cache="another machine").resolve_checkpoint("org/model").fingerprint == first
    assert make_fetcher(update=True).resolve_checkpoint("org/model").fingerprint == second
    assert make_fetcher(online=False).resolve_checkpoint("org/model").fingerprint == second


def test_a_dry_run_uses_no_network_and_writes_nothing(hub, make_fetcher, tmp_path):
    hub.add("org/model", MODEL)
    assert make_fetcher(online=False).resolve_checkpoint("org/model").fingerprint is None
    assert make_fetcher(online=False).fetch_archive(f"{hub.url}/a.tar.gz") is None
    assert (hub.requests, list(tmp_path.iterdir())) == ([], [])


def test_a_filled_hub_cache_serves_a_machine_without_a_network(hub, make_fetcher):
    from huggingface_hub import snapshot_download

    commit = hub.add("org/model", MODEL)
    snapshot_download("org/model")
    hub.shutdown()
    hub.server_close()
    assert make_fetcher().resolve_checkpoint("org/model").fingerprint == commit
    assert make_fetcher(online=False).resolve_checkpoint("org/model").fingerprint == commit


def test_a_gated_model_needs_a_token(hub, make_fetcher, monkeypatch):
    hub.add("org/model", MODEL)
    hub.gated.add("org/model")
    with pytest.raises(InputError, match=r"org/model is gated.*HF_TOKEN"):
        make_fetcher().resolve_checkpoint("org/model")
    with pytest.raises(InputError, match="gated"):
        check_access("org/model", None)
    monkeypatch.setenv("HF_TOKEN", "hf_test")
    assert check_access("org/model", None) == len(b"weights")
    assert find_checkpoint_file(make_fetcher().resolve_checkpoint("org/model"), "config.json")


@pytest.mark.parametrize("name", ["org/missing", "./missing", "a/b/c", "two words"])
def test_the_error_names_an_unknown_model(hub, make_fetcher, name):
    with pytest.raises(InputError, match=name):
        make_fetcher().resolve_checkpoint(name)


def test_corrupt_weights_are_not_treated_as_downloaded(hub, make_fetcher):
    hub.add("org/model", MODEL)
    checkpoint = make_fetcher().resolve_checkpoint("org/model")
    hub.corrupt.add("model.safetensors")
    with pytest.raises(ExecutionError):
        get_checkpoint_path(checkpoint, download=True)
    assert not is_on_disk(checkpoint)
    hub.corrupt.clear()
    assert (get_checkpoint_path(checkpoint, download=True) / "model.safetensors").read_bytes() == b"weights"


def test_a_corrupt_non_lfs_file_is_detected(hub, make_fetcher):
    hub.add("org/model", MODEL)
    hub.corrupt.add("config.json")
    with pytest.raises(ExecutionError, match=r"config\.json of org/model failed checksum verification"):
        make_fetcher().resolve_checkpoint("org/model")


def test_files_that_arrived_before_an_interruption_are_checked_later(hub, make_fetcher, monkeypatch):
    hub.add("org/model", MODEL)
    checkpoint = make_fetcher().resolve_checkpoint("org/model")
    hub.corrupt.add("model.safetensors")
    with monkeypatch.context() as patch:
        patch.setattr("lingauge.fetching.hub.is_intact", lambda *_: sys.exit())
        with pytest.raises(SystemExit):
            get_checkpoint_path(checkpoint, download=True)
    assert not is_on_disk(checkpoint)
    hub.corrupt.clear()
    with pytest.raises(ExecutionError, match="failed checksum verification"):
        get_checkpoint_path(checkpoint, download=True)
    assert (get_checkpoint_path(checkpoint, download=True) / "model.safetensors").read_bytes() == b"weights"


@pytest.mark.parametrize("failure_mode", ["truncated_files", "corrupt"])
def test_an_interrupted_archive_is_not_treated_as_complete(hub, make_fetcher, tmp_path, failure_mode):
    hub.files["/a.tar.gz"] = build_archive(b"text")
    getattr(hub, failure_mode).add("a.tar.gz")
    with pytest.raises(ExecutionError, match=r"a\.tar\.gz"):
        make_fetcher().fetch_archive(f"{hub.url}/a.tar.gz")
    assert make_fetcher(online=False).fetch_archive(f"{hub.url}/a.tar.gz") is None
    getattr(hub, failure_mode).clear()
    assert (make_fetcher().fetch_archive(f"{hub.url}/a.tar.gz") / "data/a.txt").read_bytes() == b"text"
    locked = json.loads((tmp_path / "lingauge.lock").read_text())["downloads"]
    assert list(locked.values()) == [hashlib.sha256(hub.files["/a.tar.gz"]).hexdigest()]


def test_a_download_that_changed_upstream_is_rejected_until_updated(hub, make_fetcher):
    url = f"{hub.url}/a.txt"
    hub.files["/a.txt"] = b"old"
    make_fetcher().fetch_file(url)
    hub.files["/a.txt"] = b"new"
    with pytest.raises(ExecutionError, match="fetch --update"):
        make_fetcher(cache="another machine").fetch_file(url)
    assert make_fetcher().fetch_file(url).read_bytes() == b"old"
    assert make_fetcher(update=True).fetch_file(url).read_bytes() == b"new"


def test_a_mirrors_secret_reaches_no_file_or_message(hub, make_fetcher, tmp_path, capsys):
    hub.files["/a.txt"] = b"text"
    address = hub.url.replace("//", "//me:s3cret@")
    make_fetcher().fetch_file(f"{address}/a.txt?token=s3cret")
    with pytest.raises(ExecutionError, match="404") as error:
        make_fetcher().fetch_file(f"{address}/b.txt?token=s3cret")
    assert (
        "s3cret" not in str(error.value) + capsys.readouterr().err + (tmp_path / "lingauge.lock").read_text()
    )


@pytest.mark.parametrize("unreachable", ["owner", "lingauge.lock"])
def test_an_inaccessible_path_is_not_treated_as_missing(
    hub, make_fetcher, tmp_path, monkeypatch, unreachable
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / unreachable).symlink_to(unreachable)  # Unlike permissions, a symlink loop also affects root.
    with pytest.raises(OSError, match="symbolic links"):
        make_fetcher().resolve_checkpoint("owner/model")


def test_a_local_directory_is_fingerprinted_by_content(make_fetcher, tmp_path):
    directory = tmp_path / "model"
    directory.mkdir()
    weights = directory / "model.safetensors"
    weights.write_bytes(bytes(9 << 20))
    first = make_fetcher().resolve_checkpoint(str(directory))
    (directory / "README.md").write_text("notes")
    moved = directory.rename(tmp_path / "moved")
    assert make_fetcher().resolve_checkpoint(str(moved)).fingerprint == first.fingerprint

    planned = make_fetcher().resolve_checkpoint(str(moved.rename(directory)))
    before = weights.stat()
    weights.write_bytes(b"\1" + bytes((9 << 20) - 1))
    os.utime(weights, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert make_fetcher().resolve_checkpoint(str(directory)).fingerprint != first.fingerprint
    with pytest.raises(ExecutionError, match="changed after this job was planned"):
        get_checkpoint_path(planned)


@pytest.mark.parametrize(
    ("text", "message"), [("<<<<<<< HEAD", "corrupt"), ('{"format": 2}', "newer lingauge")]
)
def test_an_unreadable_lock_file_is_not_overwritten(make_fetcher, tmp_path, text, message):
    (tmp_path / "lingauge.lock").write_text(text)
    with pytest.raises(InputError, match=message):
        make_fetcher()
    assert (tmp_path / "lingauge.lock").read_text() == text
