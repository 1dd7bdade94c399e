"""Generation of many cells as one request stream, so that the engine's queue never drains between cells."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from lingauge.engines.base import Completion, Engine, Request, Sampling
from lingauge.engines.journal import Journal, discard_journal
from lingauge.engines.unanswered import MAX_TOLERATED_COUNT, ResponseCounts, UnansweredError
from lingauge.errors import ExecutionError

__all__ = ["discard_journal", "generate_cells", "generate_unchecked_cells"]


def generate_cells(
    engine: Engine,
    cells: Iterable[Sequence[Request]],
    sampling: Sampling,
    *,
    journal: Path | None,
    advance: Callable[[int], None],
    describe_cell: Callable[[str], str] | None = None,
) -> Iterator[tuple[str, list[Completion]]]:
    """Yield the `cells` that pass the `ResponseCounts` check, then raise `UnansweredError` if any failed it.

    A cell too small to distinguish a failure from a few refusals is checked together with all other cells.
    `describe_cell` maps a cell's key to its name in the error. See `generate_unchecked_cells` for the rest.
    """
    request_ids: dict[str, list[str]] = {}

    def record_ids() -> Iterator[Sequence[Request]]:
        for requests in filter(None, cells):
            request_ids[requests[0].cell] = [request.id for request in requests]
            yield requests

    all_counts = ResponseCounts()
    failures: dict[str, str] = {}
    small_cells: dict[str, list[Completion]] = {}
    for key, completions in generate_unchecked_cells(
        engine, record_ids(), sampling, journal=journal, advance=advance
    ):
        counts, location = ResponseCounts(), f" of {describe_cell(key)}" if describe_cell else ""
        for request_id, completion in zip(request_ids.pop(key), completions, strict=True):
            counts.add_completion(f"id {request_id}{location}", completion)
            all_counts.add_completion(request_id, completion)
        if failure := counts.describe_failure():
            failures[key] = failure
            if len(completions) <= MAX_TOLERATED_COUNT:
                small_cells[key] = completions
        else:
            yield key, completions
    if not all_counts.describe_failure():
        yield from small_cells.items()
        failures = {key: failure for key, failure in failures.items() if key not in small_cells}
    if failures:
        raise UnansweredError(f"{next(iter(failures.values()))} Cells not stored: {len(failures)}.")


def generate_unchecked_cells(
    engine: Engine,
    cells: Iterable[Sequence[Request]],
    sampling: Sampling,
    *,
    journal: Path | None,
    advance: Callable[[int], None],
) -> Iterator[tuple[str, list[Completion]]]:
    """Yield the key of each of `cells` and its completions, in request order, as soon as it is complete.

    A cell is read only when `engine` has consumed all requests of the previous one. `journal` is the journal
    directory, if any. `advance` is called with each count of new completions, including those in the journal.
    """
    completion_journal = Journal(journal) if journal else None
    open_cells: dict[str, tuple[list[str], dict[str, Completion]]] = {}
    finished_cells: deque[tuple[str, list[Completion]]] = deque()

    def close_if_complete(cell: str) -> None:
        ids, completions = open_cells[cell]
        if len(completions) == len(ids):
            del open_cells[cell]
            finished_cells.append((cell, [completions[request_id] for request_id in ids]))

    def iterate_pending_requests() -> Iterator[Request]:
        for requests in filter(None, cells):
            cell, ids = requests[0].cell, [request.id for request in requests]
            if cell in open_cells or len(set(ids)) < len(ids):
                raise ValueError(f"`cells` repeats the cell {cell} or one of its request ids.")
            journaled = completion_journal.read_completions(cell) if completion_journal else {}
            completions = {request_id: journaled[request_id] for request_id in ids if request_id in journaled}
            open_cells[cell] = ids, completions
            if completions:
                advance(len(completions))
                close_if_complete(cell)
            yield from [request for request in requests if request.id not in completions]

    for request, completion in engine.generate(iterate_pending_requests(), sampling):
        if completion_journal:
            completion_journal.append_completion(request.cell, request.id, completion)
        open_cells[request.cell][1][request.id] = completion
        advance(1)
        close_if_complete(request.cell)
        while finished_cells:
            yield finished_cells.popleft()
    yield from finished_cells
    if open_cells:
        raise ExecutionError(
            f"The engine ended with {len(open_cells)} cells unanswered. Run again to finish them."
        )
