"""The public corpora, on their full upstream data."""

import csv

import pytest

from lingauge.corpora.base import ENGLISH
from lingauge.corpora.checks import find_text_notes
from lingauge.corpora.opus100 import (
    get_published_line_count,
    list_benchmark_directions,
    list_zero_shot_directions,
)
from lingauge.engines.cleaning import clean_completion
from lingauge.languages import get_source_codes
from lingauge.metrics.aggregate import compute_corpus_score
from lingauge.metrics.base import Output, Reference, ScoringTask
from lingauge.metrics.lexical.scorer import LexicalScorer

pytestmark = pytest.mark.external


def score_references_as_output(scorer, language, references):
    output = Output([clean_completion(text, "stop", False)[0] for text in references])
    ((_, (measure, *_)),) = scorer.score(
        [ScoringTask("key", "chrf++", Reference(language, references), output)]
    )
    return compute_corpus_score("chrf++", measure.statistics)


@pytest.mark.parametrize(
    ("name", "files", "retained_count", "upstream", "documents"),
    [
        ("flores200", "*/devtest/*.devtest", 1012, 1012, 281),
        ("ntrex", "NTREX-128/*.txt", 1997, 1997, 123),
        ("wmt24pp", "*.jsonl", 960, 998, 170),
    ],
)
def test_every_file_loads_as_a_language(
    open_offline, public_data, name, files, retained_count, upstream, documents
):
    corpus = open_offline(name, public_data / name)
    targets = corpus.list_languages() - {ENGLISH}
    assert len(targets) + (name != "wmt24pp") == len(list((public_data / name).glob(files)))
    english = corpus.read_bitext(ENGLISH, "deu_Latn").source
    scorer = LexicalScorer({})
    for target in targets:
        bitext = corpus.read_bitext(ENGLISH, target)
        assert bitext.source is english
        assert len(set(bitext.ids)) == len(bitext.reference) == len(bitext.documents) == retained_count
        assert (len(bitext.upstream_ids), len(set(bitext.documents))) == (upstream, documents)
        assert not any(text.endswith("\r") or "CANARY" in text for text in bitext.reference)
        # A file under the wrong code usually appears as the wrong script.
        assert not any("script" in note for note in find_text_notes(target, bitext.ids, bitext.reference)), (
            target
        )
        assert score_references_as_output(scorer, target, bitext.reference) == pytest.approx(100), target


def test_ntrex_known_issues_are_reported(open_offline, public_data):
    corpus = open_offline("ntrex", public_data / "ntrex")
    for code, line in (("spa_Latn", 49), ("amh_Ethi", 1994)):
        bitext = corpus.read_bitext(ENGLISH, code)
        assert find_text_notes(code, bitext.ids, bitext.reference) == [
            f"Segments with no letters: 1 of 1,997 (id {line})."
        ]
    assert "Zawgyi" in corpus.get_notes("mya_Mymr")[0]
    assert "Sotho" in corpus.get_notes("nso_Latn")[0]


def test_opus100_has_its_218_directions_at_their_published_sizes(open_offline, public_data):
    corpus = open_offline("opus100", public_data / "opus100")
    with (public_data / "opus100/split_sizes.tsv").open() as file:
        sizes = {row["config"]: int(row["test"]) for row in csv.DictReader(file, delimiter="\t")}
    opus_codes = get_source_codes("opus100")
    assert (len(set(list_benchmark_directions())), len(list_zero_shot_directions())) == (218, 30)
    for source, target in list_benchmark_directions():
        assert corpus.has_direction(source, target)
        assert len(corpus.read_bitext(source, target).reference) == 2
        assert (
            get_published_line_count(source, target)
            == sizes["-".join(sorted((opus_codes[source], opus_codes[target])))]
        )
