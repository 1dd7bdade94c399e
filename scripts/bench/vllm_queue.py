"""The vllm engine against one `generate` call per language, when 2% of completions reach the limit.

Downloads nothing. Runs under $LINGAUGE_TEST_VLLM_PYTHON where this interpreter has no vLLM.
"""

import argparse
import os
import sys
import tempfile
import time
from importlib.util import find_spec

from countdown import SHAPES, build_countdown_model, build_skewed_cells, check_lengths

from lingauge.engines.base import ModelSpec, Sampling, open_engine
from lingauge.engines.cells import generate_cells
from lingauge.fetching.fetcher import Checkpoint
from lingauge.interpreters import build_worker_environment


def run_per_language(engine, cells, limit) -> list[int]:
    import vllm

    end_tokens = list(engine.chat.end_tokens)
    params = vllm.SamplingParams(temperature=0, max_tokens=limit, stop_token_ids=end_tokens, detokenize=False)
    lengths = []
    for cell in cells:
        prompts = [{"prompt_token_ids": engine.chat.encode(request.prompt)} for request in cell]
        outputs = engine.llm.generate(prompts, params, use_tqdm=False)
        lengths += [len(output.outputs[0].token_ids) for output in outputs]
    return lengths


def run_lingauge(engine, cells, limit) -> list[int]:
    sampling = Sampling(max_tokens=limit)
    completions = dict(generate_cells(engine, cells, sampling, journal=None, advance=lambda count: None))
    return [completion.output_tokens for cell in cells for completion in completions[cell[0].cell]]


def compare_schedulers(engine, cells, limit) -> None:
    core, steps = engine.llm.llm_engine, []
    step = core.step
    core.step = lambda: steps.append(None) or step()

    measurements = []
    for run in (run_per_language, run_lingauge):
        run(engine, build_skewed_cells(1, 8, 64, 0), 64)  # Warms up.
        engine.llm.reset_prefix_cache()
        steps.clear()
        wall, cpu = time.perf_counter(), time.process_time()
        lengths = run(engine, cells, limit)
        measurements.append((len(steps), time.perf_counter() - wall, time.process_time() - cpu))
        check_lengths(cells, lengths, limit)
        print(
            "{:18} {:6} steps {:8.1f} s wall {:8.1f} s CPU".format(run.__name__, *measurements[-1]),
            flush=True,
        )
    ratios = (baseline / actual for baseline, actual in zip(*measurements, strict=True))
    print("{:18} {:6.1f} steps {:8.1f}   wall {:8.1f}   CPU".format("ratio", *ratios))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", choices=SHAPES, default="4m")
    parser.add_argument("--languages", type=int, default=6)
    parser.add_argument("--segments", type=int, default=150)
    parser.add_argument("--limit", type=int, default=1024)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if not find_spec("vllm"):
        if not (python := os.environ.pop("LINGAUGE_TEST_VLLM_PYTHON", None)):
            sys.exit("Set LINGAUGE_TEST_VLLM_PYTHON to an interpreter that has vLLM.")
        os.execve(python, [python, *sys.argv], build_worker_environment())
    os.environ["VLLM_ENABLE_V1_MULTIPROCESSING"] = "0"  # So that steps and CPU time are this process's.

    cells = build_skewed_cells(arguments.languages, arguments.segments, arguments.limit, arguments.seed)
    with tempfile.TemporaryDirectory() as directory:
        for component in build_countdown_model(arguments.shape):
            component.save_pretrained(directory)
        engine = open_engine(ModelSpec("vllm", Checkpoint(directory, local=True, fingerprint="countdown")))
        print(vars(arguments))
        compare_schedulers(engine, cells, arguments.limit)


if __name__ == "__main__":
    main()
