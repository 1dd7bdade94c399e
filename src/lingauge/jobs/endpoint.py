"""An API's `base_url` and `extra_body`, which may hold tokens.

Files get a redacted copy. The values reach the worker in an environment variable, which it inherits because
API jobs run on the submitting host as child processes of Snakemake.
"""

import json
import os
import re
from collections.abc import Mapping
from typing import Any, TypeGuard

from lingauge.engines.spec import Capability
from lingauge.errors import ExecutionError, InputError
from lingauge.fetching.downloads import REDACTED, redact_url
from lingauge.jobs.stage import ModelPayload
from lingauge.storage.keys import hash_value

_PUBLIC_PARAMETERS = re.compile(
    r"temperature|top_[pk]|min_p|seed|max_(completion_)?tokens|(frequency|presence|repetition)_penalty"
    r"|(reasoning_)?effort|verbosity|(thinking_budget|budget_tokens)"
)
"""The keys of `extra_body` whose values are decoding settings, never credentials."""
_MAX_VARIABLE_BYTES = 130_000
"""Linux starts no process that has an environment variable over 128 KiB."""


def is_api_payload(payload: object) -> TypeGuard[ModelPayload]:
    return isinstance(payload, ModelPayload) and payload.model.has_capability(Capability.REMOTE_API)


def redact_endpoint(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return a model's `settings` with every possible token in `base_url` and `extra_body` replaced."""
    redacted = dict(settings)
    if settings.get("base_url"):
        redacted["base_url"] = redact_url(settings["base_url"])
    if settings.get("extra_body"):
        redacted["extra_body"] = _redact_value(settings["extra_body"])
    return redacted


def export_endpoint(model_name: str, endpoint: Mapping[str, Any]) -> str:
    """Put `endpoint` in this process's environment, and return the variable's name."""
    value = json.dumps(endpoint)
    if len(value) > _MAX_VARIABLE_BYTES:
        raise InputError(
            f"models.{model_name}.extra_body has {len(value):,} bytes as JSON; "
            f"the maximum is {_MAX_VARIABLE_BYTES:,}."
        )
    variable = f"LINGAUGE_ENDPOINT_{hash_value(value)}"
    os.environ[variable] = value
    return variable


def import_endpoint(variable: str) -> dict[str, Any]:
    """Return the fields that `export_endpoint` put in `variable`."""
    if variable not in os.environ:
        raise ExecutionError(
            f"The environment variable {variable} is not set. Start API jobs with `lingauge run`."
        )
    return dict(json.loads(os.environ[variable]))


def _redact_value(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _redact_value(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_redact_value(item) for item in value]
    is_public = value is None or isinstance(value, bool) or _PUBLIC_PARAMETERS.fullmatch(key)
    return value if is_public else REDACTED
