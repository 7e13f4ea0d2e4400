"""Writing a file whole or not at all."""

from __future__ import annotations

import contextlib
import errno
import os
import re
import stat
from hashlib import blake2b, file_digest
from pathlib import Path
from urllib.parse import quote

# Such a name may lead to a regular file, as under `>> log`, that its owner holds open.
_DESCRIPTOR = re.compile(r"/dev/(stdout|stderr|fd/\d+)|/proc/\w+/fd/\d+")
_MARK = "user.clearcrew.digest"
_SQLITE_HEADER = b"SQLite format 3\0"


def replace_file(
    path: str | os.PathLike[str],
    data: bytes,
    *,
    private: bool = False,
    overwrite: bool = True,
    mark: bool = False,
) -> None:
    """Whatever fails, `path` holds its old bytes or all of `data`. Its folder must exist.

    A link is followed. The file keeps its mode, or with `private` is for its owner alone. Without `overwrite`,
    a file that exists is a FileExistsError, even if another writer made it a moment ago. For `mark`, see
    `is_marked`. A database, such as a journal, is replaced only by another.
    """
    if is_stream(path):
        with open(path, "ab") as stream:
            stream.write(data)
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        if overwrite and not data.startswith(_SQLITE_HEADER) and is_database(target):
            raise OSError(errno.EPERM, "it is a database, such as a journal. Name another file")
        _write_draft(draft, target, data, private)
        if mark and hasattr(os, "setxattr"):
            with contextlib.suppress(OSError):
                os.setxattr(draft, _MARK, blake2b(data).digest())
        if overwrite:
            os.replace(draft, target)
        else:
            _create(draft, target)
    except OSError as error:  # the draft's name would mean nothing to the user
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
    _sync_folder(target.parent)


def is_stream(path: str | os.PathLike[str]) -> bool:
    """Whether a path names a device, a pipe or an open descriptor, which cannot be replaced."""
    if _DESCRIPTOR.fullmatch(os.path.abspath(path)):
        return True
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def sqlite_uri(path: str | os.PathLike[str], options: str) -> str:
    """The URI that opens exactly this file.

    Separators are escaped too, so SQLite decodes the system's own name. `Path.as_uri` would make the server of a
    UNC path the URI's authority, which SQLite refuses.
    """
    return f"file:{quote(os.fsencode(path), safe='')}?{options}"


def is_database(path: str | os.PathLike[str]) -> bool:
    """Whether a path leads to a SQLite file, or to the log of one."""
    file = Path(re.sub(r"-(wal|shm)$", "", os.path.realpath(path)))
    size = file.stat().st_size if os.path.isfile(file) else 0
    if not size or size % 512:  # it has whole pages
        return False
    import sqlite3

    try:  # SQLite must be the one to look, since closing the file here would drop this process's locks on it
        with contextlib.closing(sqlite3.connect(sqlite_uri(file, "mode=ro&immutable=1"), uri=True)) as db:
            db.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_CORRUPT  # as it looks during a checkpoint
    return True


def is_marked(path: str | os.PathLike[str]) -> bool:
    """Whether a regular file was written with `mark`, and has not been edited since.

    The mark is an extended attribute, so this is always false where Python or the file system has none.
    """
    if not hasattr(os, "getxattr"):
        return False
    try:
        os.getxattr(path, _MARK)  # so that no other file is opened
        with open(path, "rb") as stream:
            return os.getxattr(stream.fileno(), _MARK) == file_digest(stream, blake2b).digest()
    except OSError:
        return False


def _write_draft(draft: Path, target: Path, data: bytes, private: bool) -> None:
    try:
        old = target.stat()
    except FileNotFoundError:
        old = None
    if old and not os.access(target, os.W_OK):  # renaming would get round a read-only file
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    mode = 0o600 if private or old else 0o666
    with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
        stream.write(data)
        stream.flush()
        if old and not private:
            _copy_access(old, draft)
        os.fsync(stream.fileno())


def _copy_access(old: os.stat_result, draft: Path) -> None:
    if hasattr(os, "chown"):
        for user in (-1, old.st_uid):  # anyone may keep a group of their own, but only root the owner
            with contextlib.suppress(OSError):
                os.chown(draft, user, old.st_gid)
    with contextlib.suppress(OSError):  # some file systems have no modes
        draft.chmod(stat.S_IMODE(old.st_mode))


def _create(draft: Path, target: Path) -> None:
    try:
        os.link(draft, target)  # of two writers, only one can make the link
    except OSError:
        if os.path.lexists(target):
            raise OSError(errno.EEXIST, os.strerror(errno.EEXIST)) from None
        os.replace(draft, target)  # a file system without links


def _sync_folder(folder: Path) -> None:
    with contextlib.suppress(OSError):  # Windows cannot open a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
