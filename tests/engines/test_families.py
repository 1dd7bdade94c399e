import subprocess
import sys

import pytest

from lingauge.engines.base import Sampling
from lingauge.engines.families import get_family_sampling, infer_family


@pytest.mark.parametrize(
    ("name", "config", "family"),
    [
        ("Qwen/Qwen3-30B-A3B", None, "qwen"),
        ("Qwen/Qwen2.5-72B-Instruct", None, "qwen"),
        ("google/gemma-3-27b-it", None, "gemma"),
        ("meta-llama/Llama-3.3-70B-Instruct", None, "llama"),
        ("deepseek-ai/DeepSeek-R1-Distill-Qwen-32B", {"model_type": "qwen2"}, "deepseek"),
        ("deepseek-ai/DeepSeek-R1-Distill-Llama-70B", {"model_type": "llama"}, "deepseek"),
        ("microsoft/phi-4", {"model_type": "phi3"}, "phi"),
        ("mistralai/Ministral-8B-Instruct-2410", None, "mistral"),
        ("HuggingFaceTB/SmolLM2-135M-Instruct", {"model_type": "llama", "vocab_size": 49152}, None),
        ("/home/phil/llama-runs/dolphin", None, None),
        ("/runs/tuned", {"model_type": "gemma3_text"}, "gemma"),
        ("/runs/tuned", {"model_type": "llama", "vocab_size": 128256}, "llama"),
        ("/runs/r1-distill-sft/checkpoint-500", {"model_type": "qwen2"}, "deepseek"),
        (
            "/hub/models--deepseek-ai--DeepSeek-R1-Distill-Qwen-7B/snapshots/ab",
            {"model_type": "qwen2"},
            "deepseek",
        ),
    ],
)
def test_infer_family(name, config, family):
    assert infer_family(name, config) == family


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("gemma", (1.0, 0.95, 64)),
        ("qwen", (0.7, 0.8, 20)),
        ("deepseek", (0.6, 0.95, 0)),
        ("llama", (0.6, 0.9, 0)),
        ("mistral", (0.15, 1, 0)),
        ("phi", (0.8, 0.95, 0)),
        (None, (0, 1, 0)),
    ],
)
def test_family_sampling(family, settings):
    assert get_family_sampling(family) == Sampling(*settings, max_tokens=1024)


def test_the_planners_modules_load_no_heavy_library():
    modules = "families, cleaning, registry, cells, target_tokens, checks"
    script = f"import sys; from lingauge.engines import {modules}; print(*sys.modules)"
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert not {"torch", "transformers", "numpy", "openai", "vllm"} & set(process.stdout.split())
