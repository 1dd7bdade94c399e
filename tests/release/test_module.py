from studies import DEMO, DEMO_CORPUS, ROOT

SNAKEFILE = f"""
configfile: "config/config.yaml"

module lingauge:
    snakefile: {str(ROOT / "workflow" / "Snakefile")!r}
    config: config["evaluation"]

use rule * from lingauge as lingauge_*

rule count_rows:
    input: "results/tables/translation_scores.csv"
    output: "rows.txt"
    default_target: True
    shell: "grep -c ,chrf++, {{input}} > {{output}}"
"""


def test_another_workflow_uses_this_one_as_a_module(study):
    models = {"a": {"engine": "files", "path": str(DEMO / "texts" / "{target}.txt")}}
    evaluation = {"models": models, "corpora": DEMO_CORPUS, "languages": ["de"]}
    study.write("Snakefile", SNAKEFILE)
    for languages in (["de"], ["de", "fr"]):
        study.configure(evaluation=evaluation | {"languages": languages}, something_else=1)
        study.call("--cores", "1", "--configfile", "config/config.yaml", program="snakemake")
        assert (study.directory / "rows.txt").read_text() == f"{len(languages)}\n"


def test_workflow_that_only_imports_the_module_writes_the_report(study):
    """Use the Snakefile that snakedeploy generates."""
    study.configure(models={"m": "a/b"}, corpora=["flores200"])
    module = (
        f"module lingauge:\n    snakefile: {str(ROOT / 'workflow' / 'Snakefile')!r}\n    config: config\n"
    )
    study.write("Snakefile", f'configfile: "config/config.yaml"\n{module}use rule * from lingauge\n')
    assert "rule write_report:" in study.call("-n", program="snakemake").stdout
