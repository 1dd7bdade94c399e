"""Coverage of 95% intervals and false positives of the paired test, simulated on real WMT24 outputs.

    python scripts/bench/interval_coverage.py [--data DIR] [--trials N]

The corpus is the population. A trial draws a new test set from it, and its interval should contain the
corpus's score. For false positives, each document's two outputs go at random to two systems, which makes
them equally good. Exits with 1 if a coverage is under 90% or a false-positive rate is over 8%.
"""

import argparse
import json
import sys
from collections import defaultdict
from itertools import combinations
from pathlib import Path

import numpy as np

from lingauge.io.text import read_lines
from lingauge.jobs.sampling import sample_indices
from lingauge.metrics import aggregate
from lingauge.metrics.base import Output, Reference, ScoringTask, SegmentStatistics
from lingauge.metrics.documents import number_documents
from lingauge.metrics.lexical.scorer import LexicalScorer
from lingauge.metrics.normalization import normalize_segments

LANGUAGES = {"de": "deu_Latn", "hi": "hin_Deva", "zh": "zho_Hans"}
METRICS = ("bleu", "chrf++", "rouge_l")
LIMIT = 120
MIN_COVERAGE, MAX_FALSE_POSITIVE_RATE = 0.9, 0.08


def read_statistics(data_directory, row_indices):
    """Yield each language and metric with the segment statistics of each system."""
    root = data_directory / "mt_outputs/wmt24/txt"

    def read_rows(path, language):
        lines = read_lines(path)
        return normalize_segments([lines[index] for index in row_indices], language)

    for tag, language in LANGUAGES.items():
        reference = Reference(language, read_rows(root / f"references/en-{tag}.refA.txt", language))
        outputs = [read_rows(path, language) for path in sorted(root.glob(f"system-outputs/en-{tag}/*.txt"))]
        outputs = [Output(segments) for segments in outputs if any(segments)]
        for metric in METRICS:
            scored = LexicalScorer({}).score(ScoringTask("", metric, reference, output) for output in outputs)
            yield tag, metric, [measures[0].statistics for _, measures in scored]


def draw_test_sets(ids, document_ids, trial_count, document_count):
    """Return each design's test sets, as row indices with their document numbers."""
    documents = np.array(number_documents(document_ids))
    rows_by_document = [np.flatnonzero(documents == number) for number in range(documents.max() + 1)]
    generator, designs = np.random.default_rng(0), defaultdict(list)
    for seed in range(trial_count):
        drawn = generator.integers(len(rows_by_document), size=document_count or len(rows_by_document))
        document_rows = [rows_by_document[number] for number in drawn]
        numbers = np.repeat(np.arange(len(document_rows)), list(map(len, document_rows)))
        designs["new documents"].append((np.concatenate(document_rows), numbers))
        sample = sample_indices(ids, document_ids, LIMIT, seed)
        designs[f"limit: {LIMIT}"].append((sample, np.unique(documents[sample], return_inverse=True)[1]))
    return designs


def simulate_trials(metric, systems, test_sets, *, resample_documents):
    """Return each system's coverage, and each pair's false-positive rate."""
    true_scores = [aggregate.compute_corpus_score(metric, statistics) for statistics in systems]
    generator, covered, rejected = np.random.default_rng(1), [], []
    for rows, numbers in test_sets:
        samples = [statistics[rows] for statistics in systems]
        for first, second in combinations(samples[: len(systems)], 2):
            is_swapped = (generator.random(numbers.max() + 1) < 0.5)[numbers, None]
            samples += [np.where(is_swapped, second, first), np.where(is_swapped, first, second)]
        resampled = aggregate.resample_systems(metric, samples, numbers if resample_documents else None)
        estimates = [
            aggregate.estimate_score(SegmentStatistics(metric, sample), scores)
            for sample, scores in zip(samples, resampled, strict=True)
        ]
        pairs = zip(true_scores, estimates, strict=False)
        covered.append([low <= score <= high for score, (_, low, high) in pairs])
        p_values = aggregate.compute_paired_p_matrix([score for score, *_ in estimates], resampled)
        rejected.append([p_values[index, index + 1] < 0.05 for index in range(len(systems), len(samples), 2)])
    return np.mean(covered, axis=0), np.mean(rejected, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[3] / "shared/data")
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--documents", type=int, help="Documents in a new test set; by default all 170.")
    arguments = parser.parse_args()
    rows = list(map(json.loads, read_lines(arguments.data / "wmt24pp/en-de_DE.jsonl")))
    row_indices = [index for index, row in enumerate(rows) if not row["is_bad_source"]]
    ids, document_ids = (
        [str(rows[i][field]) for i in row_indices] for field in ("segment_id", "document_id")
    )
    designs = draw_test_sets(ids, document_ids, arguments.trials, arguments.documents)
    cases = list(read_statistics(arguments.data, row_indices))
    print(f"{'test set':15}{'resampled':11}coverage (range)     false positives (range)")
    passed = True
    for design, test_sets in designs.items():
        for unit in ("documents", "segments"):
            results = [
                simulate_trials(metric, systems, test_sets, resample_documents=unit == "documents")
                for _, metric, systems in cases
            ]
            coverage, false_positives = map(np.concatenate, zip(*results, strict=True))
            figures = (f"{v.mean():.1%} ({v.min():.1%}-{v.max():.1%})" for v in (coverage, false_positives))
            print(f"{design:15}{unit:11}{'  '.join(figures)}", flush=True)
            if unit == "documents":
                passed &= coverage.min() >= MIN_COVERAGE and false_positives.max() <= MAX_FALSE_POSITIVE_RATE
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
