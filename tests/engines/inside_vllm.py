"""Runs engine checks under vLLM's interpreter, and writes each one's traceback, or null, to a JSON file."""

import json
import re
import sys
import tempfile
import traceback
from functools import partial
from pathlib import Path

import torch
from engines import contract, tiny

from lingauge.engines.base import Sampling, open_engine
from lingauge.tasks.benchmarks.backend import GenerationRequest
from lingauge.tasks.benchmarks.vllm_backend import VllmBackend


def check_queue_is_bounded_across_cells(engine):
    consumed_cells = []
    requests = (request for name in "abcdefghij" for request in tiny.build_requests(3, name))
    completions = engine.generate(
        (consumed_cells.append(request.cell) or request for request in requests), Sampling(max_tokens=5)
    )
    next(completions)
    assert consumed_cells == list("aaabbbcc")  # Twice the batch size.
    completions.close()
    assert not engine.llm.llm_engine.has_unfinished_requests()


def check_loop_detection(engine):
    [completion] = tiny.generate_completions(
        engine, tiny.build_requests(1), Sampling(max_tokens=100, stop_loops=True)
    )
    assert (completion.finish, completion.output_tokens) == ("loop", 40)


def check_benchmark_end_tokens(backend):
    model, prompts = tiny.build_language_model(), [request.prompt for request in tiny.build_requests(16)]
    requests = [
        GenerationRequest(
            tokens, max_tokens=40, stop_strings=[], options={"do_sample": False, "temperature": 0}
        )
        for tokens in backend.tokenize_texts([f"<user>{prompt}<end><bot>" for prompt in prompts])
    ]
    generations = backend.generate_texts(requests)
    texts = [re.sub("|".join(tiny.SPECIAL), "", generation.text) for generation in generations]
    assert texts == [tiny.generate_greedy(model, prompt, 40)[0] for prompt in prompts]
    assert "end_token" in {generation.finish for generation in generations}


def build_longrope_model():
    return tiny.build_language_model("phi3_longrope", original_max_position_embeddings=128)


def build_looping_model():
    model = tiny.build_language_model()
    with torch.no_grad():
        model.lm_head.weight.zero_()  # All tokens tie, so argmax always returns the first.
    return model


def prepare_case(case, directory):
    """Return the model spec and the checks of `case`. A process can load only one vLLM engine."""
    build_model = {"loop": build_looping_model, "longrope": build_longrope_model}.get(
        case, tiny.build_language_model
    )
    model = build_model()
    tiny.save_checkpoint(directory, model, tiny.build_tokenizer())
    if case == "longrope":
        return tiny.build_spec("vllm", directory), {
            "longrope": partial(contract.check_matches_generate, model=build_model())
        }
    if case == "thinking":
        checks = {"thinking": contract.check_stop_string_inside_reasoning}
        return tiny.build_spec("vllm", directory, **contract.THINKING), checks
    if case == "adapter":
        check = partial(contract.check_matches_generate, model=tiny.save_adapter(directory / "lora"))
        return tiny.build_spec("vllm", directory, adapter=tiny.build_checkpoint(directory / "lora")), {
            "adapter": check
        }
    checks = [*contract.CHECKS, contract.check_matches_generate, check_queue_is_bounded_across_cells]
    checks = {"loop": [check_loop_detection], "benchmark": [check_benchmark_end_tokens]}.get(case, checks)
    return tiny.build_spec("vllm", directory, batch_size=4), {check.__name__: check for check in checks}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        spec, checks = prepare_case(sys.argv[1], Path(temporary_directory))
        engine = VllmBackend(spec) if sys.argv[1] == "benchmark" else open_engine(spec)
        tracebacks = dict.fromkeys(checks)
        for name, check in checks.items():
            try:
                check(engine)
            except Exception:
                tracebacks[name] = traceback.format_exc()
    Path(sys.argv[2]).write_text(json.dumps(tracebacks))
