from lingauge.tasks.tableqa.payloads import EXPORT_TABLEQA


rule answer_tables:
    """Generate one model's missing responses to table questions."""
    input:
        plan=study.get_plan_input,
        questions_and_weights=study.get_upstream_markers,
    output:
        "results/.work/done/tableqa/{job}.json",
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


rule tabulate_tableqa:
    """Score the responses to table questions."""
    input:
        **study.build_export_inputs(EXPORT_TABLEQA),
    output:
        tableqa_scores=get_table_files("tableqa_scores"),
        tableqa_items=get_table_files("tableqa_items"),
    log:
        "results/logs/tableqa.log",
    localrule: True
    conda:
        study.skip_conda
    params:
        command=study.build_export_command(EXPORT_TABLEQA),
    shell:
        "{params.command} >{log:q} 2>&1"
