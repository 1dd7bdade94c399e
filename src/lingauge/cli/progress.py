"""Progress of the running jobs: bars on a terminal, and otherwise a log line each minute."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from lingauge.jobs.progress import read_progress

_LOG_INTERVAL_SECONDS = 60


@contextmanager
def display_progress(list_job_ids: Callable[[], list[str]]) -> Iterator[None]:
    """Display the jobs from `list_job_ids`. Workers report through files, so it works on a cluster too."""
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TextColumn("{task.fields[state]}", markup=False),
    )
    display = bars.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    is_terminal, stop = display.console.is_terminal, threading.Event()
    tasks: dict[str, bars.TaskID] = {}
    last_log_times: dict[str, float] = {}
    ended_attempts: dict[str, float] = {}

    def refresh_display() -> None:
        for job in list_job_ids():
            progress = read_progress(job)
            if progress is None or ended_attempts.get(job) == progress.start_time:  # a retry starts anew
                continue
            is_due = (
                time.monotonic() - last_log_times.setdefault(job, time.monotonic()) >= _LOG_INTERVAL_SECONDS
            )
            if progress.has_ended or (is_due and not is_terminal):
                print(f"{progress.label}: {progress.format_state()}", file=sys.stderr, flush=True)
                last_log_times[job] = time.monotonic()
            if job not in tasks:
                tasks[job] = display.add_task(progress.label, total=None, state="")
            fields = {
                "total": progress.total_units or None,
                "completed": progress.completed_units,
                "visible": not progress.has_ended,
            }
            display.update(tasks[job], state=progress.format_state(), **fields)  # type: ignore[arg-type]
            if progress.has_ended:
                ended_attempts[job] = progress.start_time

    def poll_progress() -> None:
        while not stop.wait(0.5):
            refresh_display()

    watcher = threading.Thread(target=poll_progress, daemon=True)
    if is_terminal:
        display.start()
    watcher.start()
    try:
        yield
    finally:
        stop.set()
        watcher.join()
        refresh_display()
        if is_terminal:
            display.stop()
