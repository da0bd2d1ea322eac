"""Write a file whole or not at all, and open to no more people than the file that it replaces."""

import errno
import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any


@contextmanager
def whole_file(path: Path) -> Iterator[Any]:
    """Open a file for writing bytes. A failure leaves an older file as it was.

    If the path is a link, the file that it points to is replaced.
    """
    # This comes first, since it fails for a link that the system forbids us to follow.
    older = _status(path)
    path = Path(os.path.realpath(path))
    draft = draft_beside(path)
    try:
        with open(draft, "xb", opener=partial(os.open, mode=0o600 if older else 0o666)) as file:
            if older and os.name == "posix":
                # Where this fails, the draft stays its owner's alone.
                with suppress(OSError):
                    _copy_access(path, older, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        if draft.exists():
            draft.unlink()


def draft_beside(path: Path) -> Path:
    """Return a new, hidden name for unfinished work on a file."""
    return Path(os.path.realpath(path)).with_name(f".{uuid.uuid4().hex}.part")


def drafts_beside(path: Path) -> list[Path]:
    """Return the drafts in a file's folder, which a program that was killed leaves behind."""
    return sorted(draft_beside(path).parent.glob(f".{'[0-9a-f]' * 32}.part"))


def _status(path: Path) -> os.stat_result | None:
    """Return the status of the file to be replaced, if there is one."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "Not an ordinary file", str(path))
    return status


def _copy_access(path: Path, older: os.stat_result, draft: Path) -> None:
    """Give the draft the older file's group, then its permissions, and last its owner."""
    try:
        os.chown(draft, -1, older.st_gid)
    except OSError:
        # The permissions of the older group are not meant for another one.
        if (older.st_mode & stat.S_IRWXG) >> 3 != older.st_mode & stat.S_IRWXO:
            return
    if hasattr(os, "removexattr"):
        # A new file inherits its folder's access list, which the older file may have dropped.
        with suppress(OSError):
            os.removexattr(draft, "system.posix_acl_access")
    # Unlike chmod, this also copies Linux's access list.
    shutil.copystat(path, draft)
    os.utime(draft)
    os.chown(draft, older.st_uid, -1)
