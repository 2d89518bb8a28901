"""Turns plain Python step functions into a cached Numba kernel.

A step is an ordinary function of records and scalars that may call other such functions. A kernel
gets a private copy of each step that it reaches, and is named by a fingerprint of them all. That
answers two faults of Numba's disk cache: it ignores edits to the functions that a kernel calls,
and kernels cached by different processes can give one symbol name to different code, so that a
process that loads both runs the wrong one (numba/numba#10486).

Kernels are compiled without Numba's allocator, so a step that allocates does not compile.
"""

import os
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from restpoint.core import copies, jitted, kernel_cache, references
from restpoint.core.copies import COPIED, Copier, GpuCopier
from restpoint.core.errors import InputError
from restpoint.core.fingerprint import Fingerprint, fingerprint

Step = Callable[..., Any]

GPU_STAND_INS: dict[Step, Step] = {}  # for steps that a GPU cannot take

_kernels: dict[str, Step] = {}
_gpu_kernels: dict[str, Any] = {}


def compile_kernel(source: str, steps: Mapping[str, Step], *arguments: Any) -> Step:
    """Compile the function `kernel` of `source`, which calls `steps`, for these argument types."""
    found = _identify(source, steps, arguments)
    if found.digest not in _kernels:
        # On its own thread, because Ctrl-C cannot break into LLVM and is lost in its callbacks.
        compiling = _compiler(os.getpid()).submit(_build, found, source, steps, arguments)
        while not compiling.done():
            wait([compiling], timeout=0.1)
        compiling.result()
    return _kernels[found.digest]


def _identify(source: str, steps: Mapping[str, Step], arguments: tuple[Any, ...]) -> Fingerprint:
    types = [repr((np.asarray(argument).dtype, np.ndim(argument))) for argument in arguments]
    return fingerprint((_toolchain(), source, types, dict(steps)), COPIED)


@cache
def _toolchain() -> str:
    """A digest of what decides the machine code, apart from the steps and the processor."""
    import numba

    versions = sys.version, np.__version__, numba.__version__, version("llvmlite")
    options = repr((numba.config.OPT, numba.config.BOUNDSCHECK))
    own = (sys.modules[__name__], copies, jitted, kernel_cache, references)
    sources = [Path(str(module.__file__)).read_text(encoding="utf-8") for module in own]
    return fingerprint((versions, options, sources), ()).digest


@cache
def _compiler(process: int) -> ThreadPoolExecutor:
    """The compiler's thread. Each process has its own, since a forked one inherits no threads."""
    return ThreadPoolExecutor(1)


def _build(
    found: Fingerprint, source: str, steps: Mapping[str, Step], arguments: tuple[Any, ...]
) -> None:
    import numba

    if found.digest in _kernels:
        return
    name = f"kernel_{found.digest[:24]}"
    module = sys.modules[name] = ModuleType(name)
    exec(compile(source, f"<{name}>", "exec"), vars(module))
    options = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
    kernel = numba.njit(**options)(module.kernel)
    entry = kernel._cache = kernel_cache.Entry(name, kernel.targetctx)
    is_saved = not found.unreadable and entry.read()
    if not is_saved:
        vars(module).update(Copier(name).copies(steps))
        # After Ctrl-C this thread goes on, while the user may already be editing the rule.
        if _identify(source, steps, arguments).digest != found.digest:
            raise InputError("learner", "changed while it was being compiled. Run it again.")
    signature = numba.void(*map(numba.typeof, arguments))
    kernel.compile(signature)
    kernel.disable_compile()
    if not (is_saved or found.unreadable):
        entry.write(kernel.overloads[signature.args])
    _kernels[found.digest] = kernel


def compile_for_gpu(source: str, steps: Mapping[str, Step]) -> Any:
    """The function `kernel` of `source` for CUDA. It compiles when launched, and is not saved."""
    from numba import config, cuda

    if (key := _identify(source, steps, ()).digest) not in _gpu_kernels:
        copier = GpuCopier("gpu")
        for step, other in GPU_STAND_INS.items():
            copier.replace(step, copier.copies({"step": other})["step"])
        if not config.ENABLE_CUDASIM:
            copier.replace(times, cuda.libdevice.dmul_rn)
        known = copier.copies(steps) | {"cuda": cuda, "__name__": "gpu"}
        exec(source, known)
        _gpu_kernels[key] = cuda.jit(known["kernel"])
    return _gpu_kernels[key]


def compile_for_each(step: Step, records: np.ndarray[Any, Any]) -> Step:
    """A kernel that applies `step` to every record of a one-dimensional array like `records`.

    The step is not read again for edits, so it must be one of the product's own.
    """
    return _for_each(step, records.dtype)


@lru_cache(maxsize=256)
def _for_each(step: Step, record: np.dtype[Any]) -> Step:
    source = "def kernel(records):\n    for k in range(len(records)):\n        step(records[k])\n"
    return compile_kernel(source, {"step": step}, np.zeros(1, record))


def inline(step: Step) -> Step:
    """Mark a step that is called every period, so that calls to it cost nothing."""
    vars(step)["forceinline"] = True
    return step


@inline
def times(first: float, second: float) -> float:
    """A product that is rounded on its own. A GPU would fuse it with the next sum, and differ."""
    return first * second
