"""Score tables for the analysis tests."""

import numpy as np
import polars as pl

from lingauge.examples import get_example_directory
from lingauge.languages import list_paper_languages

LANGUAGES = sorted(code for code in list_paper_languages() if code != "eng_Latn")


def read_published_scores(name):
    return pl.read_csv(get_example_directory("phi4") / f"{name}_scores.csv")


def build_translation_scores(model="m", corpus="flores200", **metrics):
    return pl.concat(
        pl.DataFrame({"model": model, "corpus": corpus, "metric": metric} | _assign_languages(scores))
        for metric, scores in metrics.items()
    )


def build_benchmark_scores(scores, model="m", benchmark="quiz", **columns):
    return pl.DataFrame({"model": model, "benchmark": benchmark} | _assign_languages(scores) | columns)


def _assign_languages(scores):
    return {"language": LANGUAGES[: len(scores)], "score": np.array(scores, dtype=float)}


def simulate_scores(n, seed=0, model="m", noise=0.03, shape=lambda ability: 0.2 + 0.6 * ability):
    """Return three metrics and a benchmark in `n` languages, all derived from one latent ability."""
    rng = np.random.default_rng(seed)
    ability = rng.uniform(size=n)
    chrf, comet, metricx = ability + rng.normal(0, 0.04, (3, n))
    translation = build_translation_scores(model, chrf=20 + 40 * chrf, comet=comet, metricx=20 - 15 * metricx)
    return translation, build_benchmark_scores(np.clip(shape(ability) + rng.normal(0, noise, n), 0, 1), model)
