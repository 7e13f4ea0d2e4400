"""Keeping credentials out of messages and the journal. Servers do quote them back."""

from __future__ import annotations

import re
from base64 import b64encode
from collections.abc import Iterable
from urllib.parse import unquote, urlsplit

from clearcrew._keys import (
    HIDDEN,
    SHORTEST,
    hide_passwords,
    is_unmistakable,
    register_keys,
    register_named_keys,
    spellings,
)


class Secrets:
    """Values to hide from what one server says. They may be too plain to hide everywhere, as `_keys` does."""

    def __init__(self, values: Iterable[str | None]) -> None:
        forms = {form for value in values if value for form in spellings(value)}
        self._all = sorted(forms, key=len, reverse=True)
        self._unmistakable = list(filter(is_unmistakable, self._all))

    def plus(self, value: str) -> Secrets:
        """A copy that hides one more value."""
        more = Secrets([value])
        more._all += self._all
        more._unmistakable += self._unmistakable
        return more

    def scrub_reply(self, text: str) -> str:
        """Hide only the secrets that cannot be ordinary words, so that a model's reply is not damaged."""
        for secret in self._unmistakable:
            text = text.replace(secret, HIDDEN)
        return text

    def scrub(self, text: str) -> str:
        """Hide every secret in an error, and any other password. A short one only where it stands alone."""
        for secret in self._all:
            if len(secret) >= SHORTEST:
                text = text.replace(secret, HIDDEN)
            elif secret in text:
                text = re.sub(rf"(?<![\w.-]){re.escape(secret)}(?![\w-])", HIDDEN, text)
        if text.endswith("…"):  # a message that was clipped in the middle of a secret
            for secret in self._all:
                cut = next((n for n in range(len(secret), 3, -1) if text.endswith(secret[:n] + "…")), 0)
                if cut:
                    text = text[: -cut - 1] + HIDDEN + "…"
        return hide_passwords(text)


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


def register_url_keys(url: str) -> None:
    """Register the password of a service's URL, and the keys in its query."""
    parts = urlsplit(url)
    query = dict(pair.partition("=")[::2] for pair in parts.query.split("&"))
    register_keys(basic_token(url))
    for spell in (str, unquote):
        register_keys(spell(parts.password or ""), spell(query.get("key", "")))
        register_named_keys({name: spell(value) for name, value in query.items()})


def without_user(url: str) -> str:
    """The URL without its user and password."""
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
