"""The steps that build a table set, and each table's progress through them.

A step's key hashes its name, its model settings and its input. The planner, the workers and the export all
derive a table's state here, from shard headers only.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from lingauge.storage.keys import hash_value
from lingauge.storage.store import Store
from lingauge.tasks.tableqa.answers import TASKS
from lingauge.tasks.tablesets import questions, translation
from lingauge.tasks.tablesets.bleu import compute_table_bleu
from lingauge.tasks.tablesets.requests import Json, StepRequest
from lingauge.tasks.tablesets.table import Rows, Table

VERSION = 1
"""Raise it when a step's prompt or validation changes. That invalidates every stored step."""
_MAX_SEEDS_PER_PROMPT = 3


@dataclass(frozen=True)
class DatasetSpec:
    """All inputs that determine a table set. It is serialized into plan files."""

    tables: dict[str, Json]
    test_tables: list[str]
    source: str
    languages: list[str]
    language_names: dict[str, str]
    """The name of each language code, for prompts."""
    min_bleu: float
    per_task: int
    seeds: list[Json]
    questions: dict[str, list[Json]]
    """The source-language questions to translate, by table."""
    approved_texts: dict[str, dict[str, dict[str, str]]]
    """The translations that a reviewer approved or corrected, by language, table and source text."""
    model_hashes: dict[str, str]
    """The hash of the model settings by step name. A step without an entry is skipped."""

    def read_table_states(self, store: Store) -> list["TableState"]:
        tables = {name: Table(**table) for name, table in self.tables.items()}
        states = [
            TableState(self, name, table, language)
            for language in self.languages
            for name, table in tables.items()
        ]
        for state in states:
            state.apply_stored_steps(store)
        return states


@dataclass(eq=False)
class TableState:
    """One table in one language, with the results of its stored steps."""

    dataset: DatasetSpec
    name: str
    table: Table
    language: str
    results: Json = field(default_factory=dict)
    dropped: list[Json] = field(default_factory=list)
    rejection_reason: str | None = None
    """The step that rejected the table and the reason, or None."""
    completed_steps: list[str] = field(default_factory=list)
    """The names of the steps whose shards are stored."""
    step_keys: dict[str, str] = field(default_factory=dict)
    """The shard key of each step that was looked up, by step name."""
    pending_step: "PendingStep | None" = None
    _step_index: int = 0

    @property
    def needs_translation(self) -> bool:
        return self.language != self.dataset.source and bool(self.table.texts)

    @property
    def approved_texts(self) -> dict[str, str]:
        return self.dataset.approved_texts.get(self.language, {}).get(self.name, {})

    @property
    def is_reviewed(self) -> bool:
        """Whether a reviewer approved every text, in which case no translation step can reject the table."""
        return self.needs_translation and len(self.approved_texts) == len(self.table.texts)

    @property
    def texts(self) -> dict[str, str]:
        return dict(self.results.get("texts", {}) | self.approved_texts)

    @property
    def rows(self) -> Rows:
        return self.table.translate_rows(self.texts)

    @property
    def bleu(self) -> float | None:
        return compute_table_bleu(self.table, self.results["bleu"]) if "bleu" in self.results else None

    @property
    def questions(self) -> list[Json]:
        """The questions, each with its id and origin, without case-insensitive duplicates."""
        source_items = self.dataset.questions.get(self.name, [])
        items = [item | {"origin": "given"} for item in self.results.get("carried", source_items)]
        for item in self.results.get("written", ()):
            items.append(item | {"id": hash_value(item)[:8], "origin": "model-written"})
        unique_items: dict[str, Json] = {}
        for item in items:
            unique_items.setdefault(item["question"].casefold(), item)
        return list(unique_items.values())

    @property
    def remaining_steps(self) -> list["Step"]:
        if not self.pending_step:
            return []
        return [step for step in STEPS[self._step_index :] if self._is_step_enabled(step)]

    def apply_stored_steps(self, store: Store) -> None:
        """Apply the step results in `store`, and set `pending_step` to the first step without one."""
        self.pending_step = None
        while not self.rejection_reason and self._step_index < len(STEPS):
            step = STEPS[self._step_index]
            if self._is_step_enabled(step):
                step_input = step.build_input(self)
                key = hash_value([VERSION, step.name, self.dataset.model_hashes[step.name], step_input])
                header = store.read_header("tables", key)
                self.step_keys[step.name] = key
                if (
                    self.is_reviewed
                    and step in _TRANSLATION_STEPS
                    and (not header or "rejected" in header["result"])
                ):
                    self._step_index = len(_TRANSLATION_STEPS)
                    continue
                if header is None:
                    self.pending_step = PendingStep(step, key, step_input)
                    return
                self._apply_result(step, header["result"])
            self._step_index += 1

    def _is_step_enabled(self, step: "Step") -> bool:
        return step.name in self.dataset.model_hashes and step.is_applicable(self)

    def _apply_result(self, step: "Step", result: Json) -> None:
        self.completed_steps.append(step.name)
        self.results |= result
        self.dropped += [{"step": step.name} | item for item in result.get("dropped", ())]
        if "rejected" in result:
            self.rejection_reason = f"{step.name}: {result['rejected']}"
        elif "bleu" in result and not self.is_reviewed and (bleu := self.bleu or 0) < self.dataset.min_bleu:
            self.rejection_reason = f"{step.name}: BLEU {bleu:.2f} is under {self.dataset.min_bleu:g}"


@dataclass(frozen=True)
class Step:
    name: str
    """Hashed into keys and stored in shard headers."""
    role: str
    """The config key that names its model."""
    is_applicable: Callable[[TableState], bool]
    build_input: Callable[[TableState], Json]
    build_requests: Callable[[Json], dict[str, StepRequest]]
    build_result: Callable[[Json, dict[str, Any]], Json]
    """Takes the step input and each request's parsed completion or last `InvalidResponseError`."""


@dataclass(frozen=True)
class PendingStep:
    step: Step
    key: str
    step_input: Json


def _build_translation_input(state: TableState) -> Json:
    source, target = state.dataset.source, state.language
    return {
        "rows": state.table.rows,
        "texts": state.results.get("texts", {}),
        "source": state.dataset.language_names[source],
        "target": state.dataset.language_names[target],
        "scripts": [source[4:8], target[4:8]],
    }


def _build_generation_input(state: TableState) -> Json:
    seeds = {}
    for task in TASKS:
        # A test table's questions must not leak into the prompt for a training table.
        eligible_seeds = (
            seed
            for seed in state.dataset.seeds
            if seed["table"] == state.name or seed["table"] not in state.dataset.test_tables
        )
        task_seeds = sorted(
            (seed for seed in eligible_seeds if seed["task"] == task),
            key=lambda seed: seed["table"] != state.name,
        )
        examples = [
            {key: seed[key] for key in ("question", "answer")} for seed in task_seeds[:_MAX_SEEDS_PER_PROMPT]
        ]
        seeds[task] = examples or [questions.DEFAULT_SEEDS[task]]
    return {
        "rows": state.rows,
        "merged": state.table.merged,
        "target": state.dataset.language_names[state.language],
        "count": state.dataset.per_task,
        "seeds": seeds,
    }


def _build_question_translation_input(state: TableState) -> Json:
    return _build_translation_input(state) | {
        "texts": state.texts,
        "questions": state.dataset.questions[state.name],
    }


def _build_trace_input(state: TableState) -> Json:
    return {"rows": state.rows, "questions": state.questions}


def _create_translation_step(
    name: str,
    role: str,
    build_requests: Callable[[Json], dict[str, StepRequest]],
    build_result: Callable[[Json, dict[str, Any]], Json] = translation.merge_translations,
) -> Step:
    return Step(
        name,
        role,
        lambda state: state.needs_translation,
        _build_translation_input,
        build_requests,
        build_result,
    )


_TRANSLATION_STEPS = [
    _create_translation_step("translation", "translator", translation.build_translation_requests),
    _create_translation_step("cell correction", "corrector", translation.build_correction_requests),
    _create_translation_step("table refinement", "refiner", translation.build_table_refinement_requests),
    _create_translation_step("cell refinement", "refiner", translation.build_cell_refinement_requests),
    _create_translation_step(
        "back-translation",
        "back_translator",
        translation.build_back_translation_requests,
        translation.score_back_translation,
    ),
]
STEPS = [
    *_TRANSLATION_STEPS,
    Step(
        "carrying",
        "translator",
        lambda state: state.language != state.dataset.source and state.name in state.dataset.questions,
        _build_question_translation_input,
        questions.build_question_translation_requests,
        questions.collect_translated_questions,
    ),
    Step(
        "writing",
        "writer",
        lambda state: state.dataset.per_task > 0,
        _build_generation_input,
        questions.build_generation_requests,
        questions.collect_generated_questions,
    ),
    Step(
        "teaching",
        "teacher",
        lambda state: state.name not in state.dataset.test_tables,
        _build_trace_input,
        questions.build_trace_requests,
        questions.collect_traces,
    ),
]
