"""`StepRequest`: one prompt of a step, and the parser that validates the model's completion."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from lingauge.engines.base import Completion
from lingauge.engines.cleaning import clean_completion

Json = dict[str, Any]
_ERROR_BY_STATUS = {
    "truncated": "the reply was cut at the token limit",
    "too_long": "the prompt does not fit the model's context",
    "filtered": "the reply was refused",
}
# Numbers are decoded as strings, because the cells 1.50 and 1.5 differ.
JSON_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)


class InvalidResponseError(Exception):
    """A completion failed validation.

    The message is stored and inserted into the retry prompt, so changing it requires raising `build.VERSION`.
    """


@dataclass(frozen=True)
class StepRequest:
    prompt: str
    parse: Callable[[Completion], Any]
    """Returns the content of a completion, or raises `InvalidResponseError`."""

    def build_prompt(self, error: InvalidResponseError | None, attempt: int) -> str:
        # The attempt number makes each prompt unique; otherwise greedy decoding would repeat its output.
        """Return the prompt for the zero-based `attempt`, prefixed with the previous `error` if any."""
        return f"Attempt {attempt + 1}. Last time, {error}.\n\n{self.prompt}" if error else self.prompt

    def parse_outcome(self, completion: Completion) -> Any:
        """Return the parsed `completion`, or the `InvalidResponseError` that parsing raised."""
        try:
            return self.parse(completion)
        except InvalidResponseError as error:
            return error


def extract_text(completion: Completion) -> str:
    text, status = clean_completion(completion.text, completion.finish, completion.in_reasoning)
    if status != "ok":
        raise InvalidResponseError(_ERROR_BY_STATUS[status])
    return text


def extract_json(completion: Completion, start_pattern: str, description: str) -> Any:
    """Return the last JSON value in `completion` that matches `start_pattern`, ignoring other text.

    `description` names the expected value in the error message.
    """
    text, value, position = extract_text(completion), None, 0
    while start := re.compile(start_pattern).search(text, position):
        try:
            value, position = JSON_DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            # An earlier value may be a copy of the input, so it is not used as a fallback.
            value = None
            break
    if value is None:
        raise InvalidResponseError(f"the reply was not {description}")
    return value


def format_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
