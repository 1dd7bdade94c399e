# Checkpoints, because they also replace the rules of jobs whose results decide the rest of the plan.
checkpoint call_api:
    """Run a hosted model's job on the submitting host, since compute nodes are offline."""
    input:
        plan=study.get_plan_input,
        upstream=study.get_upstream_markers,
    output:
        touch("results/.work/called/{job}"),
    log:
        "results/logs/{job}.log",
    localrule: True
    conda:
        study.skip_conda
    params:
        command=study.get_command,
    shell:
        "{params.command} >>{log:q} 2>&1"


checkpoint await_job:
    """Wait for a job that an earlier run submitted, in place of submitting it again."""
    output:
        touch("results/.work/awaited/{job}"),
    log:
        "results/logs/await-{job}.log",
    localrule: True
    conda:
        study.skip_conda
    threads: 0
    params:
        command=study.get_await_command,
    shell:
        "{params.command} >{log:q} 2>&1"
