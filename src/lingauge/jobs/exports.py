"""Planning exports: jobs that write files under results/, identified by the cells and settings they show."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lingauge import __version__
from lingauge.fetching.checksums import is_file_unchanged
from lingauge.jobs.context import Context
from lingauge.jobs.job import Cell, Job, MissingReason, build_job_id
from lingauge.jobs.plan_file import read_done_record
from lingauge.jobs.stage import Export


def plan_export[Payload](
    context: Context,
    export: Export[Payload],
    payload: Payload,
    upstream: Sequence[Job[Any]],
    *,
    subject: str | None = None,
    is_outdated: bool = False,
) -> Job[Payload]:
    """Return the job that writes `export` after the `upstream` jobs.

    It is pending if one of those is, if its files differ from their record, or with `is_outdated`.
    """
    subject = subject or export.subject or ""
    # Any study that shares the store may have recomputed these cells under the same keys.
    quarantines = context.quarantine_by_key
    names = [quarantines.get(key, "") for job in upstream for _, key in job.shards] if quarantines else []
    job_id = build_job_id(export, subject, [payload, __version__, max(names, default="")])
    is_current = not is_outdated and not any(job.is_pending for job in upstream) and _is_written(job_id)
    return Job(
        id=job_id,
        stage=export,
        subject=subject,
        payload=payload,
        cells=[Cell(subject, 0, None if is_current else MissingReason.OUTDATED)],
        optional_dependencies=tuple(job.id for job in upstream),
    )


def _is_written(job_id: str) -> bool:
    record = read_done_record(job_id)
    if record is None or not record.is_complete:
        return False
    try:
        return all(is_file_unchanged(Path(file), checksum) for file, checksum in record.files.items())
    except OSError:
        return False
