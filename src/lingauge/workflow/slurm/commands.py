"""Calling SLURM."""

import subprocess

from lingauge.errors import ExecutionError, InputError

_TIMEOUT_SECONDS = 120


class SlurmError(ExecutionError):
    pass


def run_slurm_command(*arguments: str) -> str:
    try:
        result = subprocess.run(
            arguments, capture_output=True, text=True, errors="replace", timeout=_TIMEOUT_SECONDS, check=False
        )
    except FileNotFoundError as error:
        raise InputError(
            f"There is no {arguments[0]} here. Run on a machine that can submit to SLURM."
        ) from error
    except subprocess.TimeoutExpired as error:
        raise SlurmError(f"{arguments[0]} did not answer in {_TIMEOUT_SECONDS} seconds.") from error
    if result.returncode:
        raise SlurmError(" ".join(result.stderr.split()) or f"{arguments[0]} failed.")
    return result.stdout
