"""Content hashes. Stored keys depend on these formulas, so they must never change."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

KEY_LENGTH = 32
_encode_canonical_json = json.JSONEncoder(sort_keys=True, separators=(",", ":"), allow_nan=False).encode


def hash_value(value: object) -> str:
    """Return the key of the JSON `value`, independent of the order of its mappings."""
    return hashlib.sha256(_encode_canonical_json(value).encode()).hexdigest()[:KEY_LENGTH]


def hash_texts(texts: Sequence[str]) -> str:
    """Return the key of `texts`. Hashing the lengths distinguishes ["ab", "c"] from ["a", "bc"]."""
    digest = hashlib.sha256(repr(list(map(len, texts))).encode())
    digest.update("".join(texts).encode("utf-16-le", "surrogatepass"))
    return digest.hexdigest()[:KEY_LENGTH]


def omit_defaults(**fields: tuple[object, object]) -> dict[str, object]:
    """Return the `fields`, given as name=(value, default), whose value differs from its default.

    Hash a new setting through this function, so that adding it changes no stored key.
    """
    return {name: value for name, (value, default) in fields.items() if value != default}


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def derive_seed(*parts: object) -> int:
    """Derive a seed from `parts`. It has 31 bits, which every library accepts."""
    return int(hash_value(parts)[:8], 16) >> 1
