"""The on-disk cache. An entry is a folder that is either complete or absent."""

import fcntl
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from f2gpu.toolchain.process import ToolError

CACHE_VERSION = 1


def cache_root() -> Path:
    if chosen := os.environ.get("F2GPU_CACHE_DIR"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "f2gpu"


def digest(parts: Iterable[str | bytes]) -> str:
    hasher = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else part.encode(errors="surrogateescape")
        hasher.update(b"%d:%b" % (len(data), data))
    return hasher.hexdigest()[:32]


@cache
def installation_digest() -> str:
    """Changes whenever a file of the installed package does."""
    paths = Path(__file__).parents[1].rglob("*.*")
    files = (path for path in paths if "__pycache__" not in path.parts)
    stamps = ((path, path.stat()) for path in sorted(files))
    return digest(f"{path} {stamp.st_size} {stamp.st_mtime_ns}" for path, stamp in stamps)


def entry_path(kind: str, key: Iterable[str | bytes]) -> Path:
    return cache_root() / f"v{CACHE_VERSION}" / kind / digest(key)


def cached(kind: str, key: Iterable[str | bytes], fill: Callable[[Path], object]) -> Path:
    """The folder for `key`. If there is none, `fill` writes its files into an empty folder."""
    entry = entry_path(kind, key)
    if entry.is_dir():
        return entry
    with _locked(entry):
        if not entry.is_dir():
            _create(entry, fill)
    return entry


def _create(entry: Path, fill: Callable[[Path], object]) -> None:
    draft = Path(tempfile.mkdtemp(prefix=f"{entry.name}.draft-", dir=entry.parent))
    try:
        fill(draft)
        draft.chmod(entry.parent.stat().st_mode & 0o777)
        try:
            draft.rename(entry)
        except OSError:
            if not entry.is_dir():  # else another process won, on a file system without locks
                raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def _locked(entry: Path) -> Iterator[None]:
    """Saves repeated work. The rename in `_create` is what keeps entries whole."""
    path = entry.with_suffix(".lock")
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        lock = path.open("w")
    except OSError as error:
        raise ToolError(
            f"cannot write to the cache in {cache_root()}: {error.strerror}; "
            "set F2GPU_CACHE_DIR to a writable folder"
        ) from error
    with lock:
        with suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes) -> None:
    """Replace a file in one step. One that already holds `data` keeps its time stamp."""
    with suppress(OSError):
        if path.read_bytes() == data:
            return
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)
