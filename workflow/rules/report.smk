from lingauge.tasks.reporting.payloads import EXPORT_REPORT


rule write_report:
    """Write the report, its figures and its LaTeX tables."""
    input:
        **study.build_export_inputs(EXPORT_REPORT),
    output:
        page="results/report.html",
    log:
        "results/logs/report.log",
    localrule: True
    conda:
        study.skip_conda
    params:
        command=study.build_export_command(EXPORT_REPORT),
    shell:
        "{params.command} >{log:q} 2>&1"
