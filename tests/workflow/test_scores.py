"""The score stage and its tables, through real runs on small files."""

import json

import pytest
from neural_checkpoints import train_pieces
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu import BLEU, CHRF
from studies import DEMO, DEMO_CORPUS, Study

import lingauge
from lingauge.io.text import read_lines

LANGUAGES = {"deu_Latn": "13a", "zho_Hans": "zh"}
METRICS = ["bleu", "chrf++", "spbleu", "rouge_l", "meteor", "rouge_l_ascii"]
TEXTS = {code: read_lines(DEMO / "texts" / f"{code}.txt") for code in ("eng_Latn", *LANGUAGES)}
SOURCE = TEXTS["eng_Latn"]


def build_outputs(language):
    """Return three systems. `corrupted` omits a segment, copies one and leaks reasoning into another."""
    reference = TEXTS[language]
    good = [segment[: -2 - number] for number, segment in enumerate(reference)]
    return {
        "good": good,
        "twin": good,
        "corrupted": ["", SOURCE[1], f"<think>hm</think> {good[2]}", *good[3:]],
    }


def build_cleaned_outputs(language):
    return {
        model: [line.removeprefix("<think>hm</think>").strip() for line in lines]
        for model, lines in build_outputs(language).items()
    }


def configure_study(study, languages, metrics):
    for language in languages:
        for model, lines in build_outputs(language).items():
            study.write(f"{model}/demo-{language}.txt", "\n".join(lines))
    models = {
        model: {"engine": "files", "path": f"{model}/{{corpus}}-{{target}}.txt"}
        for model in build_outputs(languages[0])
    }
    study.environment["LINGAUGE_SPBLEU_MODEL"] = str(study.directory / "pieces.model")
    return study.configure(models=models, corpora=DEMO_CORPUS, languages=languages, metrics=metrics)


@pytest.fixture(scope="module")
def scored_study(tmp_path_factory):
    study = configure_study(Study(tmp_path_factory.mktemp("scores")), list(LANGUAGES), METRICS)
    train_pieces(study.directory / "pieces.model")
    study.write("single/eng_Latn.txt", SOURCE[0])
    study.write("single/deu_Latn.txt", TEXTS["deu_Latn"][0])
    for model, lines in build_outputs("deu_Latn").items():
        study.write(f"{model}/single-deu_Latn.txt", lines[0] + "\n")
    study.configure(corpora=DEMO_CORPUS | {"single": {"path": "single/{language}.txt"}}).run("scores")
    return study


def read_keyed_rows(study, table, *columns, corpus="demo"):
    rows = [row for row in study.read_table(table) if row["corpus"] == corpus]
    rows_by_key = {tuple(row[column] for column in columns): row for row in rows}
    assert len(rows_by_key) == len(rows)
    return rows_by_key


@pytest.mark.parametrize(("language", "tokenizer"), LANGUAGES.items())
def test_scores_are_the_libraries_on_the_cleaned_text(scored_study, language, tokenizer):
    rows, reference = (
        read_keyed_rows(scored_study, "translation_scores", "model", "language", "metric"),
        TEXTS[language],
    )
    for model, lines in build_cleaned_outputs(language).items():
        pairs = zip(reference, lines, strict=True)
        expected = {
            "bleu": BLEU(tokenize=tokenizer).corpus_score(lines, [reference]).score,
            "chrf++": CHRF(word_order=2).corpus_score(lines, [reference]).score,
            "rouge_l_ascii": sum(RougeScorer(["rougeL"]).score(*pair)["rougeL"].fmeasure for pair in pairs)
            / 6,
        }
        assert {name: rows[model, language, name]["score"] for name in expected} == pytest.approx(expected)
        assert rows[model, language, "bleu"]["details"] == f"tok:{tokenizer}"


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_workflow_and_the_python_api_agree(scored_study, language, monkeypatch):
    monkeypatch.setenv("LINGAUGE_SPBLEU_MODEL", scored_study.environment["LINGAUGE_SPBLEU_MODEL"])
    rows = read_keyed_rows(scored_study, "translation_scores", "model", "language", "metric")
    pairs = read_keyed_rows(scored_study, "comparisons", "language", "metric", "model_a", "model_b")
    metrics = [*METRICS, "diagnostics"]
    for api_row in lingauge.score(
        build_cleaned_outputs(language), TEXTS[language], language, metrics=metrics, source=SOURCE
    ):
        row = rows[api_row.system, language, api_row.metric]
        for column in ("score", "ci_low", "ci_high", "n", "details", "reason"):
            assert row[column] == getattr(api_row, column), (api_row, column)
        assert row["signature"].startswith(api_row.signature)
        if api_row.metric in METRICS and api_row.system != "good":
            assert pairs[language, api_row.metric, "good", api_row.system]["p"] == api_row.p_value


def test_diagnostics_count_failures_and_truncation_is_null_for_files(scored_study):
    rows = read_keyed_rows(scored_study, "translation_scores", "model", "language", "metric")
    shares = {name: rows["corrupted", "deu_Latn", name]["score"] for name in ("empty", "copy", "off_target")}
    assert shares == pytest.approx({"empty": 1 / 6, "copy": 1 / 6, "off_target": 1 / 6})
    truncated = rows["corrupted", "deu_Latn", "truncated"]
    assert truncated["score"] is None
    assert "why each translation ended" in truncated["reason"]


def test_every_pair_of_models_is_compared_on_every_metric(scored_study):
    scores = read_keyed_rows(scored_study, "translation_scores", "model", "language", "metric")
    pairs = read_keyed_rows(scored_study, "comparisons", "language", "metric", "model_a", "model_b")
    assert len(pairs) == len(LANGUAGES) * len(METRICS) * 3
    for (language, metric, a, b), row in pairs.items():
        assert (
            row["difference"] == scores[a, language, metric]["score"] - scores[b, language, metric]["score"]
        )
        if (a, b) == ("good", "twin"):
            assert (row["difference"], row["p"]) == (0, 1)


def test_one_segment_is_scored_but_not_compared(scored_study):
    rows = read_keyed_rows(scored_study, "translation_scores", "model", "metric", corpus="single")
    assert rows["good", "chrf++"]["score"] > rows["corrupted", "chrf++"]["score"] == 0
    assert not read_keyed_rows(scored_study, "comparisons", corpus="single")


def test_equal_translations_are_scored_once(scored_study):
    directions, distinct_outputs = len(LANGUAGES) + 1, 2
    assert len(scored_study.stat_shards("score")) == directions * distinct_outputs * len(
        [*METRICS, "diagnostics"]
    )


def test_samples_contain_the_worst_segments_with_their_segment_scores(scored_study):
    samples = read_keyed_rows(scored_study, "samples", "model", "language", "id")
    reference, lines = TEXTS["deu_Latn"], build_cleaned_outputs("deu_Latn")["corrupted"]
    chrf = [CHRF(word_order=2).sentence_score(h, [r]).score for h, r in zip(lines, reference, strict=True)]
    rows_by_line = {
        int(key[2]) - 1: row for key, row in samples.items() if key[:2] == ("corrupted", "deu_Latn")
    }
    worst = sorted(range(6), key=chrf.__getitem__)[:3]
    assert {line for line, row in rows_by_line.items() if row["pick"] == "worst"} == set(worst)
    for line, row in rows_by_line.items():
        texts = row["source_text"], row["reference"], row["translation"]
        assert texts == (SOURCE[line], reference[line], lines[line])
        scores = json.loads(row["scores"])
        assert scores["chrf++"] == pytest.approx(chrf[line], abs=1e-9)
        assert ("copy" in scores) == (line == 1)


def test_a_failed_metric_is_null_with_its_cause_until_a_rerun_succeeds(study):
    configure_study(study, ["deu_Latn"], ["spbleu"]).write("pieces.model", "<html>")
    assert "is not a SentencePiece model" in study.run("scores", code=1).stderr
    rows = read_keyed_rows(study, "translation_scores", "model", "metric")
    failed = rows["corrupted", "spbleu"]
    assert (failed["score"], failed["partial"]) == (None, True)
    assert failed["reason"].startswith("score lexical failed: ")
    assert rows["corrupted", "empty"]["score"] == 1 / 6
    assert [missing_cell["metric"] for missing_cell in study.read_table("translation_gaps")] == ["spbleu"] * 3
    assert study.read_table("comparisons") == study.read_table("samples") == []

    previous_shards = study.stat_shards()
    train_pieces(study.directory / "pieces.model")
    study.run("scores")
    recomputed = read_keyed_rows(study, "translation_scores", "model", "metric")["corrupted", "spbleu"]
    assert recomputed["score"] > 0
    assert not recomputed["partial"]
    assert previous_shards.items() <= study.stat_shards().items()
