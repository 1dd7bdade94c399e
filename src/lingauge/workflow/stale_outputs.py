"""Keeping results/ consistent with the config: files that no longer match it move to results/outdated/."""

import contextlib
from pathlib import Path

from lingauge.jobs.plan_file import read_done_record
from lingauge.storage.locks import acquire_lock
from lingauge.storage.paths import DONE, LOCKS, OUTDATED, REPORT, RESULTS, TABLES, TRANSLATIONS
from lingauge.workflow.study import Study

_EXPORT_PATTERN = "export_*"
"""Matches the directory, and the job ids, of every `Export`."""


def wait_for_exports() -> None:
    """Wait for the exports of a killed run, which would otherwise overwrite the tables of a newer config."""
    for lock_file in LOCKS.glob(_EXPORT_PATTERN):
        with acquire_lock(lock_file):  # type: ignore[union-attr]
            pass


def archive_stale_outputs(study: Study) -> None:
    """Move every result file that is not current for `study`. Call it before any job starts.

    No failure or kill can then leave an old table that looks current.
    """
    current_ids = {job.id for job in study.exports if not job.is_pending}
    # An export that was killed leaves files that no done record lists.
    directories = (TABLES, TRANSLATIONS)
    stale_files = {REPORT, *(file for path in directories for file in path.rglob("*") if file.is_file())}
    current_files = set[Path]()
    done_files = list(DONE.glob(f"{_EXPORT_PATTERN}/*.json"))
    for done_file in done_files:
        if record := read_done_record(done_file.stem):
            (current_files if done_file.stem in current_ids else stale_files).update(map(Path, record.files))
    for file in stale_files - current_files:
        _archive_file(file)
    for done_file in done_files:
        if done_file.stem not in current_ids:
            done_file.unlink()


def _archive_file(file: Path) -> None:
    if not file.exists():
        return
    destination = OUTDATED / file.relative_to(RESULTS)
    destination.parent.mkdir(parents=True, exist_ok=True)
    file.replace(destination)
    with contextlib.suppress(OSError):  # The first directory that is not empty ends the loop.
        for directory in file.relative_to(RESULTS).parents[:-1]:
            (RESULTS / directory).rmdir()
