"""A database's URL, with its passwords kept out of everything that is shown or stored."""

from __future__ import annotations

import re
from urllib.parse import unquote

from clearcrew.errors import JournalError

_URL = re.compile(
    r"(postgres(?:ql)?://)(?:([^:@/?]*)(?::[^@/?]*)?@)?([^@/?]*(?:/[^@?]*)?)(?:\?(.*))?", re.DOTALL
)
_whole: dict[str, str] = {}


def redact_url(url: str) -> str:
    """The URL without its passwords. In this process, `whole` finds them again."""
    scheme, is_url, _ = url.partition("://")
    if is_url and scheme not in ("postgres", "postgresql"):
        kind = f"a {scheme} URL" if re.fullmatch(r"[\w+.-]{1,30}", scheme) else "this URL"
        raise JournalError(f"A journal is a SQLite file, a postgresql:// URL or 'memory', not {kind}.")
    if not (parts := _URL.fullmatch(url)) or re.search(r":(?!\d*(?:[,/]|$))", _hosts(parts[3])):
        raise JournalError(
            "The journal's URL cannot be read. Write it as postgresql://user:password@host:5432/database, "
            "with any @, / or ? in the password as %40, %2F or %3F."
        )
    start, user, place, query = parts.groups("")
    harmless = [pair for pair in query.split("&") if pair and not _is_secret(unquote(pair.partition("=")[0]))]
    location = f"{start}{f'{user}@' if user else ''}{place}{'?' if harmless else ''}{'&'.join(harmless)}"
    if location != url:
        _whole[location] = url
    return location


def url_with_password(location: str) -> str:
    return _whole.get(location, location)


def _hosts(place: str) -> str:
    return re.sub(r"\[.*?\]", "", place.partition("/")[0])


def _is_secret(name: str) -> bool:
    return name.lower().endswith(("password", "secret", "_key"))
