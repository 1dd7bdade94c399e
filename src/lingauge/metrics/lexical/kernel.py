"""Compiles loops with numba, and caches their machine code for later processes.

numba's cache needs all of numba loaded, which takes longer than scoring a test set; it fails if no
directory is writable; and its index can confuse the code of different CPU models that write concurrently.
Here a kernel is one content-addressed file, written atomically, and loading it needs only llvmlite.
"""

import contextlib
import ctypes
import hashlib
import inspect
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any, get_args

import llvmlite
import llvmlite.binding as llvm
import numpy as np
from numpy.typing import NDArray

from lingauge.fetching.fetcher import get_user_cache
from lingauge.storage.atomic import write_atomically
from lingauge.storage.keys import hash_file, hash_value

Int32s = NDArray[np.int32]
Int64s = NDArray[np.int64]

_CHECKSUM_BYTES = 32
_engines: list[Any] = []  # Machine code lives only as long as the engine that loaded it.


def compile_kernel[**P](function: Callable[P, None]) -> Callable[P, None]:
    """Compile `function`, which takes ints and flat arrays, on first use.

    Arrays arrive as bare pointers: the function only indexes them, allocates nothing and cannot raise.
    """
    load_function = cache(lambda: _load_function(function))

    @wraps(function)
    def call_kernel(*arguments: P.args, **keywords: P.kwargs) -> None:
        load_function()(*arguments, **keywords)

    return call_kernel


def _get_element_types(function: Callable[..., None]) -> list[Any]:
    """Return the element type of each array parameter of `function`, and None for each int."""
    annotations = [parameter.annotation for parameter in inspect.signature(function).parameters.values()]
    return [None if annotation is int else _get_element_type(annotation) for annotation in annotations]


def _get_element_type(array_type: Any) -> Any:
    """Return the element type of `array_type`, which numpy releases nest to different depths."""
    return _get_element_type(get_args(array_type)[-1]) if get_args(array_type) else array_type


@cache
def _get_host_cpu() -> tuple[str, str]:
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:
        features = ""
    return llvm.get_host_cpu_name(), features


def _create_target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    name, features = _get_host_cpu()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(cpu=name, features=features, opt=3, jit=True)


def _compile_function(function: Callable[..., None]) -> bytes:
    import numba

    parameters = [
        numba.int64 if element is None else numba.types.CPointer(numba.from_dtype(np.dtype(element)))
        for element in _get_element_types(function)
    ]
    compiled = numba.cfunc(numba.void(*parameters), error_model="numpy", boundscheck=False)(function)
    module = llvm.parse_assembly(compiled.inspect_llvm())
    module.get_function(compiled.native_name).name = function.__name__
    return bytes(_create_target_machine().emit_object(module))


def _get_machine_code(function: Callable[..., None]) -> bytes:
    sources = [hash_file(Path(file)) for file in (inspect.getfile(function), __file__)]
    key = hash_value([sources, llvmlite.__version__, llvm.get_process_triple(), _get_host_cpu()])
    path = get_user_cache() / "kernels" / f"{function.__name__}-{key}"
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        if hashlib.sha256(stored[_CHECKSUM_BYTES:]).digest() == stored[:_CHECKSUM_BYTES]:
            return stored[_CHECKSUM_BYTES:]
    code = _compile_function(function)
    # If the cache is not writable, each process compiles the kernel again.
    with contextlib.suppress(OSError), write_atomically(path) as temporary_path:
        temporary_path.write_bytes(hashlib.sha256(code).digest() + code)
    return code


def _load_function(function: Callable[..., None]) -> Any:
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _create_target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(_get_machine_code(function)))
    engine.finalize_object()
    _engines.append(engine)
    parameters = [
        ctypes.c_int64 if element is None else np.ctypeslib.ndpointer(element, ndim=1, flags="C_CONTIGUOUS")
        for element in _get_element_types(function)
    ]
    return ctypes.CFUNCTYPE(None, *parameters)(engine.get_function_address(function.__name__))
