"""Writing the report of a study's tables."""

import io
from pathlib import Path

import polars as pl
from ruamel.yaml import YAML

from lingauge.errors import ExecutionError
from lingauge.jobs.plan_file import read_done_record
from lingauge.jobs.running import RunningJob
from lingauge.report.build import build_report
from lingauge.report.directories import MANIFEST
from lingauge.storage.paths import REPORT, RESULTS, get_done_file
from lingauge.tablefiles import read_table
from lingauge.tasks.registry import TASKS
from lingauge.tasks.reporting.payloads import ReportPayload


def write_report(job: RunningJob[ReportPayload]) -> None:
    tables: dict[str, pl.DataFrame] = {}
    for job_id in job.payload.input_job_ids:
        record = read_done_record(job_id)
        if record is None:
            raise ExecutionError(f"{get_done_file(job_id)} is missing or unreadable. Run again.")
        job.is_complete &= record.is_complete
        # A table without a CSV file has a row per question, and the report does not read it.
        csv_files = (Path(file) for file in record.files if file.endswith(".csv"))
        tables |= {file.stem: read_table(file.with_suffix(".parquet")) for file in csv_files}
    config = io.StringIO()
    YAML().dump(job.payload.config, config)
    provenance = {"config": config.getvalue(), "data": job.payload.credits, "note": job.payload.note}
    build_report(tables, RESULTS, provenance, TASKS)
    job.files.append(REPORT)
    for manifest in RESULTS.glob(f"*/{MANIFEST}"):
        job.files += [manifest.with_name(name) for name in manifest.read_text(encoding="utf-8").split()]
