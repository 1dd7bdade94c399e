import pytest
from benchmark_data import LANGUAGES, write_benchmarks

from lingauge.config.benchmarks import BenchmarkSettings
from lingauge.fetching.fetcher import Fetcher
from lingauge.tasks.benchmarks.loader import open_benchmark


@pytest.fixture
def data_paths(tmp_path):
    return write_benchmarks(tmp_path / "benchmarks")


@pytest.fixture
def benchmark(tmp_path, data_paths):
    """Open a benchmark, by default on the generated rows."""

    def open_local_benchmark(name, online=False, **settings):
        fetcher = Fetcher(tmp_path / "cache", tmp_path / "lingauge.lock", online=online)
        return open_benchmark(name, BenchmarkSettings(**{"path": data_paths.get(name)} | settings), fetcher)

    return open_local_benchmark


@pytest.fixture
def build_task(benchmark):
    def build_local_task(name, language=None, limit=None, seed=0, **settings):
        return benchmark(name, **settings).build_task(language or LANGUAGES[name], limit, seed)

    return build_local_task
