"""`lingauge status`."""

import json
from typing import Any

from lingauge.cli.options import DEFAULT_CONFIG, AsJson, ConfigFile


def show_status(config: ConfigFile = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Show progress, queued and running jobs, and each failure with its cause and log."""
    from lingauge.config.loading import load_config
    from lingauge.workflow.status import get_study_status
    from lingauge.workflow.study import plan_study

    status = get_study_status(plan_study(load_config(config), online=False))
    if as_json:
        print(json.dumps(status, indent=1))
    else:
        _print_status(status)


def _print_status(status: dict[str, Any]) -> None:
    from lingauge.cli.tables import print_table

    rows = [
        [stage, f"{row['cells'] - row['missing']:,}", f"{row['cells']:,}"]
        for stage, row in status["stages"].items()
        if row["cells"]
    ]
    print_table(["stage", "done", "cells"], rows, right_aligned_columns=(1, 2))
    print()
    for job in status["jobs"]:
        if job["state"] != "waiting":
            number = f" (SLURM job {job['slurm_job']})" if job["slurm_job"] else ""
            log = f" Log: {job['log']}" if job["state"] == "failed" else ""
            print(f"{job['job']}: {job['state']}{number}: {job['detail']}{log}")
    waiting_count = sum(job["state"] == "waiting" for job in status["jobs"])
    if not status["jobs"]:
        print("All done: the results match the config.")
    elif status["running"]:
        print(f"A run is active here. Jobs not started yet: {waiting_count}.")
    else:
        print(f"No run is active here; `lingauge run` resumes. Jobs not started yet: {waiting_count}.")
