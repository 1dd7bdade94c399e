"""The thresholds above which unanswered requests fail a cell instead of being stored as its result."""

from dataclasses import dataclass

from lingauge.engines.base import Completion
from lingauge.errors import ExecutionError, InputError

NULL_CONTENT = "the server returned null content"
MAX_TOLERATED_COUNT = 2
MAX_REFUSED_FRACTION = 0.1

_HINTS = {
    "too_long": "Raise `context_length`, or the server's context length.",
    "filtered": "Turn off the provider's filter, use another provider, or leave out this data.",
    "length": "Raise `sampling.max_tokens`, or lower the reasoning effort in `extra_body`.",
}
_SERVER_HINT = "Check the server and its reasoning parser, then run again."


class UnansweredError(ExecutionError, InputError):
    """Too few requests were answered. Like any `InputError` of one task, it does not stop the others."""

    exit_code = ExecutionError.exit_code


def is_rejected_prompt(completion: Completion) -> bool:
    """Return whether `completion` reports that the prompt was filtered or did not fit the context."""
    return completion.finish in ("too_long", "filtered")


def is_unanswered(completion: Completion) -> bool:
    """Return whether `completion` is a placeholder for output that the model did not produce."""
    return is_rejected_prompt(completion) or bool(completion.error)


@dataclass
class ResponseCounts:
    """Counts of the responses in one cell, or in a group of cells that are checked together."""

    total_count: int = 0
    unanswered_count: int = 0
    refused_count: int = 0
    """Filtered or null responses."""
    server_error_count: int = 0
    """Responses in which a server sent an error or no text."""
    example_message: str = ""
    """The first refused request, or else the first unanswered one, with its cause and a hint."""

    def add_completion(self, request_name: str, completion: Completion) -> None:
        self.total_count += 1
        if not is_unanswered(completion):
            return
        is_refused = completion.finish == "filtered" or completion.error == NULL_CONTENT
        if not self.unanswered_count or (is_refused and not self.refused_count):
            cause = completion.error or f"its status is {completion.finish}"
            self.example_message = f"{request_name}: {cause}. {_HINTS.get(completion.finish, _SERVER_HINT)}"
        self.unanswered_count += 1
        self.refused_count += is_refused
        self.server_error_count += bool(completion.error)

    def describe_failure(self) -> str | None:
        """Return the reason why these responses must not be stored, or None if they may be."""
        of_total, example = f"of {self.total_count} requests", self.example_message
        has_error_majority = self.server_error_count > max(MAX_TOLERATED_COUNT, self.total_count / 2)
        if has_error_majority or (self.total_count and self.unanswered_count == self.total_count):
            return f"{self.unanswered_count} {of_total} got no answer, such as {example}"
        if self.refused_count > max(MAX_TOLERATED_COUNT, MAX_REFUSED_FRACTION * self.total_count):
            return f"{self.refused_count} {of_total} were refused or null, such as {example}"
        return None
