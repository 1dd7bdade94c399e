"""Real systems' outputs through the workflow, against the published scores and the libraries."""

import csv
from itertools import combinations

import numpy as np
import pytest
from sacrebleu import BLEU, CHRF
from sacrebleu.significance import _bootstrap_resample

from lingauge.io.text import read_lines
from lingauge.metrics.lexical.identifier import find_identifier

pytestmark = pytest.mark.external

CODES = {"de": "deu_Latn", "zh": "zho_Hans", "hi": "hin_Deva"}


def run_study(study, source, references, outputs, metrics):
    """Score `outputs`, a file by (system, target), and return the rows by system, target and metric."""
    study.write("texts/en.txt", source.read_text(encoding="utf-8"))
    for target, path in references.items():
        (study.directory / "texts" / f"{target}.txt").symlink_to(path)
    models = {}
    for (system, target), path in outputs.items():
        (study.directory / f"{system}-{CODES[target]}.txt").symlink_to(path)
        model = {"engine": "files", "path": f"{system}-{{target}}.txt", "languages": []}
        models.setdefault(system, model)["languages"].append(target)
    study.configure(models=models, corpora={"wmt": {"path": "texts/{language}.txt"}}, metrics=metrics)
    study.configure(normalize=False)
    study.run("scores")
    targets = {code: target for target, code in CODES.items()}
    rows = study.read_table("translation_scores")
    return {(row["model"], targets[row["language"]], row["metric"]): row for row in rows}


def test_the_published_wmt22_scores(study, public_data):
    directory = public_data / "mt_outputs" / "wmt22"
    references = {path.suffix[1:]: path for path in directory.glob("txt/references/*")}
    outputs = {tuple(path.name.split(".")[-2:]): path for path in directory.glob("txt/system-outputs/*")}
    source = directory / "txt" / "sources" / "generaltest2022.en-de.src.en"
    rows = run_study(study, source, references, outputs, ["bleu", "chrf"])
    published = {
        (row["system"], row["pair"][-2:], row["metric"][:4]): float(row["score"])
        for row in csv.DictReader(read_lines(directory / "scores" / "automatic-scores.tsv"), delimiter="\t")
        if row["metric"] in ("bleu-A", "chrf-A") and (row["system"], row["pair"][-2:]) in outputs
    }
    assert len(published) == 12
    assert {key: rows[key]["score"] for key in published} == pytest.approx(published, abs=1e-9)


def resample_with_sacrebleu(metric, lines, reference):
    statistics = metric._extract_corpus_statistics(lines, [reference])
    resampled = np.array([resample.score for resample in _bootstrap_resample(statistics, metric)[1]])
    return metric._aggregate_and_compute(statistics).score, resampled


def compute_expected_shares(lines, source, reference, target):
    def measure_off_target(segments):
        return find_identifier(CODES[target]).detect_off_target(segments).mean()

    return {
        "empty": np.mean([not line.strip() for line in lines]),
        "copy": np.mean(
            [a.casefold().split() == b.casefold().split() for a, b in zip(lines, source, strict=True)]
        ),
        "off_target": measure_off_target(lines),
        "off_target_reference": measure_off_target(reference),
    }


def test_scores_intervals_diagnostics_and_p_on_wmt24s_language_models(study, public_data):
    directory = public_data / "mt_outputs" / "wmt24" / "txt"
    references = {target: directory / "references" / f"en-{target}.refA.txt" for target in CODES}
    outputs = {(path.stem, path.parent.name[-2:]): path for path in directory.glob("system-outputs/*/*.txt")}
    source = directory / "sources" / "en-de.txt"
    rows = run_study(study, source, references, outputs, ["bleu", "chrf++"])
    pairs = {
        (frozenset((row["model_a"], row["model_b"])), row["language"], row["metric"]): row["p"]
        for row in study.read_table("comparisons")
    }
    assert (len(outputs), len(pairs)) == (9, 18)

    for target, path in references.items():
        reference = read_lines(path)
        systems = {
            system: read_lines(file)
            for (system, output_target), file in outputs.items()
            if output_target == target
        }
        for system, lines in systems.items():
            expected = compute_expected_shares(lines, read_lines(source), reference, target)
            assert {name: rows[system, target, name]["score"] for name in expected} == pytest.approx(expected)

        upstream_metrics = {
            "bleu": BLEU(tokenize="zh" if target == "zh" else "13a"),
            "chrf++": CHRF(word_order=2),
        }
        for name, upstream_metric in upstream_metrics.items():
            results = {
                system: resample_with_sacrebleu(upstream_metric, lines, reference)
                for system, lines in systems.items()
            }
            for system, (score, resampled) in results.items():
                row = rows[system, target, name]
                assert (row["score"], row["n"]) == (score, 998)
                # sacrebleu resamples in single precision.
                assert [row["ci_low"], row["ci_high"]] == pytest.approx(
                    np.sort(resampled)[[25, -26]], rel=1e-5
                )
            for a, b in combinations(results, 2):
                difference, differences = (
                    value_a - value_b for value_a, value_b in zip(results[a], results[b], strict=True)
                )
                p = (np.count_nonzero(abs(differences - difference) >= abs(difference)) + 1) / 1001
                assert pairs[frozenset((a, b)), CODES[target], name] == pytest.approx(p)
