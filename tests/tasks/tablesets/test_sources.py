import datetime
import json

import pytest
import xlsxwriter
from tableqa_data import write_rows

from lingauge.errors import InputError
from lingauge.tasks.tablesets.sources import read_questions, read_tables
from lingauge.tasks.tablesets.table import Table, is_text

ROWS = [["Stadt", "Fläche"], ["Ulm, Donau", "118.70"], ["Bonn", ""]]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("t.csv", 'Stadt,Fläche\n"Ulm, Donau",118.70\nBonn\n'.encode()),
        ("t.CSV", "Stadt;Fläche;\r\nUlm, Donau;118.70;\r\nBonn;;\r\n;;\r\n".encode("utf-8-sig")),
        ("t.csv", 'sep=;\nStadt;Fläche\n"Ulm,\nDonau";118.70\nBonn;'.encode()),
        ("t.tsv", "Stadt\tFläche\nUlm, Donau\t118.70\nBonn\t\n".encode("utf-16")),
        ("t.json", '[["Stadt", "Fläche"], ["Ulm, Donau", 118.70], ["Bonn", null]]'.encode()),
        ("t.json", '[{"Stadt": "Ulm, Donau", "Fläche": 118.70}, {"Stadt": "Bonn"}]'.encode()),
        ("other.json", json.dumps([{"name": "t", "table": ROWS}]).encode()),
    ],
)
def test_every_file_format_gives_the_same_table(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    (tmp_path / "~$t.xlsx").write_bytes(b"Excel's lock")
    assert read_tables(tmp_path) == read_tables(tmp_path / name) == {"t": Table(ROWS)}


def test_a_workbook_preserves_merged_ranges_and_addresses(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as workbook:
        sales, dates, hidden, _empty = map(workbook.add_worksheet, ("sales", "dates", "hidden", "empty"))
        sales.merge_range("A1:A2", "Region")
        sales.merge_range("B1:C1", "Sales")
        sales.write_row("B2", [2020, 2021])
        sales.write_row("A3", ["North", 0.1 + 0.2, 1234567890123])
        dates.write_datetime(
            "B2", datetime.date(2024, 3, 1), workbook.add_format({"num_format": "dd/mm/yyyy"})
        )
        hidden.write("A1", "private")
        hidden.hide()
    rows = [["Region", "Sales", "Sales"], ["Region", "2020", "2021"], ["North", "0.3", "1234567890123"]]
    assert read_tables(tmp_path / "book.xlsx") == {
        "book/sales": Table(rows, {"A2": "A1", "C1": "B1"}),
        "book/dates": Table([["", ""], ["", "2024-03-01"]]),
    }


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", "", "contains no table"),
        ("t.csv", 'a,b\n"c,d\n', "unclosed quote"),
        ("t.csv", "a,b\n" * 2501, "over the limit of 5,000 cells"),
        ("t.xlsx", "not a workbook", "as a workbook"),
        ("t.pdf", "", "not a table file"),
        ("t.json", "[[1,", "not JSON"),
        ("t.json", '{"a": 1}', "not a list of rows"),
        ("t.json", '{"table": [["a"]], "merge": []}', "unknown key 'merge'"),
        ("t.json", '{"table": [["a"]], "merged": ["B2:A1"]}', "not a range"),
        ("t.json", '{"table": [["a"]], "merged": ["A1:ZZZ999999"]}', "over the limit"),
        (
            "t.json",
            '[{"name": "a", "table": [["a"]]}, {"name": "a", "table": [["b"]]}]',
            "already a table named 'a'",
        ),
    ],
)
def test_invalid_tables_are_rejected(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read_tables(tmp_path / name)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"table": "towns"}, "Did you mean 'town'"),
        ({"answer": [{"locate": "B30"}]}, "line 1: an answer named B30"),
        ({"task": "count"}, "Use one of"),
        ({"question": " "}, "has no question"),
    ],
)
def test_invalid_questions_are_rejected(tmp_path, row, message):
    valid_row = {"table": "town", "task": "cell", "question": "Welche?", "answer": [{"locate": "A3"}]}
    with pytest.raises(InputError, match=message):
        read_questions(write_rows(tmp_path / "q.jsonl", [valid_row | row]), {"town": Table(ROWS)})


def test_numbers_in_any_form_are_not_text():
    assert not any(map(is_text, ["", "—", "-1,234.5", "12%", "(3.2)", "¥5", "1.5E+09", "٣٤", "2020-01-02"]))
    assert all(map(is_text, ["2020年", "5 kg", "n/a", "是"]))
