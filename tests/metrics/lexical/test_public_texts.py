import csv
import random

import pytest
from lexical_libraries import (
    assert_sacrebleu_statistics,
    assert_word_metrics,
    compute_score,
    compute_statistics,
)

from lingauge.io.text import read_lines
from lingauge.languages import get_source_codes
from lingauge.metrics.aggregate import compute_corpus_score
from lingauge.metrics.lexical.meteor import STEMMERS
from lingauge.metrics.lexical.tokenizers import get_bleu_tokenizer_name

pytestmark = pytest.mark.external

CODES = {"de": "deu_Latn", "zh": "zho_Hans", "hi": "hin_Deva"}
METRICS = ["bleu", "chrf++", "rouge_l", "meteor"]


@pytest.fixture(scope="module")
def ntrex(public_data):
    directory = public_data / "ntrex" / "NTREX-128"
    file_stems = {"eng": "src.eng", "ref-2.spa": "ref-2.spa"}
    files = {
        code: file_stems.get(source_code, f"ref.{source_code}")
        for code, source_code in get_source_codes("ntrex").items()
    }
    assert len(files) == len(list(directory.glob("*.txt")))
    return [(code, directory / f"newstest2019-{name}.txt") for code, name in files.items()]


@pytest.fixture(scope="module")
def flores(public_data):
    return [(path.stem, path) for path in sorted(public_data.glob("flores200/*/devtest/*.devtest"))]


def sample_lines(files, size):
    """Yield `size` lines of each of `files`, different per language to cover the corpus."""
    assert len(files) > 120
    for language, path in files:
        yield language, random.Random(language).sample(read_lines(path), size)


def delete_middle_span(segment):
    middle = len(segment) // 2
    return segment[:middle] + segment[middle + max(1, len(segment) // 25) :]


def test_statistics_equal_the_libraries_in_every_ntrex_language(ntrex):
    for language, references in sample_lines(ntrex, 100):
        others = references[1:] + references[:1]
        hypotheses = [delete_middle_span(r) + o[-20:] for r, o in zip(references, others, strict=True)]
        assert_sacrebleu_statistics(hypotheses, references, language, get_bleu_tokenizer_name(language))
        assert_word_metrics(hypotheses[:30], references[:30], language, STEMMERS.get(language[:8]))


def test_statistics_equal_the_libraries_on_real_outputs(public_data):
    directory = public_data / "mt_outputs"
    files = [
        *directory.glob("wmt24/txt/system-outputs/*/*.txt"),
        *directory.glob("wmt22/txt/system-outputs/*"),
    ]
    assert len(files) == 15
    for path in files:
        target = path.parent.name[-2:] if path.suffix == ".txt" else path.suffix[1:]
        text = next(parent for parent in path.parents if parent.name == "txt")
        [reference] = text.glob(f"references/*en-{target}.ref*")
        language, sides = CODES[target], (read_lines(path), read_lines(reference))
        assert_sacrebleu_statistics(*sides, language, "zh" if target == "zh" else "13a")
        assert_word_metrics(*(side[::8] for side in sides), language, STEMMERS.get(language))


def test_published_wmt22_scores(public_data):
    directory = public_data / "mt_outputs" / "wmt22"
    checked_count = 0
    for row in csv.DictReader(read_lines(directory / "scores" / "automatic-scores.tsv"), delimiter="\t"):
        stem, target = f"generaltest2022.{row['pair']}", row["pair"][-2:]
        output = directory / "txt" / "system-outputs" / f"{stem}.hyp.{row['system']}.{target}"
        if row["metric"] in ("bleu-A", "chrf-A") and output.exists():
            reference = read_lines(directory / "txt" / "references" / f"{stem}.ref.A.{target}")
            actual = compute_score(row["metric"][:4], read_lines(output), reference, CODES[target])
            assert actual == pytest.approx(float(row["score"]), abs=1e-9)
            checked_count += 1
    assert checked_count == 12


def test_a_reference_scores_the_maximum_and_a_corrupted_copy_slightly_less(ntrex, flores):
    for language, path in (*ntrex, *flores):
        references = read_lines(path)
        perfect = compute_statistics(METRICS, references, references, language)
        lower = compute_statistics(
            METRICS, list(map(delete_middle_span, references[::8])), references[::8], language
        )
        for name, max_score in zip(METRICS, (100, 100, 1, 1), strict=True):
            best, corrupted_score = (
                compute_corpus_score(name, actual[name].statistics) for actual in (perfect, lower)
            )
            assert best == pytest.approx(100) if max_score == 100 else 0.99 <= best <= 1, (path.name, name)
            assert 0.6 * max_score < corrupted_score < 0.99 * best, (path.name, name)
