"""`Question`, and the interface of a set of table questions."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Question:
    id: str
    """Unique within the set and language."""
    language: str
    task: str
    prompt: str
    """One user message, including the table."""
    answer: str
    """The text inside the gold answer tag."""
    table_type: str | None
    test_set: str | None

    def to_row(self) -> dict[str, str | None]:
        """Return the question's row in a `questions` shard. The column names are part of stored keys."""
        return {
            "id": self.id,
            "language": self.language,
            "task": self.task,
            "prompt": self.prompt,
            "answer": self.answer,
            "table_type": self.table_type,
            "test_set": self.test_set,
        }


class QuestionSet(Protocol):
    credit: str

    def list_languages(self) -> frozenset[str]: ...

    def load_questions(self) -> list[Question] | None:
        """Return all questions, or None in a dry run before the download."""
