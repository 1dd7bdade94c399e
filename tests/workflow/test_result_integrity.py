"""A result file counts as up to date only while it has the content that its job wrote."""

import os
import shutil

import pytest
from plans import CORPUS, plan_in_process, write_texts
from studies import Study


def list_pending_exports(study):
    return {job.subject for job in plan_in_process(study).exports if job.is_pending}


@pytest.mark.slow
def test_truncated_emptied_and_edited_results_are_rewritten(study, tmp_path, monkeypatch):
    write_texts(study)
    models = {"m": {"engine": "files", "path": "texts/{target}.txt"}}
    study.configure(models=models, corpora=CORPUS, languages=["de"]).run()
    assert list_pending_exports(study) == set()
    assert list_pending_exports(Study(shutil.copytree(study.directory, tmp_path / "copy"))) == set()

    results = study.directory / "results"
    translation = results / "translations/m/mine/eng_Latn-deu_Latn.txt"
    hashed_files = []
    with monkeypatch.context() as patch:
        patch.setattr("lingauge.fetching.checksums.hash_file", lambda file: hashed_files.append(file) or "")
        plan_in_process(study)
    assert translation.relative_to(study.directory) not in hashed_files

    report, table = results / "report.html", results / "tables/translation_scores.csv"
    expected = {file: file.read_bytes() for file in (translation, table)}
    report.write_bytes(b"")
    assert list_pending_exports(study) == {"report"}
    table.write_bytes(expected[table][:-40])
    assert list_pending_exports(study) == {"report", "analysis", "scores"}
    stat = translation.stat()
    translation.write_bytes(expected[translation].replace(b"Brot", b"Reis"))
    os.utime(translation, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert "translations of m" in list_pending_exports(study)

    shards = study.stat_shards()
    study.run()
    assert {file: file.read_bytes() for file in expected} == expected
    assert b"</html>" in report.read_bytes()
    assert (study.stat_shards(), list_pending_exports(study)) == (shards, set())
