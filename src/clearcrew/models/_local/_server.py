"""Start llama.cpp's server in this process. It lives until the process ends."""

from __future__ import annotations

import atexit
import ctypes
import json
import os
import secrets
import sys
import time
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

import xllamacpp  # type: ignore[import-untyped]

from clearcrew.errors import SetupError

DEFAULT_CONTEXT = 8192  # llama.cpp lowers it for a model that was trained on less
PROMPT_CACHE_MIB = 1024  # agents take turns, and each finds its last prompt here
_EXIT_WAIT = 3.0  # seconds


def start(file: Path, context: int | None, template: str = "") -> tuple[str, str]:
    """Load a GGUF file, and return the base URL and key of its server. `template` replaces its chat template."""
    _check_header(file)
    if sys.platform == "darwin":  # Metal's residency sets assert, at exit, that every model was freed
        os.environ.setdefault("GGML_METAL_NO_RESIDENCY", "1")
    key = secrets.token_urlsafe(32)
    try:
        server = xllamacpp.Server(_settings(file, context or DEFAULT_CONTEXT, key, template))
    except RuntimeError as error:
        raise SetupError(
            f"llama.cpp could not load {file}. If the file is damaged, delete it and fetch it again."
            " Otherwise the model or its context may not fit in memory, or its architecture may need a newer"
            " xllamacpp. Set CLEARCREW_LOCAL_LOG=1 to see llama.cpp's reason."
        ) from error
    # Never free the server. Its destructor can wait for ever: just after the start, while a reply is being
    # generated, and in a forked child. It holds nothing that the system does not take back at exit.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(server))
    atexit.register(_prepare_exit, server.listening_address, key)
    return f"{server.listening_address}/v1", key


def _check_header(file: Path) -> None:
    with file.open("rb") as opened:
        if opened.read(4) != b"GGUF":
            raise SetupError(f"{file} is damaged or is not a GGUF file. Delete it and fetch it again.")


def _settings(file: Path, context: int, key: str, template: str = "") -> Any:
    settings = xllamacpp.CommonParams()
    settings.model.path = str(file)
    settings.hostnames = ["127.0.0.1"]
    settings.port = 0
    settings.api_keys = [key]
    settings.ui = False
    settings.verbosity = 3 if os.environ.get("CLEARCREW_LOCAL_LOG") else -1
    settings.warmup = False
    settings.chat_template = template
    settings.default_template_kwargs = {"enable_thinking": "false"}  # on a CPU, thinking takes minutes
    settings.n_ctx = context
    settings.n_parallel = 1  # requests queue, so that each has the whole context
    settings.ctx_shift = False  # it would drop the start of a long prompt in silence
    settings.cache_prompt = True
    settings.cache_ram_mib = PROMPT_CACHE_MIB
    # llama.cpp notices a cancelled request only between batches.
    settings.n_batch = settings.n_ubatch = 512 if _has_gpu() else 32
    if (threads := os.environ.get("CLEARCREW_LOCAL_THREADS", "")).isdecimal() and int(threads):
        settings.cpuparams.n_threads = settings.cpuparams_batch.n_threads = int(threads)
    return settings


def _has_gpu() -> bool:
    return any("GPU" in device["type"].name for device in xllamacpp.get_device_info())


def _prepare_exit(address: str, key: str) -> None:
    """Let the process end cleanly while llama.cpp's threads are still running. Run by `atexit`.

    C's `exit` destroys llama.cpp's globals after Python has finished. That crashes a thread that is still
    generating, and hangs a forked child, which waits for a logging thread that only its parent has.
    """
    if sys.platform != "win32":  # Windows ends the threads before it destroys anything
        libc = ctypes.CDLL(None)
        if hasattr(libc, "on_exit"):
            # The last handler runs first. This one is given the exit status, and ends the process there.
            libc.fflush(None)
            libc.on_exit(libc._exit, None)
        else:
            _wait_until_idle(address, key)


def _wait_until_idle(address: str, key: str) -> None:
    """A request whose client has gone is dropped within about a second."""
    deadline = time.monotonic() + _EXIT_WAIT
    connection = HTTPConnection(address.removeprefix("http://"), timeout=_EXIT_WAIT)
    with closing(connection), suppress(OSError, HTTPException, ValueError):
        while time.monotonic() < deadline:
            connection.request("GET", "/slots", headers={"Authorization": f"Bearer {key}"})
            if not any(slot["is_processing"] for slot in json.load(connection.getresponse())):
                return
            time.sleep(0.05)
