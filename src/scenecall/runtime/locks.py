"""Locks between processes. The kernel frees one when its holder dies, even by kill -9."""

from pathlib import Path
from typing import IO, Self


class FileLock:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: IO[bytes] | None = None

    def shared(self) -> Self:
        self._acquire(exclusive=False, wait=True)
        return self

    def exclusive(self) -> Self:
        self._acquire(exclusive=True, wait=True)
        return self

    def held_by_another(self) -> bool:
        if not self._path.exists():
            return False
        try:
            self._acquire(exclusive=True, wait=False)
        except BlockingIOError:
            return True
        finally:
            self.release()
        return False

    def fileno(self) -> int:
        """Return the file descriptor. A child that inherits it holds the lock until it exits."""
        assert self._file is not None
        return self._file.fileno()

    def release(self) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None

    def _acquire(self, exclusive: bool, wait: bool) -> None:
        import fcntl  # Windows lacks it, and needs it only for the embedded server.

        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._file = self._path.open("ab")
        mode = fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH
        fcntl.flock(self._file, mode if wait else mode | fcntl.LOCK_NB)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()
