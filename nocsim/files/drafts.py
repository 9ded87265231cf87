"""The hidden files that outputs are written to, and the removal of those whose writer was killed.

A writer locks its draft, and the system lifts that lock when the writer dies.
"""

import os
import platform
import shutil
import stat
import sys
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from io import FileIO
from pathlib import Path

if sys.platform != "win32":
    import fcntl

ABANDONED_SECONDS = 24 * 3600
"""The age at which another machine's draft is abandoned, as its lock may not show here."""
_OF_THIS_MACHINE = f".nocsim-{zlib.crc32(platform.node().encode()):08x}-"


@contextmanager
def draft_for(final: Path, like: Path, one_of_many: bool = False) -> Iterator[FileIO]:
    """A draft that takes the place of `final` unless anything fails.

    It has the permissions of `like` from its first byte, if that file is there. `one_of_many` is
    for files that their reader checks and their writer tidies, so it does not wait for the disk or
    search the folder.
    """
    if not one_of_many:
        remove_abandoned_drafts(final.parent)
    inherits = like.exists()
    draft, file = _create_locked(final.parent, 0o600 if inherits else 0o666)
    try:
        with file:
            if inherits:
                _copy_permissions(like, draft)
            yield file
            if not one_of_many:
                os.fsync(file.fileno())
            if sys.platform == "win32":  # which renames no open file
                file.close()
            draft.replace(final)
    finally:
        draft.unlink(missing_ok=True)


def remove_abandoned_drafts(folder: Path) -> None:
    for draft in filter(Path.is_file, folder.glob(".nocsim-*.tmp")):
        with suppress(OSError), FileIO(draft) as file:
            is_free = _lock(file, writing=False) and draft.name.startswith(_OF_THIS_MACHINE)
            if is_free or time.time() - draft.stat().st_mtime > ABANDONED_SECONDS:
                if sys.platform == "win32":  # which removes no open file
                    file.close()
                draft.unlink()


class FolderUse:
    """A lock that all who use a folder share. Where there are no locks, each seems to be alone."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._descriptor = folder, -1

    def begin(self) -> None:
        if self._descriptor < 0:
            with suppress(OSError):
                self._descriptor = os.open(self._folder, os.O_RDONLY)
                _lock(self._descriptor, writing=False)

    def is_alone(self) -> bool:
        self.begin()
        with suppress(BlockingIOError):
            if self._descriptor >= 0:
                _lock(self._descriptor, writing=True)
            return True
        return False

    def end(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
        self._descriptor = -1


def _create_locked(folder: Path, mode: int) -> tuple[Path, FileIO]:
    while True:
        draft = folder / f"{_OF_THIS_MACHINE}{uuid.uuid4().hex}.tmp"
        file = FileIO(draft, "x+", opener=partial(os.open, mode=mode))
        with suppress(BlockingIOError):
            _lock(file, writing=True)
            if draft.exists():
                return draft, file
        file.close()  # another process came before the lock, and took it for abandoned


def _lock(file: FileIO | int, writing: bool) -> bool:
    """Lock a file: False where there are no locks, BlockingIOError if another holds one."""
    if sys.platform == "win32":
        return False
    try:
        fcntl.flock(file, fcntl.LOCK_NB | (fcntl.LOCK_EX if writing else fcntl.LOCK_SH))
    except BlockingIOError:
        raise
    except OSError:
        return False
    return True


def _copy_permissions(source: Path, draft: Path) -> None:
    """Copy permissions as far as this user and file system allow. Another group gets none."""
    wanted = source.stat()
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(draft, -1, wanted.st_gid)
            os.chown(draft, wanted.st_uid, -1)
    with suppress(OSError):
        if draft.stat().st_gid == wanted.st_gid:
            shutil.copystat(source, draft)  # with any access control list
            os.utime(draft)
        else:
            draft.chmod(stat.S_IMODE(wanted.st_mode) & ~stat.S_IRWXG)
