"""Turns plain Python step functions into a cached Numba kernel.

A step is an ordinary function of records and scalars that may call other such functions. A kernel
gets a private copy of each step that it reaches, and is named by a hash of all their code. That
answers two faults of Numba's disk cache: it ignores edits to the functions that a kernel calls,
and kernels cached by different processes can give one symbol name to different code, so that a
process that loads both runs the wrong one (numba/numba#10486).

Kernels are compiled without Numba's allocator, so a step that allocates does not compile.
"""

import hashlib
import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache, lru_cache
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from platformdirs import user_cache_path

Step = Callable[..., Any]

GPU_STAND_INS: dict[Step, Step] = {}  # for steps that a GPU cannot take

_kernels: dict[str, Step] = {}
_gpu_kernels: dict[tuple[str, bytes], Any] = {}


def compile_kernel(source: str, steps: Mapping[str, Step], *arguments: Any) -> Step:
    """Compile the function `kernel` of `source`, which calls `steps`, for these argument types."""
    import numba

    digest = hashlib.sha256(repr((source, numba.__version__, _own_source())).encode())
    for argument in arguments:
        digest.update(repr((np.asarray(argument).dtype, np.ndim(argument))).encode())
    for name, step in steps.items():
        digest.update(name.encode())
        for part in fingerprint(step):
            digest.update(part)
    name = f"kernel_{digest.hexdigest()[:24]}"
    if name not in _kernels:
        # On its own thread, because Ctrl-C cannot break into LLVM and is lost in its callbacks.
        compiling = _compiler(os.getpid()).submit(_build, name, source, steps, arguments)
        while not compiling.done():
            wait([compiling], timeout=0.1)
        compiling.result()
    return _kernels[name]


@cache
def _compiler(process: int) -> ThreadPoolExecutor:
    """One per process, since a forked process inherits no threads."""
    return ThreadPoolExecutor(1)


def _build(name: str, source: str, steps: Mapping[str, Step], arguments: tuple[Any, ...]) -> None:
    import numba

    if name in _kernels:
        return
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(_keep(name, source))
    copies: dict[Step, Step] = {}
    vars(module).update({key: _copy(step, name, copies) for key, step in steps.items()})
    exec(compile(source, module.__file__, "exec"), vars(module))
    signature = numba.void(*map(numba.typeof, arguments))
    options = {"nogil": True, "cache": True, "error_model": "numpy", "_nrt": False}
    _kernels[name] = numba.njit(signature, no_cfunc_wrapper=True, **options)(module.kernel)


def compile_for_gpu(source: str, steps: Mapping[str, Step]) -> Any:
    """The same for CUDA. It compiles when first launched, and is not kept on disk."""
    from numba import config, cuda

    key = (source, b"".join(part for step in steps.values() for part in fingerprint(step)))
    if key not in _gpu_kernels:
        wrap = cuda.jit(device=True)
        copies = {step: _copy(other, "gpu", {}, wrap) for step, other in GPU_STAND_INS.items()}
        if not config.ENABLE_CUDASIM:
            copies[times] = cuda.libdevice.dmul_rn
        known = {name: _copy(it, "gpu", copies, wrap) for name, it in steps.items()}
        known |= {"cuda": cuda, "__name__": "gpu"}
        exec(source, known)
        _gpu_kernels[key] = cuda.jit(known["kernel"])
    return _gpu_kernels[key]


def compile_for_each(step: Step, records: np.ndarray[Any, Any]) -> Step:
    """A kernel that applies `step` to every record of a one-dimensional array like `records`."""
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


def checked(step: Step) -> Step:
    """Mark a step that a user wrote, so that an index out of range raises an error."""
    vars(step)["boundscheck"] = True
    return inline(step)


@cache
def _own_source() -> bytes:
    return Path(__file__).read_bytes()


def _globals(step: FunctionType) -> dict[str, Any]:
    known = step.__globals__
    return {name: known[name] for name in step.__code__.co_names if name in known}


def fingerprint(value: Any, marked: bool = True) -> Iterator[bytes]:
    """Everything about a value that can change the machine code made from it.

    Without `marked`, the marks of `inline` and `checked` on the value itself are left out.
    """
    if isinstance(value, FunctionType):
        yield repr((marked and vars(value), value.__defaults__)).encode()
        yield from fingerprint(value.__code__)
        closed = [cell.cell_contents for cell in value.__closure__ or ()]
        for used in (*_globals(value).values(), *closed):
            yield from fingerprint(used)
    elif isinstance(value, CodeType):
        yield value.co_code + repr(value.co_names).encode()
        for constant in value.co_consts:
            yield from fingerprint(constant)
    elif isinstance(value, ModuleType):
        yield value.__name__.encode()
    elif isinstance(value, np.ndarray):
        yield value.tobytes()
    else:
        yield repr(value).encode()


def _copy(step: Any, kernel: str, copies: dict[Step, Step], wrap: Step | None = None) -> Any:
    """A copy of a step that Numba can call, under a name that no other kernel uses."""
    from numba.extending import register_jitable

    if not isinstance(step, FunctionType):
        return step
    if step not in copies:
        known = {name: _copy(value, kernel, copies, wrap) for name, value in _globals(step).items()}
        closed = [
            _copy(cell.cell_contents, kernel, copies, wrap) for cell in step.__closure__ or ()
        ]
        known["__name__"] = kernel
        cells = tuple(map(CellType, closed))
        copy = FunctionType(step.__code__, known, step.__name__, step.__defaults__, cells)
        copy.__qualname__ = f"{step.__name__}_{len(copies)}"
        # Stated either way: left unset, it is inherited, and compile time triples.
        marks = {name: vars(step).get(name, False) for name in ("forceinline", "boundscheck")}
        copies[step] = (wrap or register_jitable(no_cfunc_wrapper=True, **marks))(copy)
    return copies[step]


def _keep(name: str, source: str) -> Path:
    """The file that holds a kernel's source. Numba keeps the machine code beside it."""
    folder = Path(os.environ.get("RESTPOINT_CACHE") or user_cache_path("restpoint"))
    try:
        return _write_once(folder / f"{name}.py", source)
    except OSError:
        return _write_once(Path(_temporary_folder().name) / f"{name}.py", source)


def _write_once(path: Path, source: str) -> Path:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source, encoding="utf-8")
    return path


@cache
def _temporary_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="restpoint-")
