"""The Hugging Face Hub and its cache. The client is imported only when the network is needed."""

import glob
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from lingauge.errors import ExecutionError, InputError
from lingauge.fetching import model_files
from lingauge.storage.atomic import write_json
from lingauge.storage.keys import hash_file

HubKind = Literal["model", "dataset"]
_BLOB_ID_LENGTH = 40


class HubFile(NamedTuple):
    size: int
    checksum: str | None = None
    """SHA-256 for a large file, and the blob id for one that git stores directly."""


class HubUnreachableError(ExecutionError):
    pass


def get_cache_directory() -> Path:
    from huggingface_hub.constants import HF_HUB_CACHE

    return Path(HF_HUB_CACHE).expanduser().absolute()


def _get_repository_directory(kind: HubKind, name: str) -> Path:
    return get_cache_directory() / f"{kind}s--{name.replace('/', '--')}"


def get_snapshot_directory(kind: HubKind, name: str, commit: str) -> Path:
    return _get_repository_directory(kind, name) / "snapshots" / commit


def list_files(kind: HubKind, name: str, revision: str) -> tuple[str, dict[str, HubFile]]:
    """Return the current commit of `revision` in the repository `name`, and its files."""
    from huggingface_hub import HfApi

    with _convert_hub_errors(kind, name):
        get_info = HfApi().model_info if kind == "model" else HfApi().dataset_info
        info = get_info(name, revision=revision, files_metadata=True, timeout=60)
    return str(info.sha), {
        file.rfilename: HubFile(
            file.size or 0, file.lfs.sha256 if file.lfs else _validate_blob_id(file.blob_id)
        )
        for file in info.siblings or ()
    }


def check_access(name: str, revision: str | None) -> int:
    """Raise unless the user may download the model `name`. Return the size of its weights in bytes."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    commit, files = list_files("model", name, revision or "main")
    weights = [file for file in model_files.select_files(files, None) if model_files.is_weights(file)]
    with _convert_hub_errors("model", name):  # A gated model lists its files to anyone.
        get_hf_file_metadata(hf_hub_url(name, (weights or list(files))[0], revision=commit))
    return sum(files[file].size for file in weights)


def _validate_blob_id(blob_id: str | None) -> str | None:
    """Return `blob_id` if it is SHA-1. A SHA-256 one would be mistaken for the content's checksum."""
    return blob_id if blob_id and len(blob_id) == _BLOB_ID_LENGTH else None


def is_intact(file: Path, checksum: str) -> bool:
    from huggingface_hub.utils.sha import git_hash

    is_blob_id = len(checksum) == _BLOB_ID_LENGTH
    return checksum == (git_hash(file.read_bytes()) if is_blob_id else hash_file(file))


def list_cached_files(kind: HubKind, name: str, revision: str) -> tuple[str, dict[str, HubFile]] | None:
    """Return the commit and files of `name` from the local Hub cache, which `hf download` may have filled."""
    reference = _get_repository_directory(kind, name) / "refs" / revision
    commit = reference.read_text(encoding="utf-8").strip() if reference.is_file() else revision
    directory = get_snapshot_directory(kind, name, commit)
    files = {
        file.relative_to(directory).as_posix(): HubFile(file.stat().st_size)
        for file in directory.rglob("*")
        if file.is_file()
    }
    return (commit, files) if files else None


def _download_files(kind: HubKind, name: str, commit: str, files: Sequence[str]) -> None:
    from huggingface_hub import snapshot_download

    with _convert_hub_errors(kind, name):
        snapshot_download(name, repo_type=kind, revision=commit, allow_patterns=list(map(glob.escape, files)))


def download_missing_files(kind: HubKind, name: str, commit: str, checksums: dict[str, str | None]) -> None:
    """Download the files in `checksums` that the cache lacks, and verify all that are unverified."""
    directory = get_snapshot_directory(kind, name, commit)
    missing_files = [file for file in checksums if not (directory / file).exists()]
    # The file outlives a failed or killed download, so the files that did arrive are verified later.
    unverified_file = _get_unverified_file(directory)
    pending = read_unverified_checksums(directory) | {file: checksums[file] for file in missing_files}
    if not pending:
        return
    write_json(unverified_file, pending)
    if missing_files:
        _download_files(kind, name, commit, missing_files)
    corrupt_files = [
        directory / file
        for file, checksum in pending.items()
        if checksum and (directory / file).exists() and not is_intact(directory / file, checksum)
    ]
    for path in corrupt_files:
        path.resolve().unlink()
        path.unlink(missing_ok=True)
    unverified_file.unlink(missing_ok=True)
    if corrupt_files:
        raise ExecutionError(
            f"{corrupt_files[0].name} of {name} failed checksum verification and was removed. Try again."
        )


def _get_unverified_file(snapshot: Path) -> Path:
    return snapshot.parents[1] / f"lingauge-unchecked-{snapshot.name}.json"


def read_unverified_checksums(snapshot: Path) -> dict[str, str | None]:
    try:
        return dict(json.loads(_get_unverified_file(snapshot).read_bytes()))
    except FileNotFoundError:
        return {}


@contextmanager
def _convert_hub_errors(kind: HubKind, name: str) -> Iterator[None]:
    from huggingface_hub import errors

    token_hint = "set HF_TOKEN or run `hf auth login`"
    try:
        yield
    except errors.GatedRepoError as error:
        raise InputError(
            f"The {kind} {name} is gated. Accept its terms on the Hub, then {token_hint}."
        ) from error
    except errors.RevisionNotFoundError as error:
        raise InputError(
            f"{name} has no such revision. Check it, or run `lingauge fetch --update`."
        ) from error
    except Exception as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        if isinstance(error, errors.HFValidationError) or status in (401, 403, 404):
            raise InputError(
                f"{name} is neither a local path nor a {kind} that the Hub lets you read. "
                f"Check the name; if it is private or gated, {token_hint}."
            ) from error
        # The client's network errors come from whichever HTTP library its release uses.
        raise HubUnreachableError(
            f"Could not get {name} from the Hub ({type(error).__name__}: {str(error).partition('?')[0]}). "
            "Run `lingauge fetch` where there is a network, or set a local `path`."
        ) from error
