# SLURM through the official executor. A site's own settings go in the `cluster` section of the study's config.
__use_yte__: true
__definitions__:
  - import shutil

executor: slurm
jobs: 500
# Each retry resumes at the unfinished cells, with more memory and time.
retries: 2
latency-wait: 60
# With sacct, the executor hangs on a cancelled job, and where there is no accounting.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 10
# Without conda, jobs run in the current environment or the config's `envs`.
?if shutil.which("conda"):
  software-deployment-method: [conda]
