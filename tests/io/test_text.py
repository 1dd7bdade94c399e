import pytest

from lingauge.errors import InputError
from lingauge.io.text import (
    MAX_FILE_BYTES,
    MAX_SEGMENT_CHARACTERS,
    has_surrogates,
    read_lines,
    replace_surrogates,
)

LINES = ["größer", "", "a\u2028b\x85c\x0cd", " это "]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("has_final_newline", [False, True])
def test_only_line_feeds_end_a_segment_in_every_encoding(tmp_path, encoding, ending, has_final_newline):
    (tmp_path / "text").write_bytes((ending.join(LINES) + ending * has_final_newline).encode(encoding))
    assert read_lines(tmp_path / "text") == LINES


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("one\ngrößer".encode("cp1252"), "line 2, is not UTF-8"),
        ("one\ntwo".encode("utf-16-le"), "NUL byte"),
        (b"one\rtwo\r", "bare carriage returns"),
        pytest.param(b"one\n" + b"x" * (MAX_SEGMENT_CHARACTERS + 1), "line 2, has 100,001", id="long"),
    ],
)
def test_invalid_text_is_rejected(tmp_path, data, message):
    (tmp_path / "text").write_bytes(data)
    with pytest.raises(InputError, match=message):
        read_lines(tmp_path / "text")


def test_surrogates_are_detected_and_replaced():
    text = "é\ud83d \ud83d" + "\ude00"
    assert has_surrogates(text)
    assert not has_surrogates("é😀")
    assert replace_surrogates(text) == "é? ??"
    assert replace_surrogates(text, join_pairs=True) == "é\ufffd 😀"


def test_a_file_over_the_size_limit_is_rejected(tmp_path):
    with (tmp_path / "text").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="larger than the limit"):
        read_lines(tmp_path / "text")
