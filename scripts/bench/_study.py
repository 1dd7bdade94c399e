"""Studies for the benchmarks. A system's output is the reference with words dropped, swapped or altered."""

import json
import os
from pathlib import Path

import numpy as np

from lingauge.metrics.lexical.tokenizers import get_bleu_tokenizer_name

DATA = Path(os.environ.get("LINGAUGE_TEST_DATA", "../shared/data")).resolve()
METRICS = ("bleu", "chrf++", "rouge_l", "meteor")
SYSTEMS = 14


def corrupt_segments(segments, seed, language="deu_Latn"):
    """Return `segments` with errors in 10% (`seed` 0) to 36% (`seed` 13) of the words.

    Each seed creates new words, so that a tokenizer's cache cannot serve them.
    """
    has_spaces = get_bleu_tokenizer_name(language) == "13a"
    rows = [
        text.split() if has_spaces else [text[i : i + 3] for i in range(0, len(text), 3)] for text in segments
    ]
    lengths = np.array([len(row) for row in rows])
    random_generator = np.random.default_rng(seed)
    error_indices = np.flatnonzero(random_generator.random(lengths.sum()) < 0.1 + 0.02 * (seed % SYSTEMS))
    row_indices = np.repeat(np.arange(len(rows)), lengths)[error_indices]
    word_indices = error_indices - (np.cumsum(lengths) - lengths)[row_indices]
    error_columns = (
        row_indices,
        word_indices,
        random_generator.integers(lengths[row_indices]),
        random_generator.integers(3, size=len(error_indices)),
    )
    for row, index, other_index, error_type in zip(
        *(column.tolist() for column in error_columns), strict=True
    ):
        words = rows[row]
        if error_type == 0:
            words[index] = ""
        elif error_type == 1:
            words[index], words[other_index] = words[other_index], words[index]
        else:
            words[index] = words[index][:-1] + words[other_index][:1]
    return [(" " if has_spaces else "").join(filter(None, words)) for words in rows]


def write_lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def write_config(study_directory, systems_directory, model_count, corpora, languages):
    """Write a config of `model_count` models that read `systems_directory`/SEED-CORPUS-LANGUAGE.txt."""
    config = {
        "models": {
            f"system-{seed}": {
                "engine": "files",
                "path": f"{systems_directory}/{seed}-{{corpus}}-{{target}}.txt",
            }
            for seed in range(model_count)
        },
        "corpora": {name: {"path": str(path)} for name, path in corpora.items()},
        "languages": languages,
        "metrics": METRICS,
    }
    write_lines(study_directory / "config" / "config.yaml", [json.dumps(config)])
