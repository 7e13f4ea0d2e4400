"""Refusing a keyword that does not exist, since a misspelt setting would be left at its default."""

from __future__ import annotations

import inspect
from collections.abc import Iterable

from clearcrew._text import suggest
from clearcrew.errors import SetupError


def unknown_keyword(owner: str, name: str, known: Iterable[str], meant: str | None = None) -> str:
    """The message. `meant` is the keyword that `name` stands for, if its spelling would not show that."""
    return f"{owner} has no keyword {name!r}.{suggest(meant or name, known) or ' Remove it.'}"


def refuse_unknown(kind: type, unknown: Iterable[str]) -> None:
    """`unknown` has the keywords that no constructor of `kind` or of its bases took."""
    for name in unknown:
        constructors = [vars(base)["__init__"] for base in kind.__mro__ if "__init__" in vars(base)]
        parameters = [p for each in constructors for p in [*inspect.signature(each).parameters.values()][1:]]
        known = [p.name for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        raise SetupError(unknown_keyword(kind.__name__, name, known))
