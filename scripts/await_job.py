import sys

from lingauge.workflow.slurm.queue import await_job

if __name__ == "__main__":
    await_job(sys.argv[1], is_required=sys.argv[2] == "needed")
