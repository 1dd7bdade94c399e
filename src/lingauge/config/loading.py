"""Load and validate a YAML config, with error messages that name the key and the fix."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from lingauge.config.study import Config
from lingauge.errors import InputError
from lingauge.io.text import read_text

DEFAULT_PATH = Path("config/config.yaml")
MAX_CHARACTERS = 1_000_000
_MAX_PROBLEMS = 8
_INVALID_CHARACTER = re.compile(r"[\x00\ud800-\udfff]")
# Pydantic's default messages name Python types.
_MESSAGE_BY_ERROR_TYPE = {
    "missing": "this key is required. Add it.",
    "tuple_type": "expected a list, such as [one, two].",
    "string_type": "expected a string. Put quotes around it if it is a number or contains braces.",
    "path_type": "expected a path. Put quotes around it if it is a number or contains braces.",
    "int_type": "expected an integer, without quotes.",
    "float_parsing": "expected a number, such as 0.7.",
    **dict.fromkeys(("dict_type", "model_type"), "expected a mapping, such as {key: value}."),
}
_YAML_HINTS = {
    "duplicate key": "Remove one.",
    "'\\t'": "Indent with spaces.",
    "escape": "Put single quotes around text that contains backslashes.",
    "another document": "Remove the `---`.",
}
_DEFAULT_YAML_HINT = (
    "Check the indentation and the space after each colon, "
    "and put quotes around text that contains { or a colon."
)


def read_yaml(path: Path) -> dict[str, Any]:
    """Parse `path` as YAML 1.2, in which `no` is a string (Norwegian) and a duplicate key is an error."""
    if not path.exists():
        raise InputError(f"There is no {path}. Start a study with `lingauge init .`, or pass --config.")
    text = read_text(path)
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            f"{path} is longer than the limit of {MAX_CHARACTERS:,} characters. Is it the config?"
        )
    try:
        raw_config = YAML(typ="safe", pure=True).load(text)
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = str(error.problem).partition(" with value")[0]
        hint = next((text for phrase, text in _YAML_HINTS.items() if phrase in problem), _DEFAULT_YAML_HINT)
        raise InputError(f"{path}, line {line}: {problem.removeprefix('but ')}. {hint}") from None
    except (YAMLError, RecursionError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not valid YAML ({type(error).__name__}). Check its syntax.") from error
    if not isinstance(raw_config, dict):
        raise InputError(f"{path} must be a mapping that starts with `models:`.")
    _check_values(path, raw_config)
    return raw_config


def _check_values(path: Path, raw_config: dict[str, Any]) -> None:
    """Reject a `raw_config` that aliases make huge, or with escaped characters that no path can contain."""
    stack: list[Any] = [raw_config]
    size = 0
    while stack:
        value = stack.pop()
        if isinstance(value, str | list | tuple | dict):
            size += len(value)
        if size > MAX_CHARACTERS:
            raise InputError(f"{path}: its aliases expand past the limit of {MAX_CHARACTERS:,} characters.")
        if isinstance(value, list | tuple | dict):
            stack += value.items() if isinstance(value, dict) else value
        elif isinstance(value, str) and _INVALID_CHARACTER.search(value):
            raise InputError(f"{path}: an escape sequence produces a NUL or a surrogate. Use single quotes.")


def check_config(raw_config: Mapping[str, Any], origin: str = "config") -> Config:
    try:
        return Config.model_validate(dict(raw_config))
    except ValidationError as error:
        # Omit the values: one may be an API key that was pasted into the wrong field.
        problems = error.errors(include_input=False)
        # Each branch of a union reports an error, and the literal branch is the least likely to be intended.
        non_literal_keys = {
            _format_key(problem) for problem in problems if problem["type"] != "literal_error"
        }
        lines = [
            _format_problem(problem)
            for problem in problems
            if problem["type"] != "literal_error" or _format_key(problem) not in non_literal_keys
        ]
        raise InputError(f"{origin}: " + "\n  ".join(lines[:_MAX_PROBLEMS])) from None


def load_config(path: Path = DEFAULT_PATH) -> Config:
    return check_config(read_yaml(path), str(path))


def _format_key(problem: ErrorDetails) -> str:
    # Pydantic includes union branch names and list indices in the location.
    return ".".join(part for part in problem["loc"] if isinstance(part, str) and "[" not in part)


def _format_problem(problem: ErrorDetails) -> str:
    message = _MESSAGE_BY_ERROR_TYPE.get(problem["type"]) or problem["msg"].removeprefix("Value error, ")
    return f"{_format_key(problem)}: {message}" if _format_key(problem) else message
