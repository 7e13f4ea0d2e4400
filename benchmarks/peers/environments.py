"""An environment for each library, and a network with only loopback to run them in."""

import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "clearcrew" / "bench"

OURS, FLOOR = "clearcrew", "aiohttp"
PEERS = ["agno", "openai-agents", "langgraph", "pydantic-ai", "crewai"]
LIBRARIES = [OURS, *PEERS, FLOOR]

UNSHARE = ["unshare", "--net", "--map-root-user"]
NO_TELEMETRY = {
    "AGNO_TELEMETRY": "false",
    "ANONYMIZED_TELEMETRY": "false",
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_DISABLE_TRACKING": "true",
    "CREWAI_DISABLE_VERSION_CHECK": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "DO_NOT_TRACK": "1",
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
}


def python(name):
    return CACHE / name / "bin" / "python"


def uv(*arguments):
    if subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments]).returncode:
        sys.exit("uv failed: see above. If it is missing, run `pip install uv`.")


def install(name):
    """Ours is built afresh from this checkout. The others are brought in line with their pins."""
    if name == OURS or not python(name).exists():
        uv("venv", "--clear", "--python", sys.executable, CACHE / name)
    into = ["--python", python(name), "--compile-bytecode"]
    if name == OURS:
        uv("pip", "install", *into, "--reinstall-package", OURS, "-c", ROOT / "constraints.txt", ROOT)
    else:
        uv("pip", "sync", *into, HERE / "requirements" / f"{name}.txt")


def installed(name):
    [folder] = (CACHE / name).glob("lib/*/site-packages")
    versions = {each.name: each.version for each in distributions(path=[str(folder)])}
    return {
        "version": versions.get(name) or versions[f"{name}-slim"],
        "packages": len(versions),
        "install_mb": sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6,
    }


def can_isolate():
    return bool(shutil.which("unshare")) and subprocess.run([*UNSHARE, "true"]).returncode == 0


def start_loopback():
    """A new network namespace starts with no route, and with its loopback down."""
    if Path("/proc/self/net/route").read_text().splitlines()[1:]:
        sys.exit("This process still has a route to a network, so it is not isolated.")
    set_flags, up = 0x8914, 1
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_flags, struct.pack("16sH22x", b"lo", up))
