"""The error rates of `off_target` on real text, beside those of py3langid's best label.

False positives are the share of correct translations that are flagged, as a mean over the files that both
identifiers mostly accept. Detection is the share flagged of text in another language than the target.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import py3langid
from _study import DATA

from lingauge.io.text import read_lines
from lingauge.languages import resolve_language
from lingauge.metrics.lexical.identifier import find_identifier

sys.path.insert(0, str(Path(__file__).parents[1]))
from train_identifier import read_corpora

MAX_SHORT_SEGMENT_WORDS = 5
CONFUSIONS = (
    ("bho_Deva", "hin_Deva"),
    ("ssw_Latn", "zul_Latn"),
    ("zho_Hans", "zho_Hant"),
    ("arz_Arab", "arb_Arab"),
    ("apc_Arab", "arb_Arab"),
    ("arz_Arab", "apc_Arab"),
    ("zsm_Latn", "ind_Latn"),
    ("bos_Latn", "hrv_Latn"),
)


def read_texts():
    """Return correct translations by text set, as (language, segments) for each file."""
    texts = defaultdict(list)
    for corpus, language, training_lines, held_out_lines in read_corpora(DATA):
        texts[f"{corpus}, held out"].append((language, held_out_lines))
        texts[f"{corpus}, training"].append((language, training_lines))
    for path in sorted((DATA / "wmt24pp").glob("en-*.jsonl")):
        rows = [row for row in map(json.loads, read_lines(path)) if not row["is_bad_source"]]
        texts["wmt24pp"].append((resolve_language(path.stem[3:]).code, [row["target"] for row in rows]))
    for path in sorted((DATA / "mt_outputs/wmt24/txt/system-outputs").glob("*/*.txt")):
        if path.stem != "ONLINE-empty":
            segments = [line for line in read_lines(path) if line.strip()]
            texts["wmt24 outputs"].append((resolve_language(path.parent.name[3:]).code, segments))
    return texts


def measure_off_target(language, segments):
    """Return the share of `segments` that are flagged, or NaN if `language` has no identifier."""
    identifier = find_identifier(language)
    return identifier.detect_off_target(segments).mean() if identifier else np.nan


def measure_py3langid(language, segments):
    """Return the share of `segments` that py3langid does not assign to `language`."""
    labels = (resolve_language(language).iso, resolve_language(language).tag.partition("-")[0])
    return np.mean([py3langid.classify(segment)[0] not in labels for segment in segments])


def main():
    texts = read_texts()
    print("False positives: off_target, py3langid, and the files with the highest off_target")
    for name, files in texts.items():
        rates = np.array([(measure_off_target(*file), measure_py3langid(*file)) for file in files])
        shared_rates = rates[rates.max(axis=1) <= 0.5]
        mean_rates = shared_rates.mean(axis=0).round(4)
        worst = ", ".join(
            f"{files[index][0]} {rates[index, 0]:.3f}" for index in (-rates[:, 0]).argsort()[:12]
        )
        print(f"{name}, {len(shared_rates)} of {len(files)} files: {mean_rates}; {worst}")
        regressions = [files[index][0] for index in np.flatnonzero(rates[:, 0] > rates[:, 1] + 0.01)]
        print(f"  more than 0.01 above py3langid: {', '.join(regressions) or 'none'}")

    print("Detection on held-out FLORES lines: off_target, py3langid")
    flores = dict(texts["flores, held out"])
    for pair in CONFUSIONS:
        for target, actual in (pair, pair[::-1]):
            rates = [measure(target, flores[actual]) for measure in (measure_off_target, measure_py3langid)]
            print(f"{actual} for {target}: {np.round(rates, 3)}")

    sources = read_lines(DATA / "mt_outputs/wmt24/txt/sources/en-de.txt")
    short_sources = [line for line in sources if len(line.split()) <= MAX_SHORT_SEGMENT_WORDS]
    for name, segments in (("all", sources), ("short", short_sources)):
        rates = [measure("deu_Latn", segments) for measure in (measure_off_target, measure_py3langid)]
        print(f"WMT24's English for deu_Latn, {name}: {np.round(rates, 3)}")


if __name__ == "__main__":
    main()
