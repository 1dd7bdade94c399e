import subprocess
import sys
from importlib import metadata
from types import SimpleNamespace

import pytest
from sacrebleu import BLEU, CHRF

from lingauge.errors import InputError
from lingauge.fetching.fetcher import Fetcher
from lingauge.metrics.registry import METRICS
from lingauge.metrics.resources import SENTENCEPIECE, WORDNET, get_library_version
from lingauge.metrics.signatures import build_signature, fetch_resources

NAMES = [*(name for name, metric in METRICS.items() if metric.kind == "lexical"), "diagnostics"]


@pytest.fixture(autouse=True)
def no_local_copies(monkeypatch):
    for resource in (SENTENCEPIECE, WORDNET):
        monkeypatch.delenv(resource.variable, raising=False)
    yield
    get_library_version.cache_clear()


@pytest.fixture
def offline_fetcher(tmp_path):
    return Fetcher(tmp_path / "cache", None, online=False)


@pytest.mark.parametrize(
    ("name", "upstream_metric", "tokenizer"),
    [
        ("bleu_13a", BLEU(), "13a"),
        ("bleu", BLEU(), "by-script"),
        ("spbleu", BLEU(), "flores200"),
        ("chrf", CHRF(), ""),
        ("chrf++", CHRF(word_order=2), ""),
    ],
)
def test_signatures_are_sacrebleus(name, upstream_metric, tokenizer):
    upstream_metric.corpus_score(["a"], [["a"]])
    assert build_signature(name) == f"{name}|{upstream_metric.get_signature()}".replace(
        "tok:13a", f"tok:{tokenizer}"
    )


def test_a_new_library_release_changes_every_signature(monkeypatch):
    before = set(map(build_signature, NAMES))
    get_library_version.cache_clear()
    monkeypatch.setattr(metadata, "version", lambda library: "99")
    assert len(before | set(map(build_signature, NAMES))) == 2 * len(NAMES)


def test_signatures_load_no_heavy_library():
    code = (
        f"import sys; from lingauge.metrics.signatures import build_signature; "
        f"list(map(build_signature, {NAMES})); "
        "print({'numpy', 'sacrebleu', 'nltk', 'icu4py', 'llvmlite'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_only_two_metrics_download_and_a_dry_run_none(tmp_path, offline_fetcher):
    fetcher = SimpleNamespace(fetch_file=lambda url: tmp_path / url.rsplit("/")[-1])
    assert {name: actual for name in NAMES if (actual := fetch_resources(name, fetcher))} == {
        "spbleu": {"sentencepiece": str(tmp_path / "flores200_sacrebleu_tokenizer_spm.model")},
        "meteor_nltk": {"wordnet": str(tmp_path / "wordnet.zip")},
    }
    assert not any(fetch_resources(name, offline_fetcher) for name in NAMES)


@pytest.mark.parametrize(
    ("metric", "file"), [("spbleu", ""), ("meteor_nltk", ""), ("meteor_nltk", "index.noun")]
)
def test_a_local_copy_is_identified_by_its_content(tmp_path, monkeypatch, offline_fetcher, metric, file):
    resource, signatures = METRICS[metric].resource, [build_signature(metric)]
    for name, content in (("a", "same"), ("b", "same"), ("c", "other")):
        (tmp_path / name / file).parent.mkdir(exist_ok=True)
        (tmp_path / name / file).write_text(content)
        monkeypatch.setenv(resource.variable, str(tmp_path / name))
        assert fetch_resources(metric, offline_fetcher) == {resource.name: str((tmp_path / name).resolve())}
        signatures.append(build_signature(metric))
    assert signatures[1] == signatures[2]
    assert len(set(signatures)) == 3


def test_a_missing_local_copy_names_the_variable(tmp_path, monkeypatch):
    monkeypatch.setenv("LINGAUGE_SPBLEU_MODEL", str(tmp_path))
    with pytest.raises(InputError, match="LINGAUGE_SPBLEU_MODEL"):
        build_signature("spbleu")


@pytest.mark.parametrize("metric", ["rouge_l_ascii", "meteor_nltk"])
def test_a_missing_extra_is_named(monkeypatch, offline_fetcher, metric):
    def raise_not_found(library):
        raise metadata.PackageNotFoundError(library)

    get_library_version.cache_clear()
    monkeypatch.setattr(metadata, "version", raise_not_found)
    with pytest.raises(InputError, match=rf"{metric} needs .*\[paper\]"):
        fetch_resources(metric, offline_fetcher)
