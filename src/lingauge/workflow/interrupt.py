"""SIGINT handling for every command: terminate child processes, cancel cluster jobs, and exit with 130.

Snakemake's own handling waits for local jobs, omits the cluster jobs whose status it is polling, and keeps
submitting from a thread pool. The process therefore replaces itself with this module, which ends all its
threads at once and keeps its child processes.
"""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

EXIT_CODE = 128 + signal.SIGINT
_TERMINATION_TIMEOUT_SECONDS = 5
_RUN_STARTED_ARGUMENT = "--run-started"
_run_lock: IO[str] | None = None


@contextmanager
def handle_interrupts() -> Iterator[None]:
    """Block SIGINT and receive it in a dedicated thread. Enter before any other thread starts.

    Child processes inherit the signal mask, so a terminal's SIGINT fails no job and prints no traceback.
    """
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    finished = threading.Event()

    def wait_for_interrupt() -> None:
        signal.sigwait({signal.SIGINT})
        if finished.is_set():
            return
        command = [sys.executable, "-P", "-m", __name__]
        if _run_lock:  # Held until the jobs are cancelled, so that none of the next run's is among them.
            os.set_inheritable(_run_lock.fileno(), True)
            command.append(_RUN_STARTED_ARGUMENT)
        os.execv(sys.executable, command)

    thread = threading.Thread(target=wait_for_interrupt, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        signal.pthread_kill(thread.ident or 0, signal.SIGINT)
        thread.join()
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def register_run_lock(lock: IO[str] | None) -> None:
    """Make SIGINT cancel this study's cluster jobs. With `lock` None, as in a dry run, it cancels none."""
    global _run_lock
    _run_lock = lock


def _terminate_descendants() -> None:
    import psutil

    # Suspended first: a process that forks after the listing would leave an orphan.
    descendants: set[psutil.Process] = set()
    while new_processes := set(psutil.Process().children(recursive=True)) - descendants:
        descendants |= new_processes
        for process in new_processes:
            with suppress(psutil.Error):
                process.suspend()
    for signal_number in (signal.SIGTERM, signal.SIGCONT):
        for process in descendants:
            with suppress(psutil.Error):
                process.send_signal(signal_number)
    for process in psutil.wait_procs(descendants, timeout=_TERMINATION_TIMEOUT_SECONDS)[1]:
        with suppress(psutil.Error):
            process.kill()


def _stop_run() -> str:
    """Cancel the cluster jobs, record the interruption for `lingauge status`, and return the message."""
    from lingauge.errors import LingaugeError
    from lingauge.jobs.progress import read_progress, write_progress
    from lingauge.storage.paths import get_progress_file
    from lingauge.workflow.slurm.queue import cancel_submissions

    try:
        cancelled_count = cancel_submissions()
    except LingaugeError as error:
        return f"Interrupted, but cluster jobs may still be running: {error} Cancel them with `scancel`."
    for file in get_progress_file("*").parent.glob("*.json"):
        if (progress := read_progress(file.stem)) and not progress.has_ended:
            progress.failure, progress.has_ended = "it was interrupted.", True
            write_progress(file.stem, progress)
    cancellation = f" Cancelled cluster jobs: {cancelled_count}." if cancelled_count else ""
    return f"Interrupted.{cancellation} Finished cells remain in the store; rerun to resume."


def _exit_interrupted_command() -> None:
    from rich.console import Console

    _terminate_descendants()
    message = _stop_run() if _RUN_STARTED_ARGUMENT in sys.argv else "Interrupted."
    with suppress(OSError):  # The same Ctrl-C may have ended the reader of a pipe, such as `tee`.
        Console(stderr=True).show_cursor()  # The progress bars hide it.
        os.write(sys.stderr.fileno(), f"\nlingauge: {message}\n".encode())
    sys.exit(EXIT_CODE)


if __name__ == "__main__":
    _exit_interrupted_command()
