from lingauge.tasks.tablesets.payloads import EXPORT_TABLE_SETS


checkpoint build_tables:
    """Run one model's steps on a set's tables: translation, checks, questions or traces."""
    input:
        plan=study.get_plan_input,
        previous_steps_and_weights=study.get_upstream_markers,
    output:
        "results/.work/done/tables/{job}.json",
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


rule write_table_sets:
    """Write each set's splits and data card under results/tablesets/, and its review sheets."""
    input:
        **study.build_export_inputs(EXPORT_TABLE_SETS),
    output:
        tableset_statistics=get_table_files("tableset_statistics"),
        tableset_tables=get_table_files("tableset_tables"),
        tableset_dropped=get_table_files("tableset_dropped"),
    log:
        "results/logs/table_sets.log",
    localrule: True
    conda:
        study.skip_conda
    params:
        command=study.build_export_command(EXPORT_TABLE_SETS),
    shell:
        "{params.command} >{log:q} 2>&1"
