"""From a PostgreSQL URL to a location that is safe to show and store, and back to connection parameters.

A location is the URL without its secrets. They stay in this module, so that any part of the process can pass
a location on as plain text and still connect with it.
"""

from __future__ import annotations

import itertools
import re
from urllib.parse import quote, urlencode

import psycopg
from psycopg.conninfo import conninfo_to_dict

from clearcrew._keys import register_keys
from clearcrew.errors import JournalError

_SECRET_ENDINGS = "password", "secret", "_key"
_parameters_by_location: dict[str, dict[str, str]] = {}


def register_url(url: str) -> str:
    """Remember a URL's parameters, and return its location. Given a location, return it as it is.

    If another password is already known for the same location, the new location ends in #2, #3 and so on.
    """
    if url in _parameters_by_location:
        return url
    parameters = _parse_url(url)
    register_keys(parameters.get("password"), parameters.get("sslpassword"))
    location = plain = _format_without_secrets(parameters)
    numbers = itertools.count(2)
    while _parameters_by_location.setdefault(location, parameters) != parameters:
        location = f"{plain}#{next(numbers)}"
    return location


def connection_parameters(location: str) -> dict[str, str]:
    """libpq's parameters for a location, secrets included."""
    return _parameters_by_location[register_url(location)]


def _parse_url(url: str) -> dict[str, str]:
    # Neither libpq's message nor this one may quote the URL, since the faulty part may be the password.
    unreadable = JournalError(
        "The journal's URL cannot be read. Write it as postgresql://user:password@host:5432/database, with "
        "any @, /, ?, % or space in the password as %40, %2F, %3F, %25 or %20. Check the names of its options."
    )
    if "://" not in url or _has_stray_at_sign(url):
        raise unreadable
    try:
        parameters = {name: str(value) for name, value in conninfo_to_dict(url).items()}
    except (psycopg.Error, UnicodeError):
        raise unreadable from None
    if not re.fullmatch(r"[\d,]*", parameters.get("port", "")):  # as in user:password/database, with no host
        raise unreadable
    return parameters


def _has_stray_at_sign(url: str) -> bool:
    """Whether an unescaped @, / or ? would make libpq read part of a password as the user, host or database."""
    authority, _, path_and_query = url.partition("://")[2].partition("/")
    userinfo = authority.rpartition("@")[0]
    return "@" in userinfo or "?" in userinfo or "@" in path_and_query.partition("?")[0]


def _format_without_secrets(parameters: dict[str, str]) -> str:
    options = {name: value for name, value in parameters.items() if not name.endswith(_SECRET_ENDINGS)}
    url = "postgresql://"
    if "user" in options:
        url += quote(options.pop("user"), safe="") + "@"
    if re.fullmatch(r"[\w.-]+", options.get("host", "")):  # a socket, IPv6 or a list of hosts stays an option
        url += options.pop("host")
        if "port" in options:
            url += ":" + options.pop("port")
    url += "/" + quote(options.pop("dbname", ""), safe="")
    if options:
        url += "?" + urlencode(sorted(options.items()), safe="/:,", quote_via=quote)
    return url
