"""Filters for the part of Snakemake's log that `lingauge run` prints. Its log file keeps everything."""

import logging
import re
from pathlib import Path

LOGGER = logging.getLogger("snakemake.logging")
_DISPLAYED_PREFIXES = (
    "Creating conda environment",
    "Trying to restart job",
    "Will exit after",
    "Terminating",
)
# lingauge reports failed jobs itself, with their causes.
_NOISE = re.compile(
    r"RuleException:\s+CalledProcessError|Exiting because a job|At least one job did not complete"
    r"|WorkflowError:\s+At least one job|Removing output files of failed|No SLURM account given"
    r"|No account was given|Unable to guess SLURM account|Job failed, going on"
)
_SUBMISSION_ERROR = re.compile(r"sbatch: error: .*?(?='\.\n|\n|$)")


def drop_environment_dumps(record: logging.LogRecord) -> bool:
    """Reject the `record` in which the SLURM executor logs a job's environment, tokens included."""
    return not str(record.msg).startswith("environment: ")


class MessageFilter(logging.Filter):
    def __init__(self, *, is_quiet: bool) -> None:
        super().__init__()
        self._is_quiet = is_quiet
        self.submission_errors: dict[str, str] = {}
        """The error of sbatch for each job that it rejected, by job id."""

    def filter(self, record: logging.LogRecord) -> bool:
        if error := _SUBMISSION_ERROR.search(getattr(record, "rule_msg", None) or ""):
            self.submission_errors[Path(record.__dict__["output"][0]).stem] = f"{error[0]}."
        # Snakemake makes its handlers after this filter is in place.
        for handler in LOGGER.handlers:
            if self._is_quiet and handler.name == "DefaultStreamHandler":
                handler.addFilter(_should_display)
        return True


def _should_display(record: logging.LogRecord) -> bool:
    message = record.getMessage()
    if record.levelno < logging.WARNING:
        return message.startswith(_DISPLAYED_PREFIXES)
    return not (hasattr(record, "rule_msg") or _NOISE.match(message))
