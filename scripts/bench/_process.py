"""Measuring the CPU time and peak memory of a command."""

import subprocess
import sys

# A child's peak memory starts at its parent's, so a small process starts the command.
_WRAPPER_SCRIPT = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10)))
"""


def measure_process(*command):
    """Run `command`, and return its CPU seconds and peak megabytes."""
    run = subprocess.run(
        [sys.executable, "-S", "-c", _WRAPPER_SCRIPT, *command], capture_output=True, text=True
    )
    if run.returncode:
        sys.exit(run.stderr)
    return tuple(map(float, run.stdout.split()))


def measure_command(label, *command, repeats=1):
    """Print the fastest of `repeats` runs of `command` under `label`, and return its CPU seconds."""
    seconds, megabytes = min(measure_process(*command) for _ in range(repeats))
    print(f"{label:<58}{seconds:7.2f} CPU s{megabytes:7.0f} MB", flush=True)
    return seconds
