# SLURM through plain sbatch and squeue, for sites that cancel preempted jobs or soon forget ended ones.
# A site's own settings go in the `cluster` section of the study's config.
__use_yte__: true
__definitions__:
  - import shutil
  - from lingauge.interpreters import script_command

executor: cluster-generic
cluster-generic-submit-cmd: ?script_command("submit_job")
cluster-generic-status-cmd: ?script_command("tell_job_state")
cluster-generic-cancel-cmd: scancel
jobs: 500
# Each retry resumes at the unfinished cells, with more memory and time.
retries: 2
latency-wait: 60
max-status-checks-per-second: 5
# Without conda, jobs run in the current environment or the config's `envs`.
?if shutil.which("conda"):
  software-deployment-method: [conda]
