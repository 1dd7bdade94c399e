rule translate_corpora:
    """Translate one model's missing directions."""
    input:
        plan=study.get_plan_input,
        weights=study.get_upstream_markers,
    output:
        "results/.work/done/translate/{job}.json",
    log:
        "results/logs/{job}.log",
    conda:
        study.get_conda_file
    threads: study.get_threads
    resources:
        **study.build_resource_functions(),
    params:
        command=study.get_command,
    shell:
        "{params.command} >>{log:q} 2>&1"


rule write_translations:
    """Write one model's translations as text, under results/translations/."""
    input:
        plan=study.get_plan_input,
        translations=study.get_upstream_markers,
    output:
        "results/.work/done/export_translations/{job}.json",
    log:
        "results/logs/{job}.log",
    localrule: True
    conda:
        study.skip_conda
    params:
        command=study.get_command,
    shell:
        "{params.command} >>{log:q} 2>&1"
