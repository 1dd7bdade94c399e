"""Helpers that run the lexical metrics and compare them with the upstream libraries."""

from types import SimpleNamespace

import numpy as np
import Stemmer
from sacrebleu import BLEU, CHRF

from lingauge.metrics.aggregate import compute_corpus_score
from lingauge.metrics.base import Output, Reference, ScoringTask
from lingauge.metrics.lexical.scorer import LexicalScorer
from lingauge.metrics.words import split_words


def compute_statistics(
    metrics, hypotheses, references, language="eng_Latn", source=None, status=None, **resources
):
    reference, output = Reference(language, references, None, source), Output(hypotheses, status)
    tasks = [ScoringTask(metric, metric, reference, output) for metric in metrics]
    return {actual.name: actual for _, row in LexicalScorer(resources).score(tasks) for actual in row}


def compute_score(metric, *arguments, **options):
    return compute_corpus_score(
        metric, compute_statistics([metric], *arguments, **options)[metric].statistics
    )


def assert_sacrebleu_statistics(hypotheses, references, language, tokenizer):
    actual = compute_statistics(["bleu", "chrf", "chrf++"], hypotheses, references, language)
    bleu = BLEU(tokenize=tokenizer, force=True)._extract_corpus_statistics(hypotheses, [references])
    chrf = CHRF(word_order=2)._extract_corpus_statistics(hypotheses, [references])
    assert actual["bleu"].details == f"tok:{tokenizer}"
    assert actual["bleu"].statistics.tolist() == bleu
    assert actual["chrf++"].statistics.tolist() == chrf
    assert actual["chrf"].statistics.tolist() == [row[:18] for row in chrf]


def assert_word_metrics(hypotheses, references, language, stemmer):
    from nltk.translate.meteor_score import single_meteor_score
    from rouge_score.rouge_scorer import RougeScorer

    actual = compute_statistics(["rouge_l", "meteor"], hypotheses, references, language)
    pairs = [
        (split_words(r, language), split_words(h, language))
        for r, h in zip(references, hypotheses, strict=True)
    ]
    rouge = RougeScorer(["rougeL"], tokenizer=SimpleNamespace(tokenize=list))
    options = {
        "preprocess": str,
        "stemmer": SimpleNamespace(stem=Stemmer.Stemmer(stemmer).stemWord if stemmer else str),
        "wordnet": SimpleNamespace(synsets=lambda word: ()),
    }
    expected = {
        "rouge_l": [rouge.score(*pair)["rougeL"].fmeasure for pair in pairs],
        "meteor": [single_meteor_score(*pair, **options) for pair in pairs],
    }
    for name, scores in expected.items():
        np.testing.assert_allclose(actual[name].statistics[:, 0], scores, rtol=1e-12, err_msg=name)
