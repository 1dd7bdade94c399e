"""Select the files of a repository or directory that constitute the model."""

import os
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

_WEIGHT_PATTERNS = ("*.safetensors", "*.bin", "*.ckpt", "*.pt", "*.pth", "*.gguf")
_CONFIG_PATTERNS = ("*.json", "*.txt", "*.model", "*.spm", "*.tiktoken", "*.jinja", "*.py")
_TRAINING_RECORDS = ("trainer_state.json", "*_results.json", "training_args.bin", "optimizer*", "scheduler*")
_LOADER_FILES = (
    *("config.json", "generation_config.json", "adapter_config.json", "*processor_config.json"),
    *("*.index.json", "params.json", "*quant*config.json", "torchao_config.json", "weight_names.json"),
    *("modules.json", "sentence_*_config.json", "config_sentence_transformers.json"),
    *("decision_config.json", "joint_head_config.json"),
    *("*.jinja", "chat_template.json", "additional_chat_templates/*"),
    *(
        "*tokenizer*.json",
        "tokenization_*.py",
        "special_tokens_map.json",
        "added_tokens.json",
        "tekken*.json",
    ),
    *("*vocab*", "merges.txt", "dict.txt", "*.model", "*.spm", "*.tiktoken"),
    *("byte_maps.json", "emoji.json", "normalizer.json", "word_pronunciation.json", "word_shape.json"),
)
"""The files that transformers, PEFT and vLLM open by name, besides the weights."""
_USER_RECORDS = ("*notes*", "*metrics*", "*results*", "readme*", "license*", "requirements*", "*log.txt")


def match_patterns(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def is_weights(name: str) -> bool:
    return match_patterns(name, _WEIGHT_PATTERNS)


def select_files(names: Iterable[str], patterns: Sequence[str] | None) -> list[str]:
    """Return the `names` that match `patterns`.

    Without `patterns`, return those that transformers and vLLM load, with one copy of the weights.
    """
    if patterns is not None:
        return sorted(name for name in names if match_patterns(name, patterns))
    loaded = [
        name
        for name in names
        if ("/" not in name or name.startswith("additional_chat_templates/"))
        and not match_patterns(name, _TRAINING_RECORDS)
    ]
    weight_preferences = (("model*.safetensors", "adapter*.safetensors"), ("*.safetensors",), ("*.bin",))
    weights = next(filter(None, (select_files(loaded, globs) for globs in weight_preferences)), [])
    return sorted([*select_files(loaded, _CONFIG_PATTERNS), *weights])


def select_loaded_files(directory: Path, names: Sequence[str]) -> list[str]:
    """Return those of `names` in a local checkpoint `directory` that can change the model's output.

    Remote code (`auto_map`) may open any file, so there only unreferenced notes and metrics are excluded.
    """
    loaded = {name for name in names if is_weights(name) or match_patterns(name, _LOADER_FILES)}
    if loaded.issuperset(names):
        return list(names)
    references = b"".join((directory / name).read_bytes() for name in loaded if name.endswith("config.json"))
    if b'"auto_map"' in references:
        scripts = [name for name in names if name.endswith(".py")]
        references += b"".join((directory / name).read_bytes() for name in scripts)
        loaded.update(scripts, (name for name in names if not match_patterns(name.lower(), _USER_RECORDS)))
    return [name for name in names if name in loaded or _is_referenced(name, references)]


def _is_referenced(name: str, references: bytes) -> bool:
    return any(os.fsencode(name + quote) in references for quote in "\"'")
