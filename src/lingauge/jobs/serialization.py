"""Dataclasses to and from JSON. Workers' environments have no Pydantic, so this uses the standard library."""

import json
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints


def encode_json(value: object) -> str:
    """Return `value` as JSON, with each dataclass as an object of its fields."""
    return json.dumps(value, default=_get_fields, separators=(",", ":"))


def decode_json[T](value_type: type[T], value: object) -> T:
    """Rebuild a `value_type` from `value`, the parsed result of `encode_json`."""
    annotation: Any = value_type
    decoded: T = _build_decoder(annotation)(value)
    return decoded


def _get_fields(instance: Any) -> dict[str, Any]:
    return {name: getattr(instance, name) for name in instance.__dataclass_fields__}


@cache
def _build_decoder(annotation: Any) -> Callable[[Any], Any]:
    if isinstance(annotation, type) and is_dataclass(annotation):
        decoders = {name: _build_decoder(hint) for name, hint in get_type_hints(annotation).items()}
        return lambda fields: annotation(**{name: decoders[name](item) for name, item in fields.items()})
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is UnionType and len(arguments) == 2 and arguments[1] is NoneType:
        decode = _build_decoder(arguments[0])
        return lambda value: None if value is None else decode(value)
    if origin is tuple:
        return tuple
    if origin is list:
        decode = _build_decoder(arguments[0])
        return lambda items: list(map(decode, items))
    if origin is dict:
        decode = _build_decoder(arguments[1])
        return lambda mapping: {key: decode(item) for key, item in mapping.items()}
    return lambda value: value
