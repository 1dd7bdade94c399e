"""The paths of a study's files, relative to its directory."""

from pathlib import Path
from urllib.parse import quote

LOCK_FILE = Path("lingauge.lock")
RESULTS = Path("results")
TABLES = RESULTS / "tables"
TRANSLATIONS = RESULTS / "translations"
TABLE_SETS = RESULTS / "tablesets"
REPORT = RESULTS / "report.html"
OUTDATED = RESULTS / "outdated"
LOGS = RESULTS / "logs"
WORK = RESULTS / ".work"
DONE = WORK / "done"
LOCKS = WORK / "locks"
RUN_LOCK = LOCKS / "run"
SETTING_HASHES_FILE = WORK / "recipes.json"


def get_plan_file(job_id: str) -> Path:
    return WORK / "plans" / _get_stage_directory(job_id) / f"{job_id}.json"


def get_done_file(job_id: str) -> Path:
    return DONE / _get_stage_directory(job_id) / f"{job_id}.json"


def get_called_file(job_id: str) -> Path:
    """Return the marker that says that the API job `job_id` ran on the submitting host."""
    return WORK / "called" / job_id


def get_awaited_file(job_id: str) -> Path:
    """Return the marker that says that `job_id`, which a previous run submitted, has ended."""
    return WORK / "awaited" / job_id


def get_progress_file(job_id: str) -> Path:
    return WORK / "progress" / f"{job_id}.json"


def get_lock_file(job_id: str) -> Path:
    return LOCKS / job_id


def get_log_file(name: str) -> Path:
    return LOGS / f"{name}.log"


def escape_path_component(name: str) -> str:
    """Return a user's `name` as one safe path component. Different names give different results."""
    escaped = "".join(letter if letter.isalnum() else quote(letter, safe=" +") for letter in name)
    return "%2E" + escaped[1:] if escaped.startswith(".") else escaped


def _get_stage_directory(job_id: str) -> str:
    return job_id.partition("-")[0]
