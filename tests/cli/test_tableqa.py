import json

import pytest
from tableqa_data import write_rows

from lingauge.cli.tableqa import score_responses
from lingauge.errors import InputError

ROWS = [
    {"language": "German", "task": "numerical", "answer": "[12.5, 3]", "response": "<answer>[3]</answer>"},
    {"language": "sw", "task": "verification", "answer": "T", "response": "<answer>t</answer>"},
    {"language": "sw", "task": "open", "answer": "Nairobi", "response": None},
]


def test_item_scores_are_in_file_order(tmp_path, capsys):
    score_responses(write_rows(tmp_path / "responses.jsonl", ROWS), as_json=True)
    result = json.loads(capsys.readouterr().out)
    assert (result["overall"], result["items"], result["unparsed"]) == (
        0.5,
        [0.5, 1, 0],
        pytest.approx(1 / 3),
    )
    assert result["by_language"]["swh_Latn"]["n"] == 2


def test_the_table_starts_with_the_overall_score(tmp_path, capsys):
    score_responses(write_rows(tmp_path / "responses.jsonl", ROWS))
    overall = capsys.readouterr().out.splitlines()[1]
    assert overall.split() == ["overall", "all", "0.5000", "0.5000", "1.0000", "0.3333", "3"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "is empty"),
        ([ROWS[0], ROWS[1] | {"answer": "yes"}], "line 2: the gold answer 'yes' is not T or F"),
        ([{"language": "de", "task": "open", "answer": "a", "reply": "a"}], "line 1, has no 'response'"),
    ],
)
def test_invalid_input_is_reported_with_its_location(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        score_responses(write_rows(tmp_path / "responses.jsonl", rows))
