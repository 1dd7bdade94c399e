from snakemake.utils import min_version

min_version("9.27")

from lingauge.workflow.rules import PLANS_TO_WRITE, Rules, get_table_files

# Reads config/config.yaml, or --configfile, when a rule first needs its inputs.
study = Rules(workflow, config, checkpoints)


rule report:
    default_target: True
    input:
        **study.build_target_inputs("report"),


include: "workflow/rules/targets.smk"
include: "workflow/rules/fetch.smk"
include: "workflow/rules/translate.smk"
include: "workflow/rules/score.smk"
include: "workflow/rules/benchmark.smk"
include: "workflow/rules/tableqa.smk"
include: "workflow/rules/tablesets.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/analyze.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/cluster.smk"


onstart:
    study.record_start()
