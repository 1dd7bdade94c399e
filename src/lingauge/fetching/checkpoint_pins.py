"""The fingerprint and family under which a store keys each local checkpoint's cells.

Release 0.1.0 hashed every text, JSON and Python file of a checkpoint directory, and inferred the family from
the directory's name. Keys never change, so a store with such cells pins both to the checkpoint's content.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from lingauge.storage.atomic import write_json
from lingauge.storage.keys import hash_value

StoredRevisions = dict[str, list[dict[str, Any]]]
"""For each `revision` in the shard headers, the distinct `sampling` values that occur with it."""


class CheckpointPins:
    def __init__(
        self, directory: Path, scan_store: Callable[[], StoredRevisions | None], *, writable: bool
    ) -> None:
        """`scan_store` returns None for a store without results. With `writable` it runs once per store."""
        self._directory, self._scan_store, self._writable = directory, scan_store, writable
        self._pins: dict[Path, dict[str, str | None]] = defaultdict(dict)
        if writable:  # Before this run adds shards, which would be mistaken for those of release 0.1.0.
            _ = self.legacy_revisions

    @cached_property
    def legacy_revisions(self) -> StoredRevisions | None:
        """The revisions that the store held before it had pins, or None if it held no results."""
        file = self._directory / "legacy.json"
        if "revisions" not in (index := _read_json(file)):
            index = {"revisions": self._scan_store()}
            self._write_file(file, index)
        revisions: StoredRevisions | None = index["revisions"]
        return revisions

    def resolve_fingerprint(self, path: Path, fingerprint: str, legacy_fingerprints: Sequence[str]) -> str:
        """Return the value that keys the checkpoint at `path`, whose model files hash to `fingerprint`.

        `legacy_fingerprints` are those of release 0.1.0, from the most hashed files to the fewest.
        """
        revisions = self.legacy_revisions
        if revisions is None:
            return fingerprint
        current = legacy_fingerprints[0]
        # Headers do not name adapters, metric checkpoints or training bases, so these default to `current`.
        default = next((value for value in legacy_fingerprints if value in revisions), current)
        return self._resolve_pin(["fingerprint", fingerprint], path, default, current in revisions) or default

    def resolve_family(
        self, path: Path, revision: str, default: str | None, *, is_certain: bool
    ) -> str | None:
        """Return the family pinned for `revision`. With `is_certain`, a new `path` takes `default`."""
        return self._resolve_pin(["family", revision], path, default, is_certain)

    def _resolve_pin(
        self, pin_name: list[str], path: Path, default: str | None, is_certain: bool
    ) -> str | None:
        """Copies of one checkpoint may each have cells. A new path (after a rename) takes the first pin."""
        file = self._directory / f"{hash_value(pin_name)}.json"
        pins = self._pins[file] = self._pins[file] | _read_json(file)
        if str(path) not in pins:
            pins[str(path)] = default if is_certain else next(iter(pins.values()), default)
            self._write_file(file, pins)
        return pins[str(path)]

    def _write_file(self, file: Path, value: object) -> None:
        if self._writable:
            with suppress(OSError):  # A read-only store still serves its cells.
                write_json(file, value)


def _read_json(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()))
    except (FileNotFoundError, ValueError):
        return {}
