"""The stages that train models and write the tables about them, with their payloads."""

from dataclasses import dataclass
from typing import Any

from lingauge.jobs.stage import Export, ModelPayload, Stage
from lingauge.jobs.task import Task
from lingauge.tasks.tableqa.payloads import AnswerCell
from lingauge.tasks.training.schemas import TRAINED_MODELS, TRAINING_ABLATION, TRAINING_LOG


@dataclass(frozen=True, kw_only=True)
class TrainPayload(ModelPayload):
    """`model` is the base model."""

    hyperparameters: dict[str, Any]
    examples_key: str
    empty_data_message: str
    output_directory: str
    gpus: int
    is_sharded: bool
    micro_batch_size: int
    checkpoint_steps: int


@dataclass(frozen=True, kw_only=True)
class TrainedModel:
    name: str
    base: str
    method: str
    data: str
    is_thinking: bool
    is_base_thinking: bool
    examples_key: str
    """Empty while the table set that supplies the examples is unfinished."""
    directory: str
    fingerprint: str | None


@dataclass(frozen=True)
class TrainedModelsExportPayload:
    trained_models: list[TrainedModel]


@dataclass(frozen=True)
class AblationExportPayload:
    trained_models: list[TrainedModel]
    answers: list[AnswerCell]


TRAIN = Stage(
    name="train",
    rule="train_model",
    directory="train",
    payload_type=TrainPayload,
    handler="lingauge.tasks.training.run:train_model",
    unit="examples",
    is_checkpoint=True,
    blocks_all_models=True,
)
EXPORT_TRAINED_MODELS = Export(
    subject="trained_models",
    rule="tabulate_training",
    directory="export_trained_models",
    payload_type=TrainedModelsExportPayload,
    handler="lingauge.tasks.training.tables:tabulate_training",
    tables=(TRAINED_MODELS, TRAINING_LOG),
    required_config="a model with `train`",
)
EXPORT_ABLATION = Export(
    subject="training_ablation",
    rule="tabulate_ablation",
    directory="export_training_ablation",
    payload_type=AblationExportPayload,
    handler="lingauge.tasks.training.tables:tabulate_ablation",
    tables=(TRAINING_ABLATION,),
    required_config="a model with `train`, and table questions",
)
TASK = Task(
    name="training",
    exports=(EXPORT_TRAINED_MODELS, EXPORT_ABLATION),
    report_section="lingauge.tasks.training.report:build_section",
)
