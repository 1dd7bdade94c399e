"""The exception types, each with its exit code, and helpers for error messages."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class LingaugeError(Exception):
    """A failure whose message is complete without a traceback."""

    exit_code = 1


class InputError(LingaugeError, ValueError):
    """Invalid user input. The message names the file or key, and the fix."""

    exit_code = 2


class ExecutionError(LingaugeError):
    """A failure while processing valid input."""


def suggest_choice(word: str, choices: Iterable[str]) -> str:
    """Return " Did you mean ...?" with the closest of `choices` to `word`, or "" if none is close."""
    matches = difflib.get_close_matches(word.lower(), list(choices), n=1)
    return f" Did you mean '{matches[0]}'?" if matches else ""


def format_install_hint(extra: str) -> str:
    version_note = " on Python 3.14, the newest that vLLM supports" if extra == "vllm" else ""
    return f"Install it with `pip install '.[{extra}]'` in lingauge's source directory{version_note}."


def import_extra(module: str, extra: str) -> ModuleType:
    """Import the optional `module`, or raise `InputError` with the command that installs `extra`."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(f"{error.name} is not installed. {format_install_hint(extra)}") from error
