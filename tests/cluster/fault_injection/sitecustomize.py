"""On PYTHONPATH, this makes translation workers log each published key and stall when a test requests it."""

import os
import sys
import time
from pathlib import Path


def wait_until(condition):
    deadline = time.monotonic() + 500
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.1)


def patch_publishing(directory):
    from lingauge.jobs.running import RunningJob

    publish_shard = RunningJob.publish_shard

    def publish_and_stall(job, kind, key, columns, header):
        model = job.plan.subject
        if (directory / "race").exists():
            (directory / f"at-{key}-{model}").touch()
            wait_until(lambda: len(list(directory.glob(f"at-{key}-*"))) == 2)
        publish_shard(job, kind, key, columns, header)
        with (directory / "published-keys").open("a") as log:
            log.write(f"{key}\n")
        if (stall := directory / f"stall-{model}").exists():
            stall.write_text(f"{os.getpid()} {os.environ['SLURM_JOB_ID']}")
            stall.rename(directory / f"stalled-{model}")
            wait_until((directory / "release").exists)

    RunningJob.publish_shard = publish_and_stall


if "lingauge.worker" in sys.orig_argv and Path(sys.orig_argv[-1]).parent.name == "translate":
    patch_publishing(Path(os.environ["LINGAUGE_TEST_CONTROL_DIRECTORY"]))
