"""Which jobs of a pass failed, and why."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lingauge.jobs.job import Job
from lingauge.jobs.progress import Progress, read_progress
from lingauge.jobs.running import DISK_FULL_MESSAGE
from lingauge.jobs.stage import Export
from lingauge.storage.paths import RESULTS, get_done_file, get_log_file
from lingauge.workflow.run import Run
from lingauge.workflow.slurm.queue import Submission, list_submissions

_MIN_FREE_BYTES = 1 << 16
_CAUSE_BY_SLURM_STATE = {
    "TIMEOUT": "it reached its time limit.",
    "OUT_OF_MEMORY": "it ran out of memory.",
    "PREEMPTED": "it was preempted.",
    "CANCELLED": "it was cancelled.",
    "NODE_FAIL": "its node failed.",
}


@dataclass(frozen=True)
class Failure:
    job: Job[Any]
    cause: str
    is_repairable: bool
    """Another pass would make progress."""


def get_job_log(job: Job[Any]) -> Path:
    """Return the log file of `job`, which for a study's only job of an export is named after that export."""
    return get_log_file((isinstance(job.stage, Export) and job.stage.subject) or job.id)


def is_disk_full(*directories: Path) -> bool:
    return any(shutil.disk_usage(path).free < _MIN_FREE_BYTES for path in directories if path.exists())


def get_failure_cause(progress: Progress | None, submission: Submission | None) -> str:
    """Return why a job that is neither done nor active ended, from its last `progress` and `submission`."""
    if progress and progress.failure:
        return progress.failure
    if submission and submission.state in _CAUSE_BY_SLURM_STATE:
        return _CAUSE_BY_SLURM_STATE[submission.state]
    return "it was killed, or ran out of memory or time." if progress else "it could not start."


def find_failures(run: Run, submission_errors: dict[str, str]) -> list[Failure]:
    """Return the jobs of `run` that had their inputs and did not finish.

    `submission_errors` has sbatch's error for each job that it rejected, by job id.
    """
    failures, submissions = [], list_submissions()
    is_full = is_disk_full(RESULTS, run.study.store.root)
    for job in run.list_started_jobs():
        has_inputs = all(get_done_file(upstream.id).exists() for upstream in run.get_upstream(job.id))
        if get_done_file(job.id).exists() or not has_inputs:
            continue
        progress = read_progress(job.id)
        # A cluster job that is stopped repeatedly is resumed for as long as each attempt stores a cell.
        is_resumable = (
            run.plans[job.id].is_scheduled and progress and progress.published_count and not progress.failure
        )
        is_repairable = bool(
            job.id in run.active_jobs or is_resumable or (progress and progress.is_repairable)
        )
        cause = submission_errors.get(job.id) or get_failure_cause(progress, submissions.get(job.id))
        failures.append(Failure(job, DISK_FULL_MESSAGE if is_full else cause, is_repairable and not is_full))
    return failures
