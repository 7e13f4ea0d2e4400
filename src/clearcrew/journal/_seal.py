"""Encrypting what a redact hook removed, for as long as its run needs it. The key is never in the journal."""

from __future__ import annotations

import base64
import contextlib
import hashlib
import os
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from clearcrew.errors import SetupError

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

KEY_VARIABLE = "CLEARCREW_SECRET_KEY"
_SHORTEST = 32
HOW_TO_SET = (
    f"Set {KEY_VARIABLE} to the same {_SHORTEST} or more random characters in every process that starts or "
    "continues these runs."
)


def sealing_key(*, may_make_one: bool, may_use_own: bool = False) -> str | None:
    """The environment's key. Runs that stay on this machine may use their user's own file, if there can be one."""
    key = os.environ.get(KEY_VARIABLE)
    if not key:
        if not ((may_make_one or may_use_own) and find_spec("cryptography")):
            return None
        return _own_key() or (_make_own_key() if may_make_one else None)
    if len(key) < _SHORTEST:
        raise SetupError(f"{KEY_VARIABLE} is too short. {HOW_TO_SET}")
    if not find_spec("cryptography"):
        raise SetupError(f'{KEY_VARIABLE} needs the cluster extra: pip install ".[cluster]" in a clone.')
    return key


def seal(text: str, key: str) -> str:
    return _cipher(key).encrypt(text.encode()).decode()


def unseal(token: str) -> str | None:
    """None if this process lacks the key."""
    if not find_spec("cryptography"):
        return None
    from cryptography.fernet import InvalidToken

    for key in filter(None, [os.environ.get(KEY_VARIABLE), _own_key()]):
        with contextlib.suppress(InvalidToken):
            return _cipher(key).decrypt(token).decode()
    return None


def _cipher(key: str) -> Fernet:
    from cryptography.fernet import Fernet

    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(key)).digest()))


def _key_file() -> Path:
    """Away from the journal, so that a copy of the project's folder does not hold both."""
    from platformdirs import user_state_path

    return user_state_path("clearcrew", appauthor=False) / "secret-key"


def _own_key() -> str | None:
    try:
        return _key_file().read_text() or None
    except OSError:
        return None


def _make_own_key() -> str | None:
    path = _key_file()
    with contextlib.suppress(OSError):  # another server has just made one, or the folder is read-only
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", buffering=1, dir=path.parent) as draft:  # for its owner alone
            print(os.urandom(32).hex(), file=draft)
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    return _own_key()
