"""Locate the workflow's files, and run lingauge's workers under other interpreters."""

import contextlib
import os
import shlex
import sys
from pathlib import Path

from lingauge.fetching.fetcher import get_user_cache
from lingauge.storage.keys import hash_value

_PACKAGE_DIRECTORY = Path(__file__).parent


def workflow_file(name: str) -> Path:
    """Return the workflow file `name`: inside the package in a wheel, beside `src` in a checkout."""
    shipped_directory = _PACKAGE_DIRECTORY / "shipped"
    return (shipped_directory if shipped_directory.is_dir() else _PACKAGE_DIRECTORY.parents[1]) / name


def script_command(script: str, *arguments: str, python: str = sys.executable) -> str:
    """Return the shell command that runs the workflow script `script` under `python`."""
    return shlex.join([python, str(workflow_file(f"scripts/{script}.py")), *arguments])


def link_package(directory: Path) -> Path:
    """Return a PYTHONPATH entry under `directory` with only lingauge.

    The other packages in lingauge's site-packages would shadow those of the worker's environment.
    """
    entry = directory.absolute() / hash_value(str(_PACKAGE_DIRECTORY))[:8]
    entry.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        (entry / "lingauge").symlink_to(_PACKAGE_DIRECTORY, target_is_directory=True)
    return entry


def build_worker_environment() -> dict[str, str]:
    """Return the environment variables with which another interpreter imports this lingauge."""
    return os.environ | {"PYTHONPATH": str(link_package(get_user_cache() / "pythonpath"))}
