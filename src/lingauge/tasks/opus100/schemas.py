"""The OPUS-100 benchmark's tables."""

from lingauge.io.table_spec import TableSpec, declare_columns

OPUS100 = TableSpec(
    "opus100",
    declare_columns(
        (str, "model metric"),
        (float, "score"),
        (str, "measure group"),
        (int, "directions benchmark_directions"),
        (bool, "complete"),
        (str, "baseline reason signature"),
    ),
)
OPUS100_DIRECTIONS = TableSpec(
    "opus100_directions",
    declare_columns(
        (str, "model source language group direction"),
        (float, "bleu_13a on_target"),
        (bool, "win"),
        (float, "bleu chrf++"),
        (int, "n benchmark_n"),
    ),
)
OPUS100_LANGUAGES = TableSpec(
    "opus100_languages",
    declare_columns((str, "model language target detected"), (int, "count"), (float, "share")),
)
