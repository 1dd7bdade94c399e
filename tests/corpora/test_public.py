"""The public corpora in their upstream layouts, on disk and from a loopback server."""

import hashlib
import subprocess
import sys

import pytest
from corpora.layouts import (
    DE,
    EN,
    FR,
    LAYOUTS,
    TEXT,
    build_tar,
    encode_flores_plus_file,
    encode_wmt_file,
    publish_on_hub,
)

from lingauge.config.corpora import CorpusSettings
from lingauge.corpora import flores200, flores_plus, ntrex
from lingauge.corpora.registry import open_corpus
from lingauge.corpora.spec import CorpusSpec
from lingauge.errors import ExecutionError, InputError
from lingauge.fetching.fetcher import Fetcher


def assert_expected_text(corpus):
    assert corpus.list_languages() == set(TEXT)
    for source, target in ((EN, DE), (DE, EN), (FR, DE)):
        assert corpus.has_direction(source, target)
        bitext = corpus.read_bitext(source, target)
        assert (list(bitext.source), list(bitext.reference)) == (TEXT[source], TEXT[target])
        assert len(bitext.ids) == len(bitext.documents) == 2


@pytest.fixture
def fetch_corpus(tmp_path, hub):
    def open_by_name(name, *, online=True, **settings):
        fetcher = Fetcher(tmp_path / "cache", tmp_path / "lock", online=online)
        return open_corpus(name, CorpusSettings(**settings), fetcher)

    return open_by_name


@pytest.fixture
def upstream(hub, monkeypatch):
    """The loopback server, serving every corpus in place of its default download location."""
    for module, name in ((flores200, "flores200"), (ntrex, "ntrex")):
        hub.files[f"/{name}.tar.gz"] = build_tar(LAYOUTS[name])
        monkeypatch.setattr(module, "URL", f"{hub.url}/{name}.tar.gz")
    monkeypatch.setattr(flores200, "SHA256", hashlib.sha256(hub.files["/flores200.tar.gz"]).hexdigest())
    publish_on_hub(hub)
    return hub


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_local_copy_is_read(open_offline, write_files, name):
    assert_expected_text(open_offline(name, write_files(LAYOUTS[name])))


@pytest.mark.parametrize("directory", ["flores200_dataset", "flores200_dataset/devtest"])
def test_path_may_be_the_root_or_the_text_directory(open_offline, write_files, directory):
    assert_expected_text(open_offline("flores200", write_files(LAYOUTS["flores200"]) / directory))


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_corpus_is_downloaded_once_and_then_read_offline(fetch_corpus, upstream, name):
    undownloaded = fetch_corpus(name, online=False)
    assert undownloaded.has_direction(EN, "zul_Latn")
    assert undownloaded.read_bitext(EN, DE) is None
    assert upstream.requests == []
    assert_expected_text(fetch_corpus(name))
    assert not any("train" in path or "/dev/" in path for path in upstream.requests)
    upstream.requests.clear()
    assert_expected_text(fetch_corpus(name, online=False))
    assert fetch_corpus(name).revision
    assert upstream.requests == []


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_mirror_is_read(fetch_corpus, hub, name):
    hub.files["/mirror.tar.gz"] = build_tar(LAYOUTS[name])
    assert_expected_text(fetch_corpus(name, url=f"{hub.url}/mirror.tar.gz"))


def test_an_interrupted_download_is_not_treated_as_complete(fetch_corpus, upstream):
    upstream.truncated_files.add("ntrex.tar.gz")
    with pytest.raises(ExecutionError):
        fetch_corpus("ntrex")
    assert fetch_corpus("ntrex", online=False).read_bitext(EN, DE) is None
    upstream.truncated_files.clear()
    assert_expected_text(fetch_corpus("ntrex"))


def test_a_flores_archive_with_another_checksum_is_rejected(fetch_corpus, upstream):
    upstream.files["/flores200.tar.gz"] = build_tar({"devtest/eng_Latn.devtest": b"Other\n"})
    with pytest.raises(ExecutionError, match="checksum"):
        fetch_corpus("flores200")


def test_flores_plus_requires_a_token(fetch_corpus, upstream):
    upstream.gated.add(flores_plus.HUB_NAME)
    with pytest.raises(InputError, match=r"gated.*HF_TOKEN"):
        fetch_corpus("flores_plus")


def test_flores_plus_languages_take_flores_200_codes(open_offline, write_files):
    stems = ("cmn_Hans", "ekk_Latn", "fil_Latn", "apc_Arab_sout3123", "cat_Latn_vale1252", "chv_Cyrl")
    corpus = open_offline(
        "flores_plus", write_files({f"devtest/{stem}.jsonl": encode_flores_plus_file("a") for stem in stems})
    )
    assert corpus.list_languages() == {"zho_Hans", "est_Latn", "tgl_Latn", "ajp_Arab", "chv_Cyrl"}


def test_wmt_drops_bad_rows_and_keeps_line_feeds(open_offline, write_files):
    bitext = open_offline(
        "wmt24pp", write_files({"en-de_DE.jsonl": encode_wmt_file(["a\nb", "c"])})
    ).read_bitext(EN, DE)
    assert (bitext.reference, bitext.ids, bitext.upstream_ids) == (["a\nb", "c"], ["1", "2"], ["0", "1", "2"])


def test_opus_has_only_pairs_with_a_test_set(open_offline):
    corpus = open_offline("opus100")
    assert corpus.has_direction("zho_Hans", "nld_Latn")
    assert not corpus.has_direction(EN, "yor_Latn")
    assert not corpus.has_direction(DE, "zul_Latn")


@pytest.mark.parametrize(
    ("name", "replaced_files", "message"),
    [
        (
            "flores200",
            {"flores200_dataset/devtest/deu_Latn.devtest": "Ja\n"},
            r"fra_Latn\.devtest has 2 lines but .*deu_Latn\.devtest has 1",
        ),
        ("flores200", {"other/devtest/deu_Latn.devtest": "Ja\n"}, "several copies"),
        ("wmt24pp", {"en-de_DE.jsonl": encode_wmt_file(["Ja"])}, r"has 3 lines but .*de_DE\.jsonl has 2"),
        ("wmt24pp", {"en-de_DE.jsonl": encode_wmt_file(["Ja", None])}, "line 3, has no valid 'target'"),
        (
            "flores_plus",
            {"devtest/deu_Latn.jsonl": encode_flores_plus_file("ab").replace(b"9", b"3")},
            "different ids",
        ),
    ],
)
def test_corrupt_copies_are_rejected(open_offline, write_files, name, replaced_files, message):
    with pytest.raises(InputError, match=message):
        open_offline(name, write_files(LAYOUTS[name] | replaced_files)).read_bitext(FR, DE)


def test_a_directory_without_the_corpus_is_rejected(open_offline, tmp_path):
    with pytest.raises(InputError, match="contains no NTREX files"):
        open_offline("ntrex", tmp_path)
    with pytest.raises(InputError, match="is not a directory"):
        open_offline("ntrex", tmp_path / "missing")


def test_a_spec_with_a_missing_factory_module_is_rejected():
    with pytest.raises(ValueError, match=r"Corpus new: factory=.* existing module"):
        CorpusSpec(name="new", label="New", factory="lingauge.corpora.new:New")


def test_corpus_modules_import_no_heavy_library():
    script = (
        "import sys; from lingauge.corpora.registry import CORPORA, import_object; "
        "[import_object(spec.factory) for spec in CORPORA.values()]; print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "lingauge.corpora.opus100" in loaded.split()
    assert not {"numpy", "polars", "pyarrow", "langcodes", "huggingface_hub"} & set(loaded.split())
