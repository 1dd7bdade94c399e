"""The shared-text warning for a FLORES corpus under a custom name."""

import polars as pl
import pytest
from api_server import build_completion, serve_api
from plans import TEXTS
from studies import Study
from tableqa_data import write_rows


@pytest.mark.slow
def test_renamed_flores_corpus_gets_the_warning(tmp_path):
    study = Study(tmp_path)
    for code in ("eng_Latn", "deu_Latn"):
        study.write(f"wiki/devtest/{code}.devtest", "\n".join(TEXTS[code]) + "\n")
    # An API model cannot run Belebele itself, so a question set takes its name.
    row = {"language": "de", "task": "open", "table": [["Ulm"]], "question": "Wo?", "answer": "Ulm"}
    questions = write_rows(tmp_path / "questions.jsonl", [row])
    with serve_api() as api:
        api.answer = lambda prompt, body: build_completion("A")
        result = study.configure(
            models={"m": api.build_model_config()},
            corpora={"wiki": {"format": "flores200", "path": "wiki"}},
            tableqa={"belebele": {"path": questions}},
            metrics=["chrf++"],
            languages=["de"],
        ).run()
    warnings = pl.read_parquet(tmp_path / "results/tables/warnings.parquet").filter(code="shared_text")
    assert warnings.select("corpus", "benchmark").rows() == [("wiki", "belebele")]
    assert warnings["message"].item() in result.stderr
