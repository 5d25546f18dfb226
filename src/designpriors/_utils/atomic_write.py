"""Write output so that a failure raises InputError and leaves an existing file unchanged."""

import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from designpriors.errors import InputError


@contextmanager
def open_atomic(path: Path) -> Iterator[BinaryIO]:
    """Yield a temporary file in `path.parent`. Rename it to `path` atomically unless the block raises."""
    target = path.expanduser().resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it is {'a directory' if target.is_dir() else 'not a regular file'}.")
    temporary_path = target.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with temporary_path.open("xb") as file:
            try:
                yield file
                file.flush()
                os.fsync(file.fileno())
                file.close()
                if target.exists():
                    temporary_path.chmod(target.stat().st_mode)
                temporary_path.replace(target)
            finally:
                temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None


def write_standard_output(content: bytes) -> None:
    """Write all of `content`, or raise InputError. A reader that closes its pipe early, as `head` does, is no error."""
    remaining = memoryview(content)
    try:
        sys.stdout.flush()
        while remaining:  # An unbuffered stream may write only a part.
            remaining = remaining[sys.stdout.buffer.write(remaining) :]
        sys.stdout.flush()
    except OSError as error:
        # Python flushes the stream again on exit, and would report the same error with a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise InputError(f"Cannot write to standard output: {error.strerror or error}.") from None
