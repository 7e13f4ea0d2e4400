"""Which of a server's variables, headers and URL parameters are credentials.

The others are folders, regions and the like, which its results and schemas must be free to name.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from urllib.parse import parse_qsl, unquote, urlsplit

from clearcrew._keys import is_key_name
from clearcrew._secrets import basic_token
from clearcrew._tool_names import name_words

_SECRET_WORD = re.compile(
    r"\w*(token|secret|passw(or)?d|passphrase|apikey|credential|cookie)s?"
    r"|keys?|pass|pwd|pw|pin|pat|auth|authorization|authentication|bearer|jwt|creds|signature|sig|salt"
)
# The last word of a name whose value says where or how a credential is used, or names a thing.
_SETTING_WORD = re.compile(
    r"file|path|dir|folder|sock|url|uri|endpoint|host|hostname|domain|region|name|user|username|email|header"
    r"|type|mode|method|provider|scopes?|limit|timeout|ttl|ids?|sid|sha|commit|hash|digest|revision|version"
    r"|model|bucket"
)
_NO_KEY = re.compile(r"\b(project|space|issue|partition|sort|primary|public|cache) keys?$|\bmax .*tokens$")
_SWITCH = re.compile(r"(?i)true|false|yes|no|on|off|none|\d{,3}")
_PATH = re.compile(r"(~|\.{0,2}|[A-Za-z]:)[/\\]")
_LONG_RUN = re.compile(r"[A-Za-z0-9]{20,}")
_ONE_TOKEN = re.compile(r"[\w+/=.~:-]+")


def credentials_among(values: Mapping[str, str]) -> Iterator[str]:
    """Those whose names say so, and whatever has the form of one, under any name."""
    from clearcrew._passwords import find_passwords  # its patterns are slow to compile

    for name, value in values.items():
        yield from (value[start:end] for start, end in find_passwords(value))
        words = name_words(name) or [""]
        if is_key_name(name):
            yield value
        elif re.match(r"[\w+.-]+://", value):
            yield from _random_runs(value.split("/", 3)[3] if value.count("/") > 2 else "")
        elif _is_setting(name, value):
            continue
        elif any(map(_SECRET_WORD.fullmatch, words)) and not _NO_KEY.search(" ".join(words)):
            yield from (value, *_random_runs(value))
        elif runs := _random_runs(value):
            yield from [value] if _ONE_TOKEN.fullmatch(value) else runs


def credentials_of_variable(name: str, value: str) -> Iterator[str]:
    """What a file takes from the environment is a credential, unless it is plainly a setting."""
    yield from credentials_among({name: value})
    if "://" not in value and not _is_setting(name, value):
        yield value


def credentials_of_arguments(arguments: Sequence[str]) -> Iterator[str]:
    """Of a command line, where a name comes before `=` or is the option before."""
    for before, argument in pairwise(["", *arguments]):
        name, is_named, value = argument.partition("=")
        yield from credentials_among({before if before.startswith("-") else "": argument})
        yield from credentials_among({name: value} if is_named else {})


def credentials_of_url(url: str) -> Iterator[str | None]:
    """The whole URL is among them, since hosted servers put keys of any form in the path."""
    parts = urlsplit(url)
    login = parts.password or parts.username or ""
    yield from (url, login, unquote(login), basic_token(url), *_random_runs(parts.path))
    for name, value in parse_qsl(parts.query.replace("+", "%2B")):
        yield from credentials_among({name: value})


def _is_setting(name: str, value: str) -> bool:
    last_word = ["", *name_words(name)][-1]
    return bool(_PATH.match(value) or _SWITCH.fullmatch(value) or _SETTING_WORD.fullmatch(last_word))


def _random_runs(text: str) -> list[str]:
    return [run for run in _LONG_RUN.findall(text) if not run.isalpha() and not run.isdigit()]
