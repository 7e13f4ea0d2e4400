"""Keeping credentials out of messages and the journal. Servers do quote them back."""

from __future__ import annotations

import re
from base64 import b64encode
from collections.abc import Iterable
from urllib.parse import quote, unquote, urlsplit

from clearcrew._json import dumps

_HIDDEN = "[hidden]"
_SHORT = 8  # anything shorter turns up inside innocent words and numbers


class Secrets:
    """Values to hide, as they are and as JSON and URLs spell them."""

    def __init__(self, values: Iterable[str | None]) -> None:
        forms = {form for value in values if value for form in _spellings(value)}
        self._all = sorted(forms, key=len, reverse=True)
        # Local servers are given words like "ollama" for a key, and a good reply may well use the word.
        self._unmistakable = [form for form in self._all if len(form) >= _SHORT and not _is_word(form)]

    def plus(self, value: str) -> Secrets:
        """A copy that hides one more value."""
        more = Secrets([value])
        more._all += self._all
        more._unmistakable += self._unmistakable
        return more

    def scrub_reply(self, text: str) -> str:
        """Hide only the secrets that cannot be ordinary words, so that a model's reply is not damaged."""
        for secret in self._unmistakable:
            text = text.replace(secret, _HIDDEN)
        return text

    def scrub(self, text: str) -> str:
        """Hide every secret. A short one is hidden only where it stands alone."""
        for secret in self._all:
            if len(secret) >= _SHORT:
                text = text.replace(secret, _HIDDEN)
            elif secret in text:
                text = re.sub(rf"(?<![\w.-]){re.escape(secret)}(?![\w-])", _HIDDEN, text)
        if text.endswith("…"):  # a message that was clipped in the middle of a secret
            for secret in self._all:
                cut = next((n for n in range(len(secret), 3, -1) if text.endswith(secret[:n] + "…")), 0)
                if cut:
                    text = text[: -cut - 1] + _HIDDEN + "…"
        return text


def _is_word(text: str) -> bool:
    return text.isalpha() and len(text) < 2 * _SHORT


def _spellings(value: str) -> set[str]:
    bare = re.sub(r"(?i)^(bearer|basic|token) +", "", value)
    in_json = dumps(bare)[1:-1]
    return {bare, in_json, in_json.replace("/", "\\/"), quote(bare, safe="", errors="replace")} - {""}


def basic_token(url: str) -> str | None:
    """The user and password of a URL, as HTTP's Basic scheme sends them."""
    parts = urlsplit(url)
    if not parts.username and not parts.password:
        return None
    return b64encode(unquote(f"{parts.username or ''}:{parts.password or ''}").encode()).decode()


def credentials_in(url: str) -> list[str | None]:
    """The parts of a URL that may be secret: its query's values, and its password or else its user."""
    parts = urlsplit(url)
    pairs = (pair.partition("=") for pair in parts.query.split("&"))
    written = [value for name, _, value in pairs if name != "api-version" and len(value) > 3]
    written.append(parts.password or parts.username or "")
    return [*written, *map(unquote, written), basic_token(url)]


def without_user(url: str) -> str:
    """The URL without its user and password."""
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
