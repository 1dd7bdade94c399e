"""API credentials: reading the key from the environment, and redacting secrets from server responses."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from lingauge.engines.base import ModelSpec
from lingauge.errors import InputError

OPENAI_URL = "https://api.openai.com/v1"
_MIN_TOKEN_LENGTH = 8


def is_openai(spec: ModelSpec) -> bool:
    url = urlsplit(spec.base_url or OPENAI_URL)
    return (url.scheme, url.hostname) == ("https", "api.openai.com")


def read_api_key(spec: ModelSpec) -> str | None:
    """Return the API key for `spec`, or None if its engine or server needs none.

    OPENAI_API_KEY is sent to a host other than OpenAI's only if `spec.api_key_env` names it.
    """
    if "api_key_env" not in spec.engine_spec.config_fields:
        return None
    variable = spec.api_key_env or ("OPENAI_API_KEY" if is_openai(spec) else None)
    if variable is None:
        return None
    key = os.environ.get(variable, "").strip()
    # The user may have set `api_key_env` to the key itself, which must not be printed.
    variable_label = (
        variable if variable.isidentifier() and variable.isupper() else "that `api_key_env` names"
    )
    if not key:
        raise InputError(f"The environment variable {variable_label} is not set. Export the API key in it.")
    if not (key.isascii() and key.isprintable()):
        raise InputError(
            f"The environment variable {variable_label} contains non-ASCII or control characters. "
            "Set it again."
        )
    return key


def get_server_origin(spec: ModelSpec) -> str:
    """Return the scheme, host and port of `spec.base_url`. Its other components can contain a token."""
    url = urlsplit(spec.base_url or OPENAI_URL)
    return f"{url.scheme}://{url.netloc.rpartition('@')[2]}"


def redact_error(message: str, spec: ModelSpec, key: str | None) -> str:
    """Return `message` without `key` and without any token in `spec.base_url` or `spec.extra_body`."""
    url = urlsplit(spec.base_url or "")
    url_parts = re.split("[/&=:]", f"{url.path}/{url.query}/{url.netloc.rpartition('@')[0]}")
    candidates = [*url_parts, *map(unquote, url_parts), *_iterate_strings(spec.extra_body)]
    placeholders = {
        value: "[redacted]"
        for value in candidates
        if len(value) >= _MIN_TOKEN_LENGTH or (len(value) >= 4 and _has_letters_and_digits(value))
    }
    if key:
        placeholders[key] = "[key]"
    for secret in sorted(placeholders, key=len, reverse=True):
        encodings = {secret, repr(secret)[1:-1], json.dumps(secret)[1:-1], quote(secret, safe="")}
        pattern = "|".join(map(re.escape, sorted(encodings, key=len, reverse=True)))
        if len(secret) < _MIN_TOKEN_LENGTH:  # The key `x` must not match inside `max_tokens`.
            pattern = rf"(?<!\w)(?:{pattern})(?!\w)"
        message = re.sub(pattern, placeholders[secret], message)
    return message


def redact_echoed_key(text: str, prompt: str, key: str | None) -> str:
    """Return `text` without `key`, where only the server, and not a translation, can have put it there.

    Local servers take any key, and a model can write one that is a word, a number or part of `prompt`.
    """
    if not key or len(key) < _MIN_TOKEN_LENGTH or key in prompt:
        return text
    is_word = re.fullmatch("[A-Za-z][a-z]{,23}", key)
    is_short_phrase_or_number = len(key) < 16 and not _has_letters_and_digits(key)
    return text if is_word or is_short_phrase_or_number else text.replace(key, "[key]")


def _has_letters_and_digits(value: str) -> bool:
    return any(map(str.isalpha, value)) and any(map(str.isdigit, value))


def _iterate_strings(value: Any) -> Iterator[str]:
    """Yield each string in the JSON `value`, and the credential of one such as `Bearer TOKEN`."""
    if isinstance(value, str):
        yield from (value, value.rpartition(" ")[2])
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _iterate_strings(item)
