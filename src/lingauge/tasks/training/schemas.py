"""The tables about trained models."""

from lingauge.io.table_spec import TableSpec, declare_columns

TRAINED_MODELS = TableSpec(
    "trained_models",
    declare_columns(
        (str, "model base method data folder identity reason"), (int, "examples too_long steps gpus")
    ),
)
TRAINING_LOG = TableSpec(
    "training_log",
    declare_columns((str, "model"), (int, "step"), (float, "epoch loss reward reward_std learning_rate")),
)
TRAINING_ABLATION = TableSpec(
    "training_ablation",
    declare_columns(
        (str, "benchmark base model stage"),
        (bool, "thinking"),
        (str, "group value"),
        (float, "score gain unparsed majority seen"),
        (int, "n"),
    ),
)
