"""Model family detection, and the sampling settings that each family's authors recommend."""

import re
from pathlib import PurePosixPath
from typing import Any

from lingauge.engines.base import Sampling

FAMILIES = {
    "deepseek": Sampling(temperature=0.6, top_p=0.95),
    "gemma": Sampling(temperature=1.0, top_p=0.95, top_k=64),
    "qwen": Sampling(temperature=0.7, top_p=0.8, top_k=20),
    "llama": Sampling(temperature=0.6, top_p=0.9),
    "mistral": Sampling(temperature=0.15),
    "phi": Sampling(temperature=0.8, top_p=0.95),
}

# DeepSeek comes first: the names of its distillations also contain Qwen or Llama.
_NAME_PATTERNS = {
    "deepseek": r"deepseek|(?<![a-z0-9])r1[-_]distill",
    "gemma": r"gemma",
    "qwen": r"qwen|(?<![a-z])qwq",
    "llama": r"(?<![a-z])llama",
    "mistral": r"mistral|mixtral|ministral|magistral",
    "phi": r"(?<![a-z])phi(?![a-z])",
}
# Text in the tokenizer's settings. The R1 distillations keep Qwen's or Llama's config, and Llama 2 shares its
# vocabulary size with unrelated models.
_DEEPSEEK_START_TOKEN = "<\uff5cbegin\u2581of\u2581sentence\uff5c>"
_LLAMA_2_SYSTEM_TAG = "<<SYS>>"


def infer_family(name: str, config: dict[str, Any] | None) -> str | None:
    """Return the family of `name`, a Hub name or directory, falling back on `config`, its config.json."""
    config = config or {}
    for candidate in (name, str(config.get("_name_or_path", ""))):
        if family := _match_family(_extract_model_name(candidate)):
            return family
    # Many unrelated models (SmolLM, Yi, EuroLLM) use Llama's architecture, so Llama is identified by
    # its vocabulary size.
    model_type = str(config.get("model_type", ""))
    if model_type == "llama":
        return "llama" if config.get("vocab_size") == 128256 else None
    return _match_family("phi" if model_type == "phimoe" else model_type)


def infer_local_family(config: dict[str, Any], tokenizer_settings: str) -> str | None:
    """Return the family of a local checkpoint from its content alone, so that a rename cannot change it.

    `tokenizer_settings` is the text of its tokenizer_config.json and chat template.
    """
    if _DEEPSEEK_START_TOKEN in tokenizer_settings:
        return "deepseek"
    is_llama_2 = config.get("model_type") == "llama" and _LLAMA_2_SYSTEM_TAG in tokenizer_settings
    return infer_family("", config) or ("llama" if is_llama_2 else None)


def get_family_sampling(family: str | None) -> Sampling:
    """Return the default sampling of `family`; greedy decoding for None."""
    return FAMILIES[family] if family else Sampling()


def _extract_model_name(name: str) -> str:
    """Return the model's component of the path `name`. Parent directories and the owner are arbitrary."""
    parts = PurePosixPath(name).parts
    if len(parts) >= 3 and parts[-2] == "snapshots":  # the Hub's cache: models--owner--name/snapshots/commit
        return parts[-3].rpartition("--")[2]
    if len(parts) >= 2 and re.fullmatch(r"checkpoint-\d+", parts[-1]):
        return parts[-2]
    return parts[-1] if parts else ""


def _match_family(name: str) -> str | None:
    return next(
        (family for family, pattern in _NAME_PATTERNS.items() if re.search(pattern, name.lower())), None
    )
