"""The tables about built table sets."""

from lingauge.io.table_spec import TableSpec, declare_columns

TABLESET_STATISTICS = TableSpec(
    "tableset_statistics",
    declare_columns(
        (str, "set language"),
        (int, "tables kept"),
        (float, "median_bleu"),
        (int, "checked train test numerical cell verification open traces dropped"),
    ),
)
TABLESET_TABLES = TableSpec(
    "tableset_tables",
    declare_columns((str, "set language table split status translation"), (float, "bleu"), (str, "reason")),
)
TABLESET_DROPPED = TableSpec(
    "tableset_dropped", declare_columns((str, "set language table step task question reason"))
)
