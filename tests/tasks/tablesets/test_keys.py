"""Which steps each setting invalidates, and the train/test split."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted_tables import (
    CITIES,
    FRUIT,
    build_table_set_config,
    build_table_sets,
    read_table_states,
    write_tables,
)
from tableqa_data import write_rows

from lingauge.config.loading import check_config
from lingauge.config.tablesets import TableSetSettings
from lingauge.errors import InputError
from lingauge.tasks.tablesets.splits import select_test_tables, split_rows
from lingauge.tasks.tablesets.table import Table

TRANSLATION_STEPS = {"translation", "table refinement", "cell refinement", "back-translation"}
ALL_STEPS = TRANSLATION_STEPS | {"writing"}
# The scripted models all return the same text, so later steps, which are keyed by content, are not repeated.
CHANGES = {
    "tables": ("others", ALL_STEPS),
    "source": ("zho_Hant", TRANSLATION_STEPS),
    "languages": (["en", "zho_Hans"], {"writing"}),
    "model": ("other", ALL_STEPS),
    "translator": ("other", {"translation"}),
    "corrector": ("other", set()),
    "refiner": ("other", {"table refinement", "cell refinement"}),
    "back_translator": ("other", {"back-translation"}),
    "writer": ("other", {"writing"}),
    "teacher": ("other", {"teaching"}),
    "min_bleu": (10, set()),
    "tries": (2, ALL_STEPS),
    "per_task": (2, {"writing"}),
    "seeds": ("questions.jsonl", {"writing"}),
    "questions": ("questions.jsonl", {"carrying"}),
    "test_share": (1, set()),
    "seed": (1, set()),  # these models decode greedily
}


def test_each_setting_repeats_only_the_steps_that_it_changes(api, translator):
    assert CHANGES.keys() == TableSetSettings.model_fields.keys()
    write_tables(Path("others"), renamed=CITIES, fruit=FRUIT)
    write_rows(
        Path("questions.jsonl"),
        [{"table": "cities", "task": "verification", "question": "北京", "answer": "T"}],
    )
    build_table_sets(build_table_set_config(api, test_share=0))
    for key, (value, expected_steps) in CHANGES.items():
        api.pop_requests()
        config = build_table_set_config(api, **{"test_share": 0, key: value})
        config["models"]["other"] = api.build_model_config(key, evaluate=False)
        build_table_sets(config)
        assert set(translator.pop_requested_steps()) == expected_steps, key


def test_a_corrupt_step_shard_is_recomputed(api, translator):
    study = build_table_sets(build_table_set_config(api))
    (shard,) = (
        file
        for file in study.store.directory.glob("tables/*/*")
        if study.store.read_header("tables", file.stem)["step"] == "table refinement"
    )
    shard.write_bytes(shard.read_bytes()[:-20])
    api.pop_requests()
    assert len(read_table_states(build_table_sets(build_table_set_config(api)))[0].questions) == 4
    assert translator.pop_requested_steps() == ["table refinement"]


def test_no_table_or_question_is_in_both_splits(api, translator):
    write_tables(Path("tables"), fruit=FRUIT, copy=CITIES)
    splits = split_rows(
        read_table_states(build_table_sets(build_table_set_config(api, languages=["en", "zho_Hans"])))
    )
    names = [{row["id"].partition("/")[0] for row in rows} for rows in splits.values()]
    assert sorted(map(sorted, names)) == [["cities"], ["fruit"]]
    assert [len(rows) for rows in splits.values()] == [8, 8]


@given(st.integers(2, 40), st.floats(0.01, 0.99), st.integers())
def test_both_splits_are_nonempty_and_approximate_the_test_share(count, share, seed):
    test_tables = select_test_tables({str(n): Table([[str(n)]]) for n in range(count)}, share, seed)
    assert 0 < len(test_tables) < count
    assert abs(len(test_tables) - share * count) < 1


@pytest.mark.parametrize(
    ("settings", "models", "message"),
    [
        ({"writer": "bigg"}, {}, "'bigg' is not in `models`. Did you mean 'big'"),
        ({"writer": "t5"}, {"t5": {"path": "t5", "engine": "seq2seq"}}, "only translates"),
        ({"per_task": 0}, {}, "would have no questions"),
        ({"teacher": "b"}, {"a": "a", "b": {"train": {"base": "a", "data": "mine"}}}, "made from each other"),
    ],
)
def test_an_invalid_table_set_config_is_rejected(api, settings, models, message):
    config = build_table_set_config(api, **settings)
    config["models"] |= models
    with pytest.raises(InputError, match=message):
        check_config(config)
