import pytest
from benchmark_data import write_jsonl
from plans import CORPUS, plan_in_process, write_checkpoint, write_texts

from lingauge.jobs.stage import ModelPayload


@pytest.mark.parametrize(("configured_length", "tableqa_length"), [(None, 16384), (2048, 2048)])
def test_tableqa_has_a_longer_default_context_length(study, configured_length, tableqa_length):
    write_texts(study)
    write_checkpoint(study, "model")
    question = {"language": "de", "task": "open", "table": [["a"], ["b"]], "question": "Was?", "answer": "b"}
    write_jsonl(study.directory / "tables.jsonl", [question])
    study.configure(
        models={"m": {"path": "./model", "context_length": configured_length}},
        corpora=CORPUS,
        tableqa={"tables": {"path": "tables.jsonl"}},
    )
    jobs = [job for job in plan_in_process(study, online=True).jobs if isinstance(job.payload, ModelPayload)]
    lengths = {job.stage.name: job.payload.model.context_length for job in jobs}
    assert lengths == {"translate": configured_length, "tableqa": tableqa_length}
