"""`Example`: one training prompt with its gold answer."""

from dataclasses import dataclass

from lingauge.io.text import replace_surrogates
from lingauge.tasks.tableqa.base import Question


@dataclass(frozen=True)
class Example:
    language: str
    task: str
    prompt: str
    answer: str
    thinking: str
    """The reasoning trace, or empty if there is none."""

    @classmethod
    def from_question(cls, question: Question, thinking: str | None) -> "Example":
        texts = question.language, question.task, question.prompt, question.answer, thinking or ""
        # JSON can encode a lone surrogate, which tokenizers reject.
        return cls(*map(replace_surrogates, texts))


def to_example_columns(examples: list[Example]) -> dict[str, list[str]]:
    """Return the columns of an `examples` shard. The column names are part of stored keys."""
    return {
        "language": [example.language for example in examples],
        "task": [example.task for example in examples],
        "prompt": [example.prompt for example in examples],
        "answer": [example.answer for example in examples],
        "thinking": [example.thinking for example in examples],
    }
