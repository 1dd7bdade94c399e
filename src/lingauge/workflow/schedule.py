"""Which of a study's jobs run in this pass."""

from typing import Any

from lingauge.jobs.job import Job, MissingReason
from lingauge.workflow.study import Study


class Schedule:
    """The pending jobs, without those that failed in a previous pass and those that they block."""

    def __init__(self, study: Study, failed_jobs: dict[str, str]) -> None:
        """`failed_jobs` has the cause of each failure, by job id."""
        self.jobs: dict[str, Job[Any]] = {}
        self.failures: dict[str, str] = {}
        """The cause for each excluded job, by label."""
        self.deferred_job_ids: set[str] = set()
        """The jobs that wait for a checkpoint. They are planned again after it, and never run as they are."""
        self._excluded: dict[str, tuple[Job[Any], str]] = {}
        for job in (*study.jobs, *study.exports):
            if not job.is_pending:
                continue
            if cause := failed_jobs.get(job.id) or self._find_blocking_failure(job):
                self._excluded[job.id] = job, cause
                self.failures[job.label] = cause
                continue
            self.jobs[job.id] = job
            if any(u.stage.is_checkpoint or u.id in self.deferred_job_ids for u in self.get_upstream(job)):
                self.deferred_job_ids.add(job.id)

    def select_runnable(self, jobs: list[Job[Any]]) -> list[Job[Any]]:
        """Return `jobs`, with each deferred one replaced by the runnable jobs that it waits for."""
        selected = dict.fromkeys(jobs)
        for job in reversed(self.jobs.values()):
            if job in selected and job.id in self.deferred_job_ids:
                selected |= dict.fromkeys(self.get_upstream(job))
        return [job for job in selected if job.id not in self.deferred_job_ids]

    def get_upstream(self, job: Job[Any]) -> list[Job[Any]]:
        """Return the scheduled jobs that `job` waits for."""
        job_ids = dict.fromkeys((*job.dependencies, *job.optional_dependencies))
        return [self.jobs[job_id] for job_id in job_ids if job_id in self.jobs]

    def _find_blocking_failure(self, job: Job[Any]) -> str | None:
        for job_id in filter(self._excluded.__contains__, job.dependencies):
            dependency, cause = self._excluded[job_id]
            # A score job serves all models, so it may be excluded only for another model's missing text.
            shares_model = any(cell.model in job.cell_counts for cell in dependency.missing_cells)
            if shares_model or dependency.stage.blocks_all_models:
                return cause
        upstream_ids = job.optional_dependencies
        if (
            upstream_ids
            and all(job_id in self._excluded for job_id in upstream_ids)
            and all(cell.missing_reason is MissingReason.TRANSLATION_MISSING for cell in job.missing_cells)
        ):
            return self._excluded[upstream_ids[0]][1]
        return None
