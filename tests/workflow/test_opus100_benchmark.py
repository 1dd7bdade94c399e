"""The `opus100` target, from files of translations to the benchmark's metrics."""

from statistics import mean

import pytest
import sacrebleu

from lingauge.corpora.opus100 import list_benchmark_directions
from lingauge.languages import get_source_codes

OPUS_CODES = get_source_codes("opus100")
ENGLISH_OUTPUT = "The committee decided that this question would be discussed at the next meeting."
BENCHMARK_NAMES = {
    "BLEU_94_en_xx",
    "BLEU_94_xx_en",
    "BLEU_zero",
    "ACC_zero",
    "WR_en_xx",
    "WR_xx_en",
    "WR_zero",
}


def get_direction_group(source, target):
    return {OPUS_CODES[source]: "en_xx", OPUS_CODES[target]: "xx_en"}.get("en", "xx_xx")


@pytest.mark.external
def test_all_218_directions_of_the_sample_tree(study, public_data):
    bleu = {"half": {}, "english": {}}
    for source, target in list_benchmark_directions():
        pair = "-".join(sorted((OPUS_CODES[source], OPUS_CODES[target])))
        [file] = (public_data / "opus100").glob(f"*/*/*/{pair}/opus.{pair}-test.{OPUS_CODES[target]}")
        references = file.read_text(encoding="utf-8").split("\n")
        for model, lines in {"half": [references[0], ""], "english": [ENGLISH_OUTPUT] * 2}.items():
            study.write(f"{model}/{source}-{target}.txt", "\n".join(lines) + "\n")
            bleu[model][source, target] = sacrebleu.corpus_bleu(lines, [references], tokenize="13a").score
    study.configure(
        models={name: {"engine": "files", "path": name + "/{source}-{target}.txt"} for name in bleu},
        corpora={"opus100": {"path": public_data / "opus100"}},
        opus100={"baseline": "english"},
    ).run()

    directions = study.read_table("opus100_directions")
    assert len(directions) == 2 * 218
    for row in directions:
        assert row["bleu_13a"] == pytest.approx(bleu[row["model"]][row["source"], row["language"]])

    summary = {(row["model"], row["metric"]): row for row in study.read_table("opus100")}
    assert all(name.startswith("partial_") and not row["complete"] for (_, name), row in summary.items())
    assert not any(name in metric for name in BENCHMARK_NAMES for _, metric in summary)
    for group, size in {"en_xx": 94, "xx_en": 94, "xx_xx": 30}.items():
        pairs = [pair for pair in list_benchmark_directions() if get_direction_group(*pair) == group]
        row = summary["half", f"partial_BLEU_{group}"]
        assert (row["directions"], row["score"]) == (size, pytest.approx(mean(map(bleu["half"].get, pairs))))
        assert f"{2 * size} lines where" in row["reason"]
        assert "13a" in row["signature"]
        wins = 100 * mean(bleu["half"][pair] > bleu["english"][pair] for pair in pairs)
        assert 0 < wins == pytest.approx(summary["half", f"partial_wins_{group}"]["score"])
        assert ("english", f"partial_wins_{group}") not in summary

    assert summary["english", "partial_ACC_xx_xx"]["score"] == 0
    assert 0 < summary["half", "partial_ACC_xx_xx"]["score"] <= 50  # An empty line has no detected language.
    assert "langdetect" in summary["half", "partial_ACC_xx_xx"]["signature"]
    matrix = [row for row in study.read_table("opus100_languages") if row["model"] == "english"]
    assert {(row["target"], row["detected"], row["count"], row["share"]) for row in matrix} == {
        (target, "en", 10, 1) for target in ("ar", "de", "fr", "nl", "ru", "zh")
    }
    assert "OPUS-100" in (study.directory / "results/report.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_complete_test_sets_get_the_published_metric_names(study):
    """Score all 30 zero-shot directions at full size, including Chinese, which langdetect labels zh-cn."""
    text = {
        "ar": "قررت اللجنة مناقشة هذه المسألة في الاجتماع المقبل",
        "de": "Der Ausschuss hat beschlossen, diese Frage in der nächsten Sitzung zu besprechen.",
        "fr": "Le comité a décidé que cette question serait examinée lors de la prochaine réunion.",
        "nl": "De commissie heeft besloten deze vraag tijdens de volgende vergadering te bespreken.",
        "ru": "Комитет решил обсудить этот вопрос на следующем заседании.",
        "zh": "委员会 决定 在 下次 会议 上 讨论 这个 问题",
    }
    for source, target in list_benchmark_directions():
        if get_direction_group(source, target) == "xx_xx":
            pair, code = "-".join(sorted((OPUS_CODES[source], OPUS_CODES[target]))), OPUS_CODES[target]
            study.write(f"opus/zero-shot/{pair}/opus.{pair}-test.{code}", f"{text[code]}\n" * 2000)
            output = ENGLISH_OUTPUT if code == "nl" else text[code]
            study.write(f"out/{source}-{target}.txt", f"{output}\n" * 2000)
    study.configure(
        models={"system": {"engine": "files", "path": "out/{source}-{target}.txt"}},
        corpora={"opus100": {"path": "opus"}},
    ).run("opus100")
    summary = {row["metric"]: row["score"] for row in study.read_table("opus100")}
    dutch_bleu = sacrebleu.corpus_bleu([ENGLISH_OUTPUT] * 2000, [[text["nl"]] * 2000]).score
    assert summary["BLEU_zero"] == pytest.approx((5 * 100 + dutch_bleu) / 6)
    assert summary["ACC_zero"] == pytest.approx(100 * 5 / 6)
    assert not any(name.startswith("partial") for name in summary)


def test_the_preset_plans_every_direction_without_a_network(study):
    study.call("init", ".", "--preset", "opus100")
    assert study.plan()["stages"]["translate"]["cells"] == 2 * 218
