"""`Stage`: a kind of job, with its payload type, its handler and its Snakemake rule."""

from dataclasses import dataclass
from pathlib import Path

from lingauge.engines.base import ModelSpec, Sampling
from lingauge.io.table_spec import TableSpec
from lingauge.plugins import check_references
from lingauge.storage.paths import TABLES


@dataclass(frozen=True, eq=False, kw_only=True)
class Stage[Payload]:
    name: str
    """Public: it appears in `plan --json`, in job labels and in the tables of missing cells."""
    rule: str
    directory: str
    """The subdirectory for its plan and done files, and the prefix of its job ids. It has no hyphen."""
    payload_type: type[Payload]
    handler: str
    """`module:attribute` of the function that a worker calls with a `RunningJob[Payload]`."""
    unit: str = "segments"
    """What its progress counts."""
    is_local: bool = False
    """Runs on the submitting host, also under a cluster profile."""
    is_checkpoint: bool = False
    """Its result decides the keys of later jobs, so the study is planned again after it."""
    blocks_all_models: bool = False
    """Its failure blocks every dependent job, not only those with cells of the same model."""
    is_recomputable: bool = False
    """`run --recompute` quarantines its shards."""

    def __post_init__(self) -> None:
        check_references(f"Stage {self.name}", handler=self.handler)

    def format_label(self, subject: str) -> str:
        """Return the name that users see for this stage's jobs for `subject`."""
        return f"{self.name} {subject}"


@dataclass(frozen=True, eq=False, kw_only=True)
class Export[Payload](Stage[Payload]):
    """A stage that writes files under results/ from stored shards."""

    name: str = "export"
    unit: str = "directions"
    is_local: bool = True
    subject: str | None
    """The subject of its only job, or None if it has one job per model."""
    tables: tuple[TableSpec, ...] = ()
    other_files: tuple[Path, ...] = ()
    required_config: str | None = None
    """What the config must contain for this export to exist, for the error message."""

    @property
    def files(self) -> list[Path]:
        """The files that its rule declares as outputs."""
        tables = (TABLES / f"{table.name}.{suffix}" for table in self.tables for suffix in table.suffixes)
        return [*tables, *self.other_files]


@dataclass(frozen=True, kw_only=True)
class ModelPayload:
    """The base of every payload whose job loads or calls a model."""

    model: ModelSpec


@dataclass(frozen=True, kw_only=True)
class GenerationPayload(ModelPayload):
    """The base of every payload whose job generates text with the study's sampling."""

    sampling: Sampling
