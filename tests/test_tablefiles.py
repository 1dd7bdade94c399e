import csv
import tempfile
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from lingauge.errors import InputError
from lingauge.tablefiles import FORMAT_KEY, read_table, write_table

special_text = st.text("=+-@\t\r\n'\",; 01.aéя中\ufeff", max_size=5) | st.text(max_size=8)
SCHEMA = {
    "=name": pl.String,
    "score": pl.Float64,
    "n": pl.Int64,
    "ok": pl.Boolean,
    "tags": pl.List(pl.String),
}
column_strategies = (
    special_text,
    st.floats(),
    st.integers(-(2**62), 2**62),
    st.booleans(),
    st.lists(special_text, max_size=2),
)


@given(st.lists(st.tuples(*(st.none() | value for value in column_strategies)), max_size=6))
def test_both_files_read_back_unchanged(rows):
    frame = pl.DataFrame(rows, SCHEMA, orient="row")
    with tempfile.TemporaryDirectory() as directory:
        write_table(frame, Path(directory), "t")
        for name in ("t.csv", "t.parquet"):
            assert_frame_equal(read_table(Path(directory, name)), frame, check_exact=True)


def test_formulas_stay_text_and_negative_numbers_stay_numbers(tmp_path):
    names = ["=1+1", "+x", "-x", "@x", "\tx", "\rx"]
    write_table(pl.DataFrame({"model": names, "r": -0.5}), tmp_path, "t")
    with (tmp_path / "t.csv").open(newline="") as file:
        assert list(csv.DictReader(file)) == [{"model": f"'{name}", "r": "-0.5"} for name in names]
    (tmp_path / "t.parquet").unlink()
    assert read_table(tmp_path / "t.csv").rows() == [(name, -0.5) for name in names]


@pytest.mark.parametrize(("name", "has_bom"), [("phi-4", False), ("通义千问", True)])
def test_only_non_ascii_files_have_a_bom_and_readers_parse_the_header(tmp_path, name, has_bom):
    write_table(pl.DataFrame({"model": [name]}), tmp_path, "t")
    path = tmp_path / "t.csv"
    assert path.read_bytes().startswith(b"\xef\xbb\xbf") == has_bom
    assert pd.read_csv(path)["model"][0] == pl.read_csv(path)["model"][0] == name


def test_another_format_version_is_rejected(tmp_path):
    pl.DataFrame({"a": [1]}).write_parquet(tmp_path / "t.parquet", metadata={FORMAT_KEY: "2"})
    with pytest.raises(InputError, match="table format 2"):
        read_table(tmp_path / "t.parquet")


def test_a_failed_write_leaves_the_old_files(tmp_path, monkeypatch):
    write_table(pl.DataFrame({"a": [1]}), tmp_path, "t")

    def raise_disk_full(*args, **kwargs):
        raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_text", raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        write_table(pl.DataFrame({"a": [2]}), tmp_path, "t")
    assert [read_table(path).item() for path in tmp_path.iterdir()] == [1, 1]
