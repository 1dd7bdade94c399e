from lingauge.tasks.training.payloads import EXPORT_ABLATION, EXPORT_TRAINED_MODELS


checkpoint train_model:
    """Train one model, from its last checkpoint if it has one."""
    input:
        plan=study.get_plan_input,
        data_and_weights=study.get_upstream_markers,
    output:
        "results/.work/done/train/{job}.json",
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


rule tabulate_training:
    """List the trained models and their training logs."""
    input:
        **study.build_export_inputs(EXPORT_TRAINED_MODELS),
    output:
        trained_models=get_table_files("trained_models"),
        training_log=get_table_files("training_log"),
    log:
        "results/logs/trained_models.log",
    localrule: True
    conda:
        study.skip_conda
    params:
        command=study.build_export_command(EXPORT_TRAINED_MODELS),
    shell:
        "{params.command} >{log:q} 2>&1"


rule tabulate_ablation:
    """Compare the base, SFT and GRPO models."""
    input:
        **study.build_export_inputs(EXPORT_ABLATION),
    output:
        training_ablation=get_table_files("training_ablation"),
    log:
        "results/logs/training_ablation.log",
    localrule: True
    conda:
        study.skip_conda
    params:
        command=study.build_export_command(EXPORT_ABLATION),
    shell:
        "{params.command} >{log:q} 2>&1"
