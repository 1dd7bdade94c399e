"""`lingauge fetch`."""

from typing import Annotated

import typer

from lingauge.cli.options import DEFAULT_CONFIG, ConfigFile


def fetch_inputs(
    config: ConfigFile = DEFAULT_CONFIG,
    update: Annotated[bool, typer.Option("--update", help="Move every pin to the newest revision.")] = False,
) -> None:
    """Download and pin all data, tokenizers and weights, so that runs need no network."""
    from lingauge.config.loading import load_config
    from lingauge.fetching.fetcher import get_checkpoint_path
    from lingauge.jobs.download import FETCH
    from lingauge.storage.paths import LOCK_FILE
    from lingauge.workflow.study import plan_study

    study = plan_study(load_config(config), online=True, update=update)
    for job in study.select_jobs(FETCH):
        print(f"{job.subject}: {get_checkpoint_path(job.payload, download=True)}")
    print(
        "All that the study needs is on disk"
        + (f", as pinned in {LOCK_FILE}." if LOCK_FILE.exists() else ".")
    )
