import pytest

from lingauge.config.corpora import CorpusSettings
from lingauge.corpora.registry import open_corpus
from lingauge.fetching.fetcher import Fetcher


@pytest.fixture
def open_offline(tmp_path):
    """A function that opens a corpus as a dry run does."""

    def open_by_name(name, path=None, **settings):
        fetcher = Fetcher(tmp_path / "cache", None, online=False)
        return open_corpus(name, CorpusSettings(path=path, **settings), fetcher)

    return open_by_name


@pytest.fixture
def write_files(tmp_path):
    def write_all(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path

    return write_all
