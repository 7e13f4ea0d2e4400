"""What bubblewrap lets a Python process see, and whether it works here."""

from __future__ import annotations

import os
import shutil
import site
import subprocess
import sys
import sysconfig
import tempfile
from functools import cache
from pathlib import Path

FILE_MB = 64
# Not all of /usr or /etc: projects live in /usr/src, and secrets in /etc.
_SYSTEM = [
    *(f"{top}/{name}" for top in ("", "/usr") for name in ("bin", "sbin", "lib", "lib32", "lib64")),
    *("/usr/libexec", "/usr/share", "/usr/local/lib"),
    *("/etc/alternatives", "/etc/fonts", "/etc/ld.so.cache", "/etc/localtime"),
]


@cache
def why_no_sandbox() -> str | None:
    """Bubblewrap may be installed and yet forbidden, so this starts Python in it."""
    if sys.platform != "linux":
        return "bubblewrap exists only on Linux"
    if not shutil.which("bwrap"):
        return "bubblewrap is not installed (apt-get install bubblewrap)"
    try:
        with tempfile.TemporaryDirectory() as scratch:
            command = [*sandbox(scratch), sys.executable, "-I", "-c", ""]
            done = subprocess.run(command, input=b"", capture_output=True, env={}, timeout=20)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap does not start ({type(error).__name__})"
    said = done.stderr.decode(errors="replace").strip()[-300:]
    return f"bubblewrap cannot run Python here ({said})" if done.returncode else None


def sandbox(scratch: str) -> list[str]:
    """The words to put before a command. The caller gives it a session and an environment of its own."""
    bwrap = shutil.which("bwrap") or "bwrap"
    command = [bwrap, "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
    command += ["--proc", "/proc", "--dev", "/dev"]
    writable = ["--size", str(FILE_MB << 20), "--tmpfs"] if _can_size(bwrap) else ["--bind", scratch]
    command += [*writable, scratch, *writable, "/dev/shm", "--chdir", scratch]
    shown = _readable()
    hidden = {path for path in _private() - shown if shown.intersection(path.parents)}
    # Parents first, so that a virtual environment shows through the hidden project around it.
    for path in sorted(shown | hidden):
        command += ["--tmpfs", str(path)] if path in hidden else ["--ro-bind", str(path), str(path)]
    for link in _links_to(Path(sys.executable)):
        if not shown.intersection([link, *link.parents]) or hidden.intersection(link.parents):
            command += ["--symlink", os.path.realpath(link), str(link)]
    for folder in [*map(str, hidden), "/proc", "/dev", "/"]:
        command += ["--remount-ro", folder]
    return [*command, "--"]


@cache
def _can_size(bwrap: str) -> bool:
    """Older versions cannot cap a folder in memory, so they get one on disk."""
    return b"--size" in subprocess.run([bwrap, "--help"], capture_output=True, env={}, timeout=20).stdout


def _readable() -> set[Path]:
    """The interpreter's parts one by one, since its prefix may be the project or the home folder itself."""
    program = Path(sys.executable).resolve()
    parts: list[str | Path] = [
        *_SYSTEM,
        *site.getsitepackages(),
        sysconfig.get_path("stdlib"),
        Path(sys.base_exec_prefix, sys.platlibdir),
        Path(sys.prefix, "pyvenv.cfg"),
        program,
        program.parents[1] / "lib",
    ]
    found = {Path(part) for part in parts if os.path.exists(part)}
    return {path for path in found if not found.intersection(path.parents) or _private() & set(path.parents)}


def _private() -> set[Path]:
    """Folders to cover, should they lie inside a readable one."""
    files = [sys.argv[0], os.environ.get("CLEARCREW_JOURNAL", "")]
    folders = [os.getcwd(), os.path.expanduser("~")]
    folders += [os.path.dirname(os.path.abspath(file)) for file in files if os.path.isfile(file)]
    packages = [Path(folder) for folder in (*site.getsitepackages(), sysconfig.get_path("stdlib"))]
    found = {Path(folder).resolve() for folder in folders if os.path.isdir(folder)}
    return {path for path in found if not any(map(path.is_relative_to, packages))}


def _links_to(program: Path) -> set[Path]:
    """Each symbolic link on the way to the real interpreter."""
    links = set()
    while program != program.resolve() and program not in links:
        links.add(program)
        if program.is_symlink():
            program = Path(os.path.normpath(program.parent / program.readlink()))
    return links
