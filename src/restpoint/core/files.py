"""Users' files: reading them within a limit, and writing them whole or not at all."""

import errno
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from restpoint.core.errors import InputError

DRAFTS = ".restpoint-*.draft"


@contextmanager
def reading(path: Path, most_bytes: int, thing: str) -> Iterator[None]:
    """Refuses a file that is too long, and explains a failure to read it."""
    try:
        if path.stat().st_size > most_bytes:
            raise InputError(str(path), f"is over {most_bytes // 10**6} MB, the limit for {thing}.")
        yield
    except UnicodeDecodeError:
        raise InputError(str(path), "is not UTF-8 text. Save it again as UTF-8.") from None
    except OSError as error:
        raise InputError(str(path), f"cannot be read: {error.strerror}.") from None


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Explains a failure to write."""
    try:
        yield
    except OSError as error:
        cause = error.strerror or str(error)
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        fix = "Make room, and run the same command again." if is_full else "Choose another folder."
        raise InputError(str(path), f"cannot be written: {cause}. {fix}") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` only once it is whole."""
    draft = path.with_name(DRAFTS.replace("*", secrets.token_hex(16)))
    with writing(path):
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def undamaged(kind: str) -> Iterator[None]:
    """Explains a library's failure to read a file of this `kind`, such as "a Parquet file"."""
    try:
        yield
    except MemoryError, InputError:
        raise
    except Exception:  # a damaged file fails in many ways
        raise InputError("", f"is damaged, or is not {kind}. Save it again.") from None
