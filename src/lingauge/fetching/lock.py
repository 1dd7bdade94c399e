"""`lingauge.lock`: the commit of each Hub repository and the checksum of each download that a study uses."""

import json
from pathlib import Path
from typing import Literal

from lingauge.errors import InputError
from lingauge.io.text import read_text
from lingauge.storage.atomic import path_exists, write_json

FORMAT = 1
LockSection = Literal["hub", "downloads"]
_SECTIONS: tuple[LockSection, ...] = ("hub", "downloads")


class LockFile:
    """Entries are never dropped, so a model that is removed and added back keeps its commit and its cells."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._entries = self._read_entries()

    def get_pin(self, section: LockSection, name: str) -> str | None:
        return self._entries[section].get(name)

    def set_pin(self, section: LockSection, name: str, value: str) -> None:
        if self.get_pin(section, name) == value:
            return
        if self._path:
            self._entries = self._read_entries()  # `lingauge fetch` may have added entries meanwhile
        self._entries[section][name] = value
        if self._path:
            sorted_entries = {
                section: dict(sorted(entries.items())) for section, entries in self._entries.items()
            }
            write_json(self._path, {"format": FORMAT} | sorted_entries)

    def _read_entries(self) -> dict[str, dict[str, str]]:
        if not (self._path and path_exists(self._path)):
            return {section: {} for section in _SECTIONS}
        text = read_text(self._path)
        try:
            stored = json.loads(text)
            if stored["format"] == FORMAT:
                return {section: dict(stored[section]) for section in _SECTIONS}
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{self._path} is corrupt ({error}). Restore it from version control, or delete it to pin "
                "the newest revisions; models that changed since will then run again."
            ) from error
        raise InputError(
            f"{self._path} has format {stored['format']}, from a newer lingauge. Upgrade lingauge."
        )
