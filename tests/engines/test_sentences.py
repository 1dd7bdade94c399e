"""The texts are model-written."""

from dataclasses import replace

import pytest
from engines import tiny
from plans import plan_in_process

from lingauge.engines.base import Completion, Sampling, open_engine
from lingauge.engines.sentences import join_completions, split_sentences
from lingauge.tasks.translation.payloads import TRANSLATE
from lingauge.tasks.translation.sentence_splits import SentenceSplits


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("eng_Latn", ["Look at this!", "Why did nobody warn us?", "It was 5.", "Thank you. 😀"]),
        ("eng_Latn", ["Dr. Moll met Mr. Lee in St. Louis.", "George W. Bush led the U.S. Army."]),
        ("eng_Latn", ['"Why?" he asked.', '"Go."', "We left."]),
        ("eng_Latn", ["1. Mix the flour.", "Bake it."]),
        ("deu_Latn", ["Sie kam am 3. Mai, z.B. mit Prof. Weber.", "Das war 2019.", "Er blieb."]),
        ("fra_Latn", ["Il a dit : « Je pars. »", "« Non ! », dit-elle."]),
        ("hin_Deva", ["वह यू. एस. गया।", "बारिश हुई।"]),
        ("zho_Hans", ["今天下雨。", "你来吗？"]),
        ("jpn_Jpan", ["「行きます。」と彼は言った。", "「雨だ。」"]),
    ],
)
def test_a_paragraph_splits_into_its_sentences(language, sentences):
    separator = "" if language in ("zho_Hans", "jpn_Jpan") else " "
    assert split_sentences(separator.join(sentences), language) == [sentences]


@pytest.mark.parametrize("segment", ["", " ", " J. K. Rowling wrote it. \n"])
def test_at_most_one_sentence_is_returned_unchanged(segment):
    assert split_sentences(segment, "eng_Latn") == [[segment]]


@pytest.mark.parametrize(("language", "expected"), [("deu_Latn", "A B\n\nC"), ("zho_Hant", "AB\n\nC")])
def test_joining_follows_the_script_and_takes_the_worst_finish(language, expected):
    lines = [
        [Completion("A ", "stop", 1, 2), Completion("B", "length", 3, 4)],
        [],
        [Completion("C", "stop", 5, 6)],
    ]
    assert join_completions(lines, language) == Completion(expected, "length", 9, 12)


def test_the_engine_translates_each_sentence_separately(translator):
    engine, sampling = (
        open_engine(tiny.build_spec("seq2seq", translator("marian")[0])),
        Sampling(max_tokens=6),
    )
    prompts = ["A bad egg!", "Feed a cab?", "A bad egg! Feed a cab?\n\nA bad egg!"]
    requests = [
        replace(request, prompt=prompt)
        for request, prompt in zip(tiny.build_requests(3), prompts, strict=True)
    ]
    first, second, paragraph = (
        completion.text.strip() for completion in tiny.generate_completions(engine, requests, sampling)
    )
    assert first
    assert paragraph == f"{first} {second}\n\n{first}"


def test_only_a_direction_with_a_split_source_gets_a_new_key(study, translator, monkeypatch):
    study.write("texts/eng_Latn.txt", "It rains. We stay.\n")
    study.write("texts/deu_Latn.txt", "Es regnet, also bleibt Dr. Weber.\n")
    study.configure(
        models={"m": {"engine": "seq2seq", "path": str(translator("nllb")[0])}},
        corpora={"mine": {"path": "texts/{language}.txt"}},
        directions=["from:en", "into:en"],
    )

    def get_keys():
        jobs = plan_in_process(study, online=True).select_jobs(TRANSLATE)
        return {cell.source: cell.key for job in jobs for cell in job.payload.cells}

    keys = get_keys()
    monkeypatch.setattr(SentenceSplits, "hash_splits", lambda self, direction: None)
    assert [source for source, key in get_keys().items() if key != keys[source]] == ["eng_Latn"]
