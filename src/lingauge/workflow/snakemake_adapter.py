"""Every use of Snakemake's undocumented attributes, so that an upgrade has one module to check."""

from pathlib import Path
from typing import Any


class SnakemakeAdapter:
    def __init__(self, workflow: Any, checkpoints: Any) -> None:
        """`workflow` and `checkpoints` are the globals of those names in a Snakefile."""
        self._workflow, self._checkpoints = workflow, checkpoints
        self.is_module = len(workflow.modifier_stack) > 1
        """Another workflow imports this one. Snakemake knows it only while it parses the Snakefile."""

    @property
    def is_main_process(self) -> bool:
        """False in a cluster job, which parses the Snakefile again."""
        return bool(self._workflow.is_main_process)

    @property
    def is_dry_run(self) -> bool:
        """True also for commands that run no job, such as `--lint` and `--touch`."""
        workflow = self._workflow
        return bool(workflow.executor_plugin is None or workflow.dryrun or workflow.touch)

    @property
    def is_interrupted(self) -> bool:
        return getattr(self._workflow.scheduler, "_user_kill", None) is not None

    @property
    def uses_conda(self) -> bool:
        from snakemake.settings.types import DeploymentMethod

        return DeploymentMethod.CONDA in self._workflow.deployment_settings.deployment_method

    @property
    def cluster_executor(self) -> str | None:
        """The name of the executor plugin, or None if jobs run on this machine."""
        return str(self._workflow.executor_plugin.name) if self._workflow.non_local_exec else None

    @property
    def config_files(self) -> list[Path]:
        return [Path(file) for file in self._workflow.config_settings.configfiles]

    @property
    def config_overrides(self) -> dict[str, Any]:
        """The values of `--config`."""
        return dict(self._workflow.config_settings.config or {})

    def force_file(self, path: str) -> None:
        """Schedule the rule that creates `path` even where the outputs that depend on it exist."""
        if self._workflow.dag is not None:
            self._workflow.dag.forcefiles.add(path)

    def set_resource_limit(self, name: str, limit: int) -> None:
        self._workflow.register_resource(name, limit)

    def require_checkpoint(self, rule_name: str, job_id: str) -> None:
        """Raise Snakemake's incomplete-checkpoint exception unless `rule_name` has run for `job_id`."""
        getattr(self._checkpoints, rule_name).get(job=job_id)
