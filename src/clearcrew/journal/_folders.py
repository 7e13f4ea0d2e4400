"""Where the default journal is, and keeping journals out of git."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import stat
import sys
from pathlib import Path

from clearcrew._json import dumps, parse_if_json

_FOLDER = ".clearcrew"
DEFAULT_PATH = os.path.join(_FOLDER, "journal.db")
_PROJECT_MARKS = DEFAULT_PATH, "pyproject.toml", "setup.py", "requirements.txt", ".git"
_OTHER_JOURNALS = Path(_FOLDER, "other-journals")
_INSTALLED = {"site-packages", "dist-packages"}
_IGNORE_HEADING = "# Made by clearcrew, as files such as journal.db* hold prompts and replies."


@functools.lru_cache(maxsize=64)  # every run asks
def default_location(working_folder: str) -> str:
    """The journal of the working folder's project.

    Cron starts a program in `/` or in the home folder, and there the script's project is used.
    """
    here = Path(working_folder)
    project = here if os.path.exists(here / DEFAULT_PATH) else _project_around(here)
    if not project and not _may_be_project(here) and (script := _main_script()):
        project = None if _is_scratch(here, script) else _project_around(script.parent)
    return str((project or here) / DEFAULT_PATH)


def other_journals(name: str, location: str, target: str | None) -> list[str]:
    """Where a relative name, which here leads to `location`, has led this program from other folders.

    `location` is noted for those to find. `target` is what the command line runs, if it is not a script.
    """
    program = Path(re.sub(r":\w+$", "", target)) if target else _main_script()
    if not program or not program.is_absolute() or _INSTALLED.intersection(program.parts):
        return []
    folder = program if program.is_dir() else program.parent
    home = _project_around(folder) or folder
    if not _is_own(home):
        return []
    known = [os.path.normpath(home / name)]
    if not _is_scratch(Path(location).parent, program):
        noted = map(parse_if_json, _lines_of(home / _OTHER_JOURNALS))
        known += [each[-1] for each in noted if isinstance(each, list) and each[:-1] == [name]]
        if location not in known:
            with contextlib.suppress(OSError):  # the program's folder is read-only
                _append_line(Path(create_journal_file(home / _OTHER_JOURNALS)), dumps([name, location]))
    return [each for each in dict.fromkeys(known) if each != location and os.path.isfile(each)]


def _project_around(start: Path) -> Path | None:
    for folder in (start, *start.parents):
        if _may_be_project(folder) and any(os.path.exists(folder / mark) for mark in _PROJECT_MARKS):
            return folder
    return None


def _may_be_project(folder: Path) -> bool:
    """A journal in the home folder, or the `.git` of its dotfiles, must not gather every program's runs."""
    is_general = folder in (folder.parent, Path(os.path.realpath(os.path.expanduser("~"))))
    return not is_general and _is_own(folder)


def _is_own(folder: Path) -> bool:
    try:
        status = folder.stat()
    except OSError:
        return False
    if not hasattr(os, "getuid"):
        return True
    return status.st_uid == os.getuid() and not status.st_mode & (stat.S_IWOTH | stat.S_ISVTX)


def _is_scratch(folder: Path, program: Path) -> bool:
    """Whether `folder` is in a temporary folder that the program is not in. Tests rely on a new journal there."""
    import tempfile

    for temporary in {Path(os.path.realpath(each)) for each in (tempfile.gettempdir(), "/tmp")}:
        if temporary in folder.parents:
            scratch = temporary / folder.relative_to(temporary).parts[0]
            if not Path(os.path.realpath(program)).is_relative_to(scratch):
                return True
    return False


def _main_script() -> Path | None:
    """The user's own script or module. A launcher such as pytest or a notebook's kernel has many programs."""
    script = getattr(sys.modules.get("__main__"), "__file__", None) or ""
    path = Path(os.path.realpath(script))
    is_clearcrew = path.is_relative_to(Path(os.path.realpath(__file__)).parents[1])
    is_launcher = (
        is_clearcrew or _INSTALLED.intersection(path.parts) or path.is_relative_to(sys.prefix + "/bin")
    )
    return path if path.suffix == ".py" and not is_launcher else None


def create_journal_file(path: Path) -> str:
    """Create an empty file that only its owner can read, unless it exists, and keep it out of git."""
    keep_out_of_git(path)
    if not path.exists():
        ignore = path.parent / ".gitignore"
        if not path.parent.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            _append_line(ignore, f"{_IGNORE_HEADING}\n/.gitignore")
        if _lines_of(ignore)[:1] == [_IGNORE_HEADING] and "*" not in _lines_of(ignore):
            # The folder is not ours alone, so only SQLite's files and ours are named.
            name = re.sub(r"[\\*?\[ ]", r"\\\g<0>", path.name)
            endings = "", "-wal", "-shm", "-journal", "-owners", "-memory", "-memory-journal"
            _append_line(ignore, "\n".join(f"/{name}{ending}" for ending in endings))
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    return str(path)


def keep_out_of_git(path: str | os.PathLike[str]) -> None:
    """If a file will be inside a `.clearcrew` folder, make that folder, and have git ignore all that it holds."""
    folder = next((each for each in Path(os.path.abspath(path)).parents if each.name == _FOLDER), None)
    if folder and "*" not in (lines := _lines_of(folder / ".gitignore")):
        with contextlib.suppress(OSError):  # a read-only journal can still be read
            folder.mkdir(parents=True, exist_ok=True)
            _append_line(folder / ".gitignore", "\n*" if lines else f"{_IGNORE_HEADING}\n*")


def _lines_of(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8", errors="replace").splitlines()
    except OSError:
        return []


def _append_line(path: Path, line: str) -> None:
    """Several processes may do this at once, and none may undo another's line."""
    with path.open("a", encoding="utf-8", errors="surrogateescape") as stream:
        stream.write(f"{line}\n")
