"""Checksums of files too large to hash on every run."""

from collections.abc import Sequence
from pathlib import Path

from lingauge.storage.atomic import write_text
from lingauge.storage.keys import hash_file, hash_value

_MAX_UNCACHED_BYTES = 8 << 20
_MAX_DRY_RUN_BYTES = 1 << 30


def hash_file_stats(files: Sequence[Path]) -> str:
    """Hash the sizes and times of `files`. With ctime, this detects a write that restores the mtime."""
    stats = [file.stat() for file in files]
    return hash_value([(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats])


def record_file(file: Path) -> dict[str, str]:
    """Return what `is_file_unchanged` needs to detect a later change to `file`."""
    return {"stamp": hash_file_stats([file]), "sha256": hash_file(file)}


def is_file_unchanged(file: Path, record: dict[str, str]) -> bool:
    """Read `file` only if its size or times differ from `record`, as they do after a copy or a touch."""
    return hash_file_stats([file]) == record["stamp"] or hash_file(file) == record["sha256"]


class ChecksumCache:
    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def can_hash_in_dry_run(self, files: Sequence[Path]) -> bool:
        """Return whether those of `files` without a cached checksum are small enough for a dry run."""
        return (
            sum(file.stat().st_size for file in files if not self._get_cache_file(file).exists())
            <= _MAX_DRY_RUN_BYTES
        )

    def get_checksum(self, file: Path, *, write_cache: bool) -> str:
        if file.stat().st_size <= _MAX_UNCACHED_BYTES:
            return hash_file(file)
        cache_file = self._get_cache_file(file)
        if cache_file.exists():
            return cache_file.read_text(encoding="utf-8")
        checksum = hash_file(file)
        if write_cache:
            write_text(cache_file, checksum)
        return checksum

    def _get_cache_file(self, file: Path) -> Path:
        return self._directory / hash_value([str(file.resolve()), hash_file_stats([file])])
