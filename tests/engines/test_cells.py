import json
from itertools import islice

import pytest

from lingauge.engines.base import Completion, Request, Sampling
from lingauge.engines.cells import discard_journal, generate_cells
from lingauge.engines.journal import Journal
from lingauge.errors import ExecutionError


class ReversingEngine:
    """Reads four requests at a time and answers them in reverse. Raises after `fail_after` completions."""

    def __init__(self, fail_after=None):
        self.answered, self.fail_after = [], fail_after

    def generate(self, requests, sampling):
        while window := list(islice(requests, 4)):
            for request in reversed(window):
                if len(self.answered) == self.fail_after:
                    raise ExecutionError("outage")
                self.answered.append(request.prompt)
                yield request, Completion(f"{request.prompt}\u2028ü\n", "stop", 1, 1)


def build_cells(names):
    return ([Request(name, str(index), f"{name}{index}", 0) for index in range(3)] for name in names)


def run_cells(engine, names, journal=None, advance=lambda count: None):
    return generate_cells(engine, build_cells(names), Sampling(), journal=journal, advance=advance)


def build_expected_cells(names):
    return {
        name: [Completion(f"{name}{index}\u2028ü\n", "stop", 1, 1) for index in range(3)] for name in names
    }


def test_each_cell_is_yielded_in_request_order_when_complete():
    engine = ReversingEngine()
    stream = run_cells(engine, "abc")
    assert next(stream) == ("a", build_expected_cells("a")["a"])
    assert engine.answered == ["b0", "a2", "a1", "a0"]
    assert dict(stream) == build_expected_cells("bc")


def test_only_unjournaled_requests_are_resent_after_a_crash(tmp_path):
    with pytest.raises(ExecutionError, match="outage"):
        list(run_cells(ReversingEngine(fail_after=5), "abc", tmp_path))
    engine, progress = ReversingEngine(), []
    assert dict(run_cells(engine, "abc", tmp_path, progress.append)) == build_expected_cells("abc")
    assert sorted(engine.answered) == ["b1", "b2", "c0", "c2"]
    assert sum(progress) == 9


@pytest.mark.parametrize("tail", [b"", b"\0" * 50, b"\xff"])
def test_a_truncated_journal_line_is_requested_again_once(tmp_path, tail):
    list(run_cells(ReversingEngine(), "a", tmp_path))
    [file] = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:-9] + tail)
    for expected_prompts in (["a0"], []):
        engine = ReversingEngine()
        assert dict(run_cells(engine, "a", tmp_path)) == build_expected_cells("a")
        assert engine.answered == expected_prompts


def test_concurrent_journal_writers_and_discard_journal(tmp_path):
    first, second = (
        run_cells(ReversingEngine(), "abc", tmp_path),
        run_cells(ReversingEngine(), "abc", tmp_path),
    )
    alternating = list(zip(first, second, strict=True))
    assert (
        dict(left for left, _ in alternating)
        == dict(right for _, right in alternating)
        == build_expected_cells("abc")
    )
    discard_journal(tmp_path, "b")
    discard_journal(tmp_path, "b")
    engine = ReversingEngine()
    list(run_cells(engine, "abc", tmp_path))
    assert sorted(engine.answered) == ["b0", "b1", "b2"]


def test_journal_entries_keep_their_stored_field_names(tmp_path):
    completion = Completion("Hallo", "length", 3, 4, in_reasoning=True, reasoning_closed=True)
    Journal(tmp_path).append_completion("a", "0", completion)
    [path] = tmp_path.iterdir()
    fields = {"text": "Hallo", "finish": "length", "prompt_tokens": 3, "output_tokens": 4}
    fields |= {"in_reasoning": True, "reasoning_closed": True, "error": ""}
    assert json.loads(path.read_bytes()) == {"id": "0", "reply": fields}
    assert Journal(tmp_path).read_completions("a") == {"0": completion}


def test_an_engine_that_drops_a_request_is_a_failure():
    class DroppingEngine(ReversingEngine):
        def generate(self, requests, sampling):
            return islice(super().generate(requests, sampling), 1, None)

    with pytest.raises(ExecutionError, match="unanswered"):
        list(run_cells(DroppingEngine(), "ab"))
