"""The `tablesets` section."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from lingauge.config.field_types import LanguageCode
from lingauge.config.section import Section

_ROLES = ("translator", "corrector", "refiner", "back_translator", "writer")


class TableSetSettings(Section):
    """A table question set that is built from your tables, and then evaluated under this name."""

    tables: Path
    """A CSV, TSV, xlsx or JSON file of tables, or a directory of such files."""
    source: LanguageCode
    """The language of the tables."""
    languages: tuple[LanguageCode, ...] = Field(min_length=1)
    """The languages of the set. In the source language, the tables are unchanged."""
    model: str
    """The entry of `models` that is the default for every role except `teacher`."""
    translator: str | None = None
    """Translates each table, and the questions in `questions`."""
    corrector: str | None = None
    """Corrects the cells that are empty or untranslated, or whose numbers changed."""
    refiner: str | None = None
    """Refines each table, then each cell."""
    back_translator: str | None = None
    """Translates each table back, for its BLEU."""
    writer: str | None = None
    """Writes the questions."""
    teacher: str | None = None
    """Adds a thinking trace to each training question. Without it there are none."""
    min_bleu: float = Field(default=34.06, ge=0, le=100)
    """Tables whose back-translation scores lower are rejected."""
    tries: int = Field(default=3, ge=1, le=10)
    """The maximum number of attempts per request to a model."""
    per_task: int = Field(default=3, ge=0, le=25)
    """Questions to write for each table, language and each of the four tasks."""
    seeds: Path | None = None
    """A JSONL file of example questions for the writer."""
    questions: Path | None = None
    """A JSONL file of questions in the source language, to translate into every language."""
    test_share: float = Field(default=0.2, ge=0, le=1)
    """The share of the tables whose questions, in all languages, are the test split."""
    seed: int = 0
    """Seeds the split, and the models' sampling."""

    @property
    def roles(self) -> dict[str, str]:
        """The model of each role that has one."""
        model_by_role = {role: getattr(self, role) or self.model for role in _ROLES}
        return model_by_role | ({"teacher": self.teacher} if self.teacher else {})

    @field_validator("languages", mode="before")
    @classmethod
    def _parse_list(cls, raw_value: Any) -> Any:
        return raw_value.split(",") if isinstance(raw_value, str) else raw_value

    @model_validator(mode="after")
    def _check_question_source(self) -> Self:
        if not (self.per_task or self.questions):
            raise ValueError("the set would have no questions. Raise `per_task`, or set `questions`.")
        return self
