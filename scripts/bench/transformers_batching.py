"""The transformers engine against fixed batches of the same size, when 2% of completions reach the limit.

Downloads nothing. On a GPU: transformers_batching.py --shape 1b --segments 512 --batch-size 128
"""

import argparse
import time

import torch
from countdown import SHAPES, build_countdown_model, build_skewed_cells, check_lengths

from lingauge.engines.base import ModelSpec, Sampling
from lingauge.engines.cached_batch import pad_left
from lingauge.engines.cells import generate_cells
from lingauge.engines.loading import disable_cudnn_attention
from lingauge.engines.transformers_engine import TransformersEngine


def run_fixed_batches(model, tokenizer, cells, arguments) -> list[int]:
    prompts = [tokenizer.encode(request.prompt) for cell in cells for request in cell]
    lengths = []
    for start in range(0, len(prompts), arguments.batch_size):
        ids, mask = pad_left(prompts[start : start + arguments.batch_size], model.device)
        outputs = model.generate(
            input_ids=ids,
            attention_mask=mask,
            max_new_tokens=arguments.limit,
            do_sample=False,
            pad_token_id=0,
        )
        lengths += [row.index(0) + 1 if 0 in row else len(row) for row in outputs[:, ids.shape[1] :].tolist()]
    return lengths


def run_lingauge(model, tokenizer, cells, arguments) -> list[int]:
    engine = TransformersEngine(model, tokenizer, ModelSpec("transformers", batch_size=arguments.batch_size))
    sampling = Sampling(max_tokens=arguments.limit)
    completions = dict(generate_cells(engine, cells, sampling, journal=None, advance=lambda count: None))
    return [completion.output_tokens for cell in cells for completion in completions[cell[0].cell]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", choices=SHAPES, default="4m")
    parser.add_argument("--segments", type=int, default=256)
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--limit", type=int, default=1024)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    disable_cudnn_attention()  # For both sides, so that only the batching differs.
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model, tokenizer = build_countdown_model(arguments.shape, device)
    cells = build_skewed_cells(1, arguments.segments, arguments.limit, arguments.seed)
    steps = []
    model.register_forward_hook(lambda *_: steps.append(None))
    print(f"{torch.cuda.get_device_name() if device == 'cuda' else 'CPU'}, {vars(arguments)}")

    measurements = []
    for run in (run_fixed_batches, run_lingauge):
        run(model, tokenizer, build_skewed_cells(1, 8, 64, 0), arguments)  # Warms up.
        steps.clear()
        wall, cpu = time.perf_counter(), time.process_time()
        lengths = run(model, tokenizer, cells, arguments)
        measurements.append((len(steps), time.perf_counter() - wall, time.process_time() - cpu))
        check_lengths(cells, lengths, arguments.limit)
        print(
            "{:18} {:6} steps {:8.1f} s wall {:8.1f} s CPU".format(
                run.__name__.removeprefix("run_"), *measurements[-1]
            ),
            flush=True,
        )
    ratios = (baseline / actual for baseline, actual in zip(*measurements, strict=True))
    print("{:18} {:6.1f} steps {:8.1f}   wall {:8.1f}   CPU".format("ratio", *ratios))


if __name__ == "__main__":
    main()
