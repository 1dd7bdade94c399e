"""Score one response to one table question."""

from dataclasses import dataclass

from lingauge.engines.base import FinishReason
from lingauge.engines.cleaning import clean_completion
from lingauge.io.text import replace_surrogates
from lingauge.tasks.tableqa.answers import find_answer_blocks, parse_answer

SIGNATURE = "tableqa|answer:last|numerical:jaccard|cell:jaccard|verification:acc|open:rouge_l|v:1"
MAX_TOKENS = 4096
"""The maximum length of a response, including reasoning."""


@dataclass(frozen=True)
class ItemScore:
    score: float
    parsed: bool
    """The response has an answer tag, and the content of the last one is in the task's format."""
    authors: float
    """The authors' variant: the maximum over all answer tags, with words split at whitespace only."""
    invalid_gold: bool = False
    """The gold answer is not in the task's format, so every response scores 0."""

    def to_row(self) -> dict[str, float | bool]:
        """Return this score's columns in `tableqa_items`."""
        return {
            "score": self.score,
            "parsed": self.parsed,
            "authors": self.authors,
            "invalid_gold": self.invalid_gold,
        }


def score_response(
    task: str,
    answer: str,
    response: str,
    language: str,
    *,
    in_reasoning: bool = False,
    finish: FinishReason = "stop",
) -> ItemScore:
    """Score `response`, the raw completion, against the gold `answer` of a `task` question.

    `in_reasoning` is true if the prompt ended inside a reasoning block. `finish` is the finish reason,
    without which truncated, untagged reasoning would be parsed as the answer.
    """
    gold = parse_answer(task, answer)
    # A response truncated inside an emoji may end in an unpaired surrogate, which UTF-8 cannot encode.
    response = replace_surrogates(response)
    blocks = find_answer_blocks(clean_completion(response, finish, in_reasoning)[0])
    prediction = parse_answer(task, blocks[-1]) if blocks else None
    if gold is None:
        return ItemScore(score=0.0, parsed=prediction is not None, authors=0.0, invalid_gold=True)
    candidates = {parse_answer(task, block) for block in find_answer_blocks(response)}
    return ItemScore(
        score=_compute_similarity(prediction, gold, language),
        parsed=prediction is not None,
        authors=max((_compute_similarity(candidate, gold, None) for candidate in candidates), default=0.0),
    )


def _compute_similarity(prediction: object, gold: object, language: str | None) -> float:
    """Score `prediction` against `gold` from 0 to 1. If `language` is None, split words at whitespace."""
    if prediction == gold:  # also for an open answer that has no word in it, such as a dash
        return 1.0
    if isinstance(prediction, frozenset) and isinstance(gold, frozenset):
        return len(prediction & gold) / len(prediction | gold)
    if isinstance(prediction, str) and isinstance(gold, str):
        # Imported here so that the planner can read the signature without loading ICU.
        from lingauge.metrics.lexical.rouge import compute_rouge_l, compute_subsequence_f1

        if language is None:
            return compute_subsequence_f1(prediction.casefold().split(), gold.casefold().split())
        return compute_rouge_l(prediction, gold, language)
    return 0.0
