"""The finished chunks of a long job, each written whole, so that the same command can resume.

A job's folder is named for the job, the release and the study. Its chunks are sealed, and only
sealed chunks are used or removed.
"""

import hashlib
import io
import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import numpy as np

from restpoint.core.errors import InputError
from restpoint.core.files import DRAFTS, writing
from restpoint.core.seals import NOT_OWN, is_sealed, is_taken, split_at_seal, write_sealed
from restpoint.engine.orders import Arrays

UNFINISHED = "unfinished"

_CHUNK = re.compile(r"([0-9]+)-([0-9]+)\.npz")
_JOB = re.compile(r".+-study-([0-9a-f]{16})")

_log = logging.getLogger("restpoint")


def unfinished_jobs(folder: Path) -> list[Path]:
    """The folders of the jobs, of any release, that have chunks in this results folder."""
    return [job for job in sorted(folder.glob(f"{UNFINISHED}/*/")) if _chunks(job)]


def check_resumable(folder: Path, study: str) -> None:
    """Refuses a results folder in which this study's chunks cannot be kept."""
    fix = "Choose another folder, or move it away."
    if is_taken(root := folder / UNFINISHED) and not root.is_dir():
        raise InputError(str(root), f"{NOT_OWN} {fix}")
    for job in unfinished_jobs(folder):
        if (named := _JOB.fullmatch(job.name)) and named[1] != _digest(study):
            raise InputError(str(job), f"holds unfinished work of another study. {fix}")


def _digest(study: str) -> str:
    """The study's very text counts, since the order of a sweep's keys numbers its cells."""
    return hashlib.sha256(study.encode()).hexdigest()[:16]


def _chunks(job: Path) -> list[tuple[int, int, Path]]:
    named = ((_CHUNK.fullmatch(path.name), path) for path in job.glob("*.npz"))
    return sorted((int(ends[1]), int(ends[2]), path) for ends, path in named if ends)


class Checkpoints:
    """A job's chunks in a folder that is held for `study`. Another release's are not used."""

    def __init__(self, folder: Path, study: str, job: str) -> None:
        self._folder = folder / UNFINISHED / f"{job}-{version('restpoint')}-study-{_digest(study)}"
        for other in unfinished_jobs(folder):
            if other != self._folder and re.match(rf"{re.escape(job)}-[0-9]", other.name):
                _log.warning("Note: %s is from another release, so it is not resumed.", other)

    def saved(self) -> Iterator[tuple[range, Arrays]]:
        """A chunk that is damaged or changed is left out, and so is done again."""
        end = 0
        for first, last, path in _chunks(self._folder):
            with writing(path):
                if path.lstat().st_size == 0:  # as a crash of the machine leaves it
                    path.unlink()
                if first < end or not is_sealed(path):
                    continue
                with np.load(io.BytesIO(split_at_seal(path.read_bytes())[0])) as file:
                    arrays = dict(file)
            end = last
            yield range(first, last), arrays

    def save(self, chunk: range, arrays: Arrays) -> None:
        content = io.BytesIO()
        with writing(self._folder):
            self._folder.mkdir(parents=True, exist_ok=True)
            np.savez(content, allow_pickle=False, **arrays)
        write_sealed(self._folder / f"{chunk.start}-{chunk.stop}.npz", content.getbuffer())

    def discard(self) -> None:
        """Removes the job's chunks, the drafts that a kill left, and then any empty folder."""
        with suppress(OSError):
            sealed = [path for *_, path in _chunks(self._folder) if is_sealed(path)]
            for path in (*sealed, *self._folder.glob(DRAFTS)):
                path.unlink()
            self._folder.rmdir()
            self._folder.parent.rmdir()
