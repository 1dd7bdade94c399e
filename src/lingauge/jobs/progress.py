"""Progress files, through which a worker on any machine reports its state and the cause of a failure."""

import contextlib
import json
import time
from dataclasses import asdict, dataclass
from datetime import timedelta

from lingauge.storage.atomic import write_json
from lingauge.storage.paths import get_progress_file


@dataclass
class Progress:
    label: str
    unit: str
    start_time: float
    update_time: float
    total_units: int = 0
    completed_units: int = 0
    published_count: int = 0
    """The number of shards that this attempt added to the store."""
    work_start_time: float | None = None
    """When the model was loaded, so that loading does not count against the rate."""
    has_ended: bool = False
    failure: str | None = None
    is_repairable: bool = False
    """The job read a corrupt shard, which a new plan rebuilds."""

    def format_state(self) -> str:
        if self.has_ended:
            return (
                "failed" if self.failure else f"done in {_round_duration(self.update_time - self.start_time)}"
            )
        if not self.total_units:
            return "starting"
        count = f"{self.completed_units:,}/{self.total_units:,} {self.unit}"
        if not self.completed_units or self.work_start_time is None:
            return count
        seconds_per_unit = (self.update_time - self.work_start_time) / self.completed_units
        remaining_units = max(self.total_units - self.completed_units, 0)
        return f"{count}, {_round_duration(remaining_units * seconds_per_unit)} left"


def _round_duration(seconds: float) -> timedelta:
    return timedelta(seconds=round(seconds))


def read_progress(job_id: str) -> Progress | None:
    try:
        return Progress(**json.loads(get_progress_file(job_id).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def write_progress(job_id: str, progress: Progress) -> None:
    progress.update_time = time.time()
    with contextlib.suppress(OSError):  # A full disk is reported when a shard cannot be written.
        write_json(get_progress_file(job_id), asdict(progress))
