"""The engines that use transformers, on a CUDA GPU. Needs no network and no weights."""

import pytest
import torch
from engines import contract, tiny

from lingauge.engines import continuous_batching
from lingauge.engines.base import Sampling, open_engine

pytestmark = [
    pytest.mark.external,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU"),
]


def open_gpu_engine(directory, architecture="llama", **settings):
    tiny.save_checkpoint(directory, tiny.build_language_model(architecture), tiny.build_tokenizer())
    engine = open_engine(
        tiny.build_spec("transformers", directory, gpus=torch.cuda.device_count(), **settings)
    )
    assert engine.model.device.type == "cuda"
    return engine


@pytest.mark.parametrize("check", contract.CHECKS, ids=lambda check: check.__name__)
def test_contract(check, tmp_path):
    check(open_gpu_engine(tmp_path, batch_size=4))


@pytest.mark.parametrize("architecture", ["llama", "qwen3", "gemma3", "mistral", "phi3", "lfm2"])
def test_output_matches_unbatched_generate(architecture, tmp_path, monkeypatch):
    monkeypatch.setattr(continuous_batching, "_LONG_OUTPUT_TOKENS", 4)
    engine = open_gpu_engine(tmp_path, architecture, batch_size=6)
    contract.check_matches_generate(engine, tiny.build_language_model(architecture).cuda())


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_half_precision_mostly_agrees(dtype, tmp_path):
    requests, sampling = tiny.build_requests(100), Sampling(max_tokens=3)
    full = tiny.generate_completions(open_gpu_engine(tmp_path / "full"), requests, sampling)
    half = tiny.generate_completions(open_gpu_engine(tmp_path / "half", dtype=dtype), requests, sampling)
    assert sum(a == b for a, b in zip(full, half, strict=True)) > 60


def test_a_cuda_out_of_memory_error_changes_no_output(tmp_path):
    engine, requests = open_gpu_engine(tmp_path, batch_size=64), tiny.build_requests(100)
    expected = tiny.generate_completions(engine, requests, contract.SAMPLED)
    oversized_batches = []

    def exhaust_memory(module, arguments):
        if len(arguments[0]) > 8:
            oversized_batches.append(len(arguments[0]))
            torch.empty(1 << 42, dtype=torch.uint8, device="cuda")

    engine.model.model.layers[-1].register_forward_pre_hook(exhaust_memory)
    assert tiny.generate_completions(engine, requests, contract.SAMPLED) == expected
    assert oversized_batches
