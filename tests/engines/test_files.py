import json

import pytest

from lingauge.engines.files import RowIds, read_outputs
from lingauge.errors import InputError

# The corpus's authors exclude row 0, and a limit excludes row 2.
ROWS = RowIds(upstream=["0", "1", "2", "3"], retained=["1", "2", "3"], sampled=["1", "3"])


def format_jsonl(*rows):
    return "".join(json.dumps({"id": row, "translation": text}) + "\n" for row, text in rows)


def write_and_read_outputs(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    return read_outputs(tmp_path / name, ROWS)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("out.txt", "canary\none\ntwo\nthree\n", ["one", "three"]),
        ("out.txt", "\ufeffone\r\ntwo\r\nthree", ["one", "three"]),
        ("out.txt", "one\u2028more\ntwo\n\n", ["one\u2028more", ""]),
        ("out.txt", "one\ntwo\nthree\n\n \n", ["one", "three"]),
        ("out.txt", "canary\none\ntwo\nthree\n\n", ["one", "three"]),
        ("out.txt", "\n\n\n\n", ["", ""]),
        ("out.jsonl", format_jsonl((3, "three\nlines"), ("1", "one")), ["one", "three\nlines"]),
    ],
)
def test_each_sampled_row_gets_its_translation(tmp_path, name, text, expected):
    assert write_and_read_outputs(tmp_path, name, text) == expected


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("out.txt", "one\nthree\n", "has 2 lines, but its corpus has 3 or 4"),
        ("out.txt", "one\ntwo\nthree\n\n", "ends with an empty line"),
        ("out.txt", "one\nthree\n\n\n\n", "has 5 lines"),
        ("out.txt", "1\tone\n2\ttwo\n3\tthree\n", "is tab-separated"),
        ("out.jsonl", format_jsonl((1, "one")), "lacks 1 segments, such as id 3"),
        ("out.jsonl", format_jsonl((1, "one"), (1, "again")), "line 2, repeats the id 1"),
        ("out.jsonl", format_jsonl((4, "four")), "no id 4. Its ids run from 0 to 3"),
        ("out.jsonl", format_jsonl((1, None)), "line 1: give"),
    ],
)
def test_a_possibly_misaligned_file_is_rejected(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        write_and_read_outputs(tmp_path, name, text)
