rule fetch_weights:
    """Download one checkpoint on the submitting host, so that compute nodes run offline."""
    input:
        plan=study.get_plan_input,
        upstream=study.get_upstream_markers,
    output:
        "results/.work/done/fetch/{job}.json",
    log:
        "results/logs/{job}.log",
    localrule: True
    conda:
        study.skip_conda
    params:
        command=study.get_command,
    shell:
        "{params.command} >>{log:q} 2>&1"
