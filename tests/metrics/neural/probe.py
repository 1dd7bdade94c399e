"""Runs in the environment of a metric, which has no pytest: scores each case by both implementations."""

import json
import random
import sys
from pathlib import Path

import torch

from lingauge.errors import LingaugeError
from lingauge.fetching.fetcher import Checkpoint
from lingauge.metrics.base import Output, Reference, ScoringTask
from lingauge.metrics.neural.base import NeuralScorerConfig, Triple
from lingauge.metrics.neural.scorer import load_scorer, locate_files
from lingauge.metrics.neural.upstream import load_upstream_scorer

CPU = torch.device("cpu")


def score_with_lingauge(config, triples, token_budget, window_size, seed):
    """Score `triples` shuffled by `seed`, in cells of five, and return the results in the original order."""
    scorer = load_scorer(config, locate_files(config), CPU, "fp32")
    scorer.batcher.token_budget, scorer.window_size = token_budget, window_size
    order = random.Random(seed).sample(range(len(triples)), len(triples))
    tasks = []
    for start in range(0, len(order), 5):
        source, translation, reference = zip(*(triples[row] for row in order[start : start + 5]), strict=True)
        tasks.append(
            ScoringTask("", "", Reference("deu_Latn", reference, "eng_Latn", source), Output(translation))
        )
    results = [
        {
            "score": score.statistics[n, 0],
            "is_truncated": is_truncated.statistics[n, 0],
            "spans": score.spans and score.spans[n],
        }
        for _, (score, is_truncated) in scorer.score(tasks)
        for n in range(len(score.statistics))
    ]
    return [results[order.index(row)] for row in range(len(triples))]


def score_with_upstream(config, triples):
    model = load_upstream_scorer(config.metric, locate_files(config), CPU)
    triples = [Triple(src, mt, ref if config.uses_reference else None) for src, mt, ref in triples]
    if not hasattr(model, "predict_segments"):
        return {"scores": model.score_segments(triples)}
    predicted = model.predict_segments(triples)
    return {"scores": predicted.scores, "spans": predicted.get("metadata", {}).get("error_spans")}


def run_case(fields, triples):
    checkpoints = [Checkpoint(**checkpoint) for checkpoint in fields["checkpoints"]]
    config = NeuralScorerConfig(**fields | {"checkpoints": checkpoints})
    try:
        runs = [
            score_with_lingauge(config, triples, *options)
            for options in ((1, 1, 0), (700, 12, 1), (100_000, 1000, 2))
        ]
    except LingaugeError as error:
        return {"error": str(error)}
    return {"actual": runs, "upstream": score_with_upstream(config, triples)}


if __name__ == "__main__":
    path = Path(sys.argv[1])
    job = json.loads(path.read_bytes())
    path.write_text(
        json.dumps({name: run_case(fields, job["triples"]) for name, fields in job["configs"].items()})
    )
