"""Infer a model's size from its name."""

import re

_SIZE_PATTERN = re.compile(r"(?<![a-z\d.])(?:(\d+)x)?(\d+(?:\.\d+)?)([bm])(?![a-z])")
_UNIT_FACTORS = {"b": 1e9, "m": 1e6}


def parse_parameter_count(name: str) -> float | None:
    """Return the parameter count in the last path component of `name`, such as Qwen3-8B or Mixtral-8x7B."""
    match = _SIZE_PATTERN.search(name.rpartition("/")[2].lower())
    if match is None:
        return None
    expert_count, size, unit = match.groups()
    return int(expert_count or 1) * float(size) * _UNIT_FACTORS[unit]
