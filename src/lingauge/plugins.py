"""References of the form `module:attribute`, through which specs name code without importing it."""

import importlib
import re
from importlib.util import find_spec
from typing import Any, Protocol


class _NamedSpec(Protocol):
    @property
    def name(self) -> str: ...


def import_object(reference: str) -> Any:
    """Import and return the object that `reference` names."""
    module_name, _, attribute = reference.partition(":")
    return getattr(importlib.import_module(module_name), attribute)


def check_references(spec_name: str, **references: str | None) -> None:
    """Raise `ValueError` unless each of `references` is None or names an existing module and an attribute."""
    for field_name, reference in references.items():
        if reference is None:
            continue
        if not (re.fullmatch(r"[\w.]+:\w+", reference) and find_spec(reference.partition(":")[0])):
            raise ValueError(
                f"{spec_name}: {field_name}={reference!r} must be 'module:attribute' with an existing module."
            )


def load_specs[Spec: _NamedSpec](spec_type: type[Spec], *references: str) -> dict[str, Spec]:
    """Import the `spec_type` instances that `references` name, and return them by name."""
    specs: dict[str, Spec] = {}
    for reference in references:
        spec = import_object(reference)
        if not isinstance(spec, spec_type):
            raise TypeError(f"{reference} is a {type(spec).__name__}, not a {spec_type.__name__}.")
        if specs.setdefault(spec.name, spec) is not spec:
            raise ValueError(f"{reference} repeats the name '{spec.name}'.")
    return specs
