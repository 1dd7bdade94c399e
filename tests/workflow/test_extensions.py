"""A new metric, engine and benchmark are each one file and one registry line."""

import shutil

import pytest
from plans import CORPUS, TEXTS, write_texts
from studies import ROOT
from tasks.benchmarks.toy_benchmark import OPERANDS, write_toy_data

EXTENSIONS = [
    ("metrics", "toy_metric", "MetricSpec", "LENGTH_RATIO"),
    ("engines", "toy_engine", "EngineSpec", "CONSTANT"),
    ("tasks/benchmarks", "toy_benchmark", "BenchmarkSpec", "TOY"),
]


@pytest.fixture
def extended_checkout(tmp_path):
    checkout = tmp_path / "checkout"
    for directory in ("src", "workflow", "envs", "profiles"):
        shutil.copytree(ROOT / directory, checkout / directory)
    shutil.copy(ROOT / "Snakefile", checkout)
    for package, module, spec_type, attribute in EXTENSIONS:
        shutil.copy(ROOT / "tests" / package / f"{module}.py", checkout / "src/lingauge" / package)
        registry = checkout / "src/lingauge" / package / "registry.py"
        header, separator, entries = registry.read_text(encoding="utf-8").partition(f"    {spec_type},\n")
        new_entry = f'    "lingauge.{package.replace("/", ".")}.{module}:{attribute}",\n'
        registry.write_text(header + separator + new_entry + entries, encoding="utf-8")
    return checkout


@pytest.mark.slow
def test_toy_extensions_run_through_the_workflow_to_the_report(study, extended_checkout):
    study.environment["PYTHONPATH"] = str(extended_checkout / "src")
    write_texts(study)
    study.configure(
        models={"seven": {"engine": "constant", "path": "7"}},
        corpora=CORPUS,
        languages=["deu_Latn", "fra_Latn"],
        metrics=["length_ratio"],
        benchmarks={"toy": {"path": write_toy_data(study.directory / "toy")}},
    ).run()

    rows = [row for row in study.read_table("translation_scores") if row["metric"] == "length_ratio"]
    assert {row["language"]: row["score"] for row in rows} == {
        language: pytest.approx(sum(1 / len(text) for text in TEXTS[language]) / len(TEXTS[language]))
        for language in ("deu_Latn", "fra_Latn")
    }
    accuracy = sum(left + right == 7 for left, right in OPERANDS) / len(OPERANDS)
    assert [(row["language"], row["score"]) for row in study.read_table("benchmark_scores")] == [
        ("deu_Latn", accuracy),
        ("fra_Latn", accuracy),
    ]
    page = (study.directory / "results/report.html").read_text(encoding="utf-8")
    assert "Length ratio" in page
    assert "Toy Sums" in page


def test_the_manual_shows_the_tested_metric():
    source = (ROOT / "tests/metrics/toy_metric.py").read_text(encoding="utf-8")
    assert source in (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
