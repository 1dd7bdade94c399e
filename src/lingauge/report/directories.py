"""Update directories of generated files without touching files that users add to them."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from lingauge.storage import atomic

MANIFEST = ".lingauge-files"
MAX_STEM_CHARACTERS = 120


def assign_file_stems[T](named_items: Iterable[tuple[str, T]]) -> dict[str, T]:
    """Return `named_items` by a unique file stem that is safe in a path, a shell and `\\input`."""
    stems: dict[str, T] = {}
    for name, item in named_items:
        base = re.sub(r"[^a-z0-9]+", "-", name.lower().replace("++", "pp"))[:MAX_STEM_CHARACTERS].strip("-")
        stem, suffix = base, 1
        while stem in stems:
            suffix += 1
            stem = f"{base}-{suffix}"
        stems[stem] = item
    return stems


def replace_files(directory: Path, files: Mapping[str, bytes]) -> None:
    """Write `files` to `directory`, and remove the files of previous calls that are not among them."""
    manifest = directory / MANIFEST
    previous_names = set(manifest.read_text(encoding="utf-8").split()) if manifest.exists() else set()
    if not previous_names and not files:
        return
    # Update the manifest first, so that the next build can clean up after an interrupted one.
    _write_manifest(manifest, previous_names | set(files))
    for name, content in files.items():
        path = directory / name
        if not (path.is_file() and path.read_bytes() == content):
            with atomic.write_atomically(path) as temporary_path:
                temporary_path.write_bytes(content)
    for path in list(directory.iterdir()):
        if path.name in previous_names and path.name not in files:
            path.unlink()
    if files:
        _write_manifest(manifest, files)
    else:
        manifest.unlink()
        if not directory.is_symlink() and not any(directory.iterdir()):
            directory.rmdir()


def _write_manifest(manifest: Path, names: Iterable[str]) -> None:
    atomic.write_text(manifest, "".join(f"{name}\n" for name in sorted(names)))
