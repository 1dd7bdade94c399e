import pytest
import python_calamine
import xlsxwriter

from lingauge.errors import InputError
from lingauge.io.spreadsheets import read_worksheets


def test_an_oversized_used_range_is_rejected_before_the_sheet_is_loaded(tmp_path, monkeypatch):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("Z1", "model")
        sheet.write("CA1048576", 1)
    monkeypatch.setattr(python_calamine, "CalamineWorkbook", None)
    with pytest.raises(InputError, match="over the limit of 5,000,000 cells"):
        list(read_worksheets(tmp_path / "far.xlsx"))


def test_a_formatted_empty_cell_does_not_extend_the_used_range(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "bold.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "model")
        sheet.write_blank("CA1048576", None, book.add_format({"bold": True}))
    assert [sheet.rows for sheet in read_worksheets(tmp_path / "bold.xlsx")] == [[["model"]]]
