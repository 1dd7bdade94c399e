"""Convert Burmese from Zawgyi, a legacy encoding that reuses the Myanmar block's code points, to Unicode."""

import ctypes
import re
from functools import cache
from typing import Any

from lingauge.errors import ExecutionError

BURMESE = "mya_Mymr"
MIN_ZAWGYI_PROBABILITY = 0.95
_MAX_EXPANSION = 8
"""An upper bound on the code units that one Zawgyi code unit becomes."""
# The detector takes 0.4 ms a segment, and nearly all Zawgyi text has one of these sequences.
_find_zawgyi_candidate = re.compile(
    "[\u1033\u1034\u105a\u1060-\u1097]"  # other languages' letters, which Zawgyi uses for stacked forms
    "|(?<![\u1000-\u1021\u103a-\u103f])[\u1031\u103b]"  # a vowel or medial typed before its consonant
    "|\u1039"  # the virama, which is Zawgyi's asat
).search


def convert_zawgyi(segment: str) -> str:
    """Return `segment` in standard Unicode if it is Zawgyi, and unchanged otherwise."""
    if _find_zawgyi_candidate(segment) and _get_probability(segment) >= MIN_ZAWGYI_PROBABILITY:
        return _convert_with_icu(segment)
    return segment


def _get_probability(segment: str) -> float:
    return float(_load_detector().get_zawgyi_probability(segment))


@cache
def _load_detector() -> Any:
    from myanmartools import ZawgyiDetector

    return ZawgyiDetector()


def _convert_with_icu(segment: str) -> str:
    encoded = segment.encode("utf-16-le")
    length = ctypes.c_int32(len(encoded) // 2)
    limit, capacity = ctypes.c_int32(length.value), _MAX_EXPANSION * length.value
    buffer = ctypes.create_string_buffer(encoded, 2 * capacity)
    arguments = (buffer, ctypes.byref(length), capacity, 0, ctypes.byref(limit))
    _call_icu("utrans_transUChars", _open_transliterator(), *arguments)
    return buffer.raw[: 2 * length.value].decode("utf-16-le")


@cache
def _open_transliterator() -> ctypes.c_void_p:
    name = "Zawgyi-my"
    return ctypes.c_void_p(_call_icu("utrans_openU", name.encode("utf-16-le"), len(name), 0, None, 0, None))


def _call_icu(function_name: str, *arguments: object) -> int | None:
    """Call ICU's C API in the library that icu4py bundles. icu4py itself does not wrap transliteration."""
    from icu4py import icu_version_info, messageformat

    function = getattr(ctypes.PyDLL(messageformat.__file__), f"{function_name}_{icu_version_info[0]}")
    function.restype = ctypes.c_void_p
    status = ctypes.c_int(0)
    result: int | None = function(*arguments, ctypes.byref(status))
    if status.value > 0:
        raise ExecutionError(f"ICU's {function_name} failed with error code {status.value} on Zawgyi text.")
    return result
