"""Review sheets: which edits are applied, and that a sheet is never overwritten."""

import csv
from pathlib import Path

import pytest
import xlsxwriter
from scripted_tables import (
    FRUIT,
    build_table_set_config,
    build_table_sets,
    read_table_states,
    run_stage,
    write_tables,
)

from lingauge.errors import InputError
from lingauge.tasks.tablesets.payloads import EXPORT_TABLE_SETS
from lingauge.tasks.tablesets.tables import write_table_sets

REVIEW_DIRECTORY = Path("review/mine")


def export_table_set(config):
    study = build_table_sets(config)
    [job] = study.select_jobs(EXPORT_TABLE_SETS)
    run_stage(study, job, write_table_sets)
    return read_table_states(study)


def read_sheet(sheet):
    return list(csv.DictReader(sheet.read_text(encoding="utf-8-sig").splitlines()))


def edit_sheet(sheet, changes, output_path=None):
    """Apply `changes`, keyed by source text or by None for every row, to `sheet`."""
    rows = [row | changes.get(None, {}) | changes.get(row["source"], {}) for row in read_sheet(sheet)]
    with (output_path or sheet).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


@pytest.fixture
def sheet(api, translator):
    export_table_set(build_table_set_config(api))
    api.pop_requests()
    (file,) = REVIEW_DIRECTORY.iterdir()
    return file


def test_the_sheet_lists_source_translation_and_back_translation(sheet):
    actual = [
        (row["cell"], row["source"], row["translation"], row["back_translation"]) for row in read_sheet(sheet)
    ]
    assert (len(actual), actual[3]) == (5, ("A2", "北京", "Beijing", "北京"))


def test_approval_without_corrections_sends_no_requests(api, translator, sheet):
    edit_sheet(sheet, {None: {"checked": "Yes"}})
    assert export_table_set(build_table_set_config(api))[0].is_reviewed
    assert api.pop_requests() == []


def test_corrections_persist_across_translator_and_table_changes(api, translator, sheet):
    edit_sheet(sheet, {"北京": {"correction": "Peking"}, "城市": {"checked": "x"}})
    original_bytes = sheet.read_bytes()
    translator.words |= {"北京": "Capital", "城市": "Town", "面积": "Size"}
    write_tables(Path("tables"), fruit=FRUIT)
    cities, _ = export_table_set(build_table_set_config(api, tries=2))
    assert (cities.rows[0], cities.rows[1][0], cities.is_reviewed) == (
        ["City", "Size", "People"],
        "Peking",
        False,
    )
    assert sheet.read_bytes() == original_bytes
    (new_sheet,) = set(REVIEW_DIRECTORY.iterdir()) - {sheet}
    assert [row["translation"] for row in read_sheet(new_sheet)] == [
        "Size",
        "Fruit",
        "Price",
        "Apple",
        "Banana",
    ]


def test_a_reviewed_table_is_neither_retranslated_nor_rejected(api, translator, sheet):
    edit_sheet(sheet, {None: {"checked": "x"}})
    (state,) = export_table_set(build_table_set_config(api, tries=2, min_bleu=100))
    assert (state.rejection_reason, state.rows[1][0], set(translator.pop_requested_steps())) == (
        None,
        "Beijing",
        {"writing"},
    )


def test_a_workbook_saved_beside_the_sheet_is_read(api, sheet):
    rows = [
        row | {"checked": True} | ({"correction": "=Peking"} if row["cell"] == "A2" else {})
        for row in read_sheet(sheet)
    ]
    with xlsxwriter.Workbook(sheet.with_suffix(".xlsx"), {"strings_to_formulas": False}) as workbook:
        worksheet = workbook.add_worksheet()
        for number, cells in enumerate(
            [["Checked in May"], list(rows[0]), *(row.values() for row in rows[::-1])]
        ):
            worksheet.write_row(number, 0, cells)
    (state,) = export_table_set(build_table_set_config(api))
    assert (state.is_reviewed, state.rows[1][0]) == (True, "=Peking")


def test_a_translation_that_looks_like_a_formula_stays_text(api, translator):
    translator.words["北京"] = "=HYPERLINK(A1)"
    export_table_set(build_table_set_config(api))
    (sheet,) = REVIEW_DIRECTORY.iterdir()
    assert read_sheet(sheet)[3]["translation"] == "'=HYPERLINK(A1)"
    edit_sheet(sheet, {None: {"checked": "x"}})
    assert export_table_set(build_table_set_config(api))[0].rows[1][0] == "=HYPERLINK(A1)"


def test_a_deleted_sheet_is_recreated_and_unmatched_corrections_are_reported(api, sheet):
    sheet.unlink()
    [job] = build_table_sets(build_table_set_config(api)).select_jobs(EXPORT_TABLE_SETS)
    assert job.is_pending
    export_table_set(build_table_set_config(api))
    edit_sheet(sheet, {"北京": {"correction": "Peking"}})
    Path("tables/cities.json").rename("tables/towns.json")
    export_table_set(build_table_set_config(api))
    assert (
        "1 checked cells on the sheets match no cell" in Path("results/tablesets/mine/README.md").read_text()
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"translation": "Peking"}, "row 5: the translation was changed"),
        ({"correction": "Peking", "id": ""}, "row 5: the id is missing"),
        ({"checked": "wrong"}, "'checked' is 'wrong'"),
        ({"correction": "??"}, "has no letters"),
    ],
)
def test_an_edit_that_would_be_lost_is_rejected(api, sheet, change, message):
    edit_sheet(sheet, {"北京": change})
    with pytest.raises(InputError, match=message):
        build_table_sets(build_table_set_config(api))


def test_conflicting_sheets_are_rejected(api, sheet):
    edit_sheet(sheet, {"北京": {"correction": "Peking"}}, output_path=REVIEW_DIRECTORY / "second.csv")
    edit_sheet(sheet, {"北京": {"checked": "x"}})
    with pytest.raises(InputError, match="give different texts for one cell"):
        build_table_sets(build_table_set_config(api))
