"""Validation of LoRA adapters for vLLM, which silently ignores weights that it does not support."""

import json
import re
from pathlib import Path

import safetensors
import torch

from lingauge.errors import InputError
from lingauge.fetching.fetcher import Checkpoint, get_checkpoint_path

_VLLM_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)
_is_supported_weight = re.compile(r"(?<!lm_head)\.lora_[AB]\.weight$").search
_HINT = "Merge it into the model, or set `engine: transformers`."


def read_lora_rank(adapter: Checkpoint) -> int:
    """Return the `max_lora_rank` for `adapter`. Raise `InputError` if vLLM cannot apply all its weights."""
    directory = get_checkpoint_path(adapter)
    if unsupported := next(
        (name for name in _read_weight_names(directory) if not _is_supported_weight(name)), None
    ):
        raise InputError(f"{adapter.name} changes {unsupported}, which vLLM would not apply. {_HINT}")
    config = json.loads((directory / "adapter_config.json").read_bytes())
    rank = max([config.get("r", 0), *(config.get("rank_pattern") or {}).values()])
    if not 0 < rank <= _VLLM_RANKS[-1]:
        raise InputError(
            f"vLLM takes LoRA adapters up to rank {_VLLM_RANKS[-1]}; {adapter.name} has rank {rank}. {_HINT}"
        )
    return next(allowed for allowed in _VLLM_RANKS if allowed >= rank)


def _read_weight_names(directory: Path) -> list[str]:
    if (file := directory / "adapter_model.safetensors").exists():
        with safetensors.safe_open(file, "pt") as weights:
            return list(weights.keys())
    return list(torch.load(directory / "adapter_model.bin", map_location="meta", weights_only=True))
