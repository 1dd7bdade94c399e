"""Loading of a model's tokenizer, verified against its tokenizer.json.

transformers rebuilds a tokenizer from the class that the model declares. Some models declare the wrong class
(DeepSeek's Llama distillations), which silently drops spaces and entire scripts. transformers' workaround
depends on the Hub name, which a pinned directory does not have.
"""

import atexit
import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import transformers
from tokenizers import Tokenizer

from lingauge.engines.base import ModelSpec
from lingauge.engines.spec import Capability

_PROBE_TEXT = "The cat sleeps, кошка спит, 猫在睡觉"


def load_tokenizer(spec: ModelSpec, directory: Path) -> Any:
    """Return the tokenizer in `directory`. Other libraries can load the same one from its `name_or_path`."""
    tokenizer = _load_auto_tokenizer(spec, directory)
    # Translation models need their declared class, which defines the language codes.
    if spec.has_capability(Capability.ENCODER_DECODER) or not (directory / "tokenizer.json").is_file():
        return tokenizer
    ids = tokenizer.encode(_PROBE_TEXT, add_special_tokens=False)
    if tokenizer.decode(ids, clean_up_tokenization_spaces=False).strip() == _PROBE_TEXT:
        return tokenizer
    serialized_tokenizer = Tokenizer.from_file(str(directory / "tokenizer.json"))
    is_lossless = (
        serialized_tokenizer.decode(
            serialized_tokenizer.encode(_PROBE_TEXT, add_special_tokens=False).ids
        ).strip()
        == _PROBE_TEXT
    )
    return _load_auto_tokenizer(spec, _copy_with_generic_class(directory)) if is_lossless else tokenizer


def get_declared_start_token(tokenizer: Any, directory: Path) -> int | None:
    """Return the start token's id if tokenizer_config.json in `directory` sets `add_bos_token`.

    transformers 5 ignores that flag where tokenizer.json exists, and DeepSeek's R1 distillations have no
    other source for the token.
    """
    path = directory / "tokenizer_config.json"
    is_declared = path.is_file() and json.loads(path.read_bytes()).get("add_bos_token")
    return tokenizer.bos_token_id if is_declared else None


def _load_auto_tokenizer(spec: ModelSpec, directory: Path) -> Any:
    # If mistral_common is installed (vLLM requires it), the default is its tokenizer, which has no template.
    return transformers.AutoTokenizer.from_pretrained(
        directory, trust_remote_code=spec.trust_remote_code, mistral_format=False
    )


def _copy_with_generic_class(directory: Path) -> Path:
    copy_directory = Path(tempfile.mkdtemp(prefix="lingauge-tokenizer-"))
    atexit.register(shutil.rmtree, copy_directory, ignore_errors=True)
    name = "tokenizer_config.json"
    for file in directory.absolute().iterdir():
        if file.name != name:
            (copy_directory / file.name).symlink_to(file)
    settings = json.loads((directory / name).read_bytes()) if (directory / name).is_file() else {}
    (copy_directory / name).write_text(
        json.dumps(settings | {"tokenizer_class": "TokenizersBackend"}), encoding="ascii"
    )
    return copy_directory
