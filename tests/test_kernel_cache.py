"""A kernel is loaded from disk only if its file is whole. No state of the folder is an error."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from restpoint.core import compiler
from restpoint.core.records import new_records

SOURCE = "def kernel(records):\n    step(records[0])\n"

DAMAGES = {
    "empty": lambda content, other: b"",
    "cut in the checksum": lambda content, other: content[:10],
    "cut in the code": lambda content, other: content[: len(content) // 2],
    "last byte missing": lambda content, other: content[:-1],
    "bit flipped in the checksum": lambda content, other: flipped(content, 3),
    "bit flipped in the code": lambda content, other: flipped(content, len(content) // 3),
    "zeros": lambda content, other: bytes(len(content)),
    "file of another kernel": lambda content, other: other,
}


def flipped(content, position):
    return content[:position] + bytes([content[position] ^ 1]) + content[position + 1 :]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("RESTPOINT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(compiler, "_kernels", {})
    return tmp_path / "cache"


def obtain(number):
    """Gets a kernel as a new process would. Says what it writes, and whether it was compiled."""

    def step(me):
        me.out = number

    compiler._kernels.clear()
    records = new_records(1, [("out", np.float64)], {})
    kernel = compiler.compile_kernel(SOURCE, {"step": step}, records)
    kernel(records)
    return records["out"][0], "compiled" if kernel.stats.cache_misses else "loaded"


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_file_is_compiled_again_and_replaced(damage, folder):
    obtain(1.0)
    [own] = folder.iterdir()
    obtain(2.0)
    [other] = {*folder.iterdir()} - {own}
    own.write_bytes(DAMAGES[damage](own.read_bytes(), other.read_bytes()))
    assert [obtain(1.0), obtain(1.0)] == [(1, "compiled"), (1, "loaded")]


def test_a_folder_in_the_place_of_a_file_is_left_alone(folder):
    obtain(1.0)
    [own] = folder.iterdir()
    own.unlink()
    own.mkdir()
    assert obtain(1.0) == (1, "compiled") and [*folder.iterdir()] == [own]


def test_a_file_in_the_place_of_the_folder_is_left_alone(folder):
    folder.write_bytes(b"notes")
    assert obtain(1.0) == (1, "compiled") and folder.read_bytes() == b"notes"


@pytest.mark.parametrize("cause", [errno.ENOSPC, errno.EROFS, errno.EACCES])
def test_a_full_or_read_only_folder_is_still_read(cause, folder, monkeypatch):
    def fail(path, content):
        if cause == errno.ENOSPC:
            path.touch()
        raise OSError(cause, os.strerror(cause))

    obtain(1.0)
    before = [*folder.iterdir()]
    monkeypatch.setattr(Path, "write_bytes", fail)
    assert [obtain(1.0), obtain(2.0)] == [(1, "loaded"), (2, "compiled")]
    assert [*folder.iterdir()] == before


ALLOCATING = f"""
import numba, numpy as np
from restpoint.core.compiler import compile_kernel
from restpoint.core.records import new_records

@numba.njit("float64(int64)")
def total(count):
    return np.ones(count).sum()

def step(me):
    me.out = total(3)

records = new_records(1, [("out", np.float64)], {{}})
kernel = compile_kernel({SOURCE!r}, {{"step": step}}, records)
kernel(records)
print(records["out"][0], len(kernel.stats.cache_hits))
"""


@pytest.mark.slow
def test_processes_that_start_together_leave_one_whole_file(folder):
    command = [sys.executable, "-c", ALLOCATING]
    started = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    assert [process.communicate()[0].split()[0] for process in started] == ["3.0"] * 3
    assert len([*folder.iterdir()]) == 1
    assert subprocess.check_output(command, text=True) == "3.0 1\n"
