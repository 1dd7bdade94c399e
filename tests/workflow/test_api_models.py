"""The openai engine in a study: its API key, outages, and the reuse of completed requests."""

import os
import signal

import pyarrow.parquet as pq
import pytest
from api_server import build_completion, build_error_response
from studies import DEMO_CORPUS

API_KEY = "dummy-key-for-tests"
SEGMENT_COUNT = 6


@pytest.fixture
def api_study(study, api):
    study.environment["MY_KEY"] = API_KEY
    model = api.build_model_config(api_key_env="MY_KEY", batch_size=1)
    return study.configure(models={"hosted": model}, corpora=DEMO_CORPUS, languages=["de", "fr"])


def find_files_with_key(directory):
    def read_content(file):
        columns = pq.ParquetFile(file).read().to_pydict() if file.suffix == ".parquet" else ""
        return file.read_bytes() + str(columns).encode()

    files = [file for file in directory.rglob("*") if file.is_file()]
    assert any(file.suffix == ".log" for file in files)
    return [file for file in files if API_KEY.encode() in read_content(file)]


def test_outage_leaves_its_cell_missing_and_no_file_contains_the_key(api_study, api):
    assert api_study.plan()["stages"]["translate"]["gpus"] == 0
    german_responses = [
        build_completion(""),
        build_completion(None, "content_filter"),
        build_error_response(400, "", "context_length_exceeded"),
    ]
    german_responses += [
        german_responses[-1],
        build_completion(f"Your key is {API_KEY}"),
        build_completion("Hal", "length"),
        build_completion("Hallo"),
    ]
    responses = iter([*german_responses, build_completion("Salut"), build_completion("Salut")])
    api.answer = lambda prompt, body: next(responses, build_error_response(503, f"No capacity for {API_KEY}"))
    result = api_study.run(code=1)
    assert {headers["Authorization"] for headers, _ in api.seen} == {f"Bearer {API_KEY}"}
    assert "No capacity for [key]" in result.stderr
    assert API_KEY not in result.stdout + result.stderr
    assert (api_study.directory / "results/report.html").exists()
    assert find_files_with_key(api_study.directory) == []

    rows = {(row["language"], row["metric"]): row for row in api_study.read_table("translation_scores")}
    french_row = rows["fra_Latn", "bleu"]
    assert (french_row["score"], french_row["partial"], "503" in french_row["reason"]) == (None, True, True)
    assert rows["deu_Latn", "bleu"]["n"] == SEGMENT_COUNT
    expected_counts = {"empty": 3, "filtered": 1, "too_long": 1, "truncated": 1}
    assert {
        name: SEGMENT_COUNT * rows["deu_Latn", name]["score"] for name in expected_counts
    } == pytest.approx(expected_counts)

    api.pop_requests()
    api.answer = lambda prompt, body: build_completion("Salut")
    api_study.run("translations")
    assert len(api.pop_requests()) == SEGMENT_COUNT - 2


def test_completed_requests_are_not_repeated_after_sigkill(api_study, api):
    response_count = SEGMENT_COUNT + 3
    api.stall_after(response_count)
    with api_study.start("run", "translations") as run:
        try:
            api.wait_until_stalled()
        finally:
            os.killpg(run.pid, signal.SIGKILL)
    before = api.pop_requests()
    api.release()
    api_study.run("translations")
    after = api.pop_requests()
    assert (len(before), len(after), len({*before, *after})) == (
        response_count,
        2 * SEGMENT_COUNT - response_count,
        2 * SEGMENT_COUNT,
    )
    translation_files = (api_study.directory / "results/translations/hosted/demo").glob("*.txt")
    assert sorted(line for file in translation_files for line in file.read_text().splitlines()) == sorted(
        prompt.upper().replace("\n", " ") for _, prompt in before + after
    )
    assert not list((api_study.directory / "store").glob("v*/journals/*"))


def test_missing_key_stops_the_run_before_any_job(api_study, api):
    api_study.environment["MY_KEY"] = " "
    assert "MY_KEY" in api_study.run(code=2).stderr
    assert (api.seen, api_study.stat_shards("generation")) == ([], {})
