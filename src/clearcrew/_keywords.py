"""Refusing a keyword that does not exist, since a misspelt setting would be left at its default."""

from __future__ import annotations

import inspect
from collections.abc import Iterable

from clearcrew._text import suggest
from clearcrew.errors import SetupError


def refuse_unknown(kind: type, unknown: Iterable[str]) -> None:
    """`unknown` has the keywords that no constructor of `kind` or of its bases took."""
    for name in unknown:
        constructors = [vars(base)["__init__"] for base in kind.__mro__ if "__init__" in vars(base)]
        parameters = [p for each in constructors for p in [*inspect.signature(each).parameters.values()][1:]]
        known = [p.name for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        raise SetupError(f"{kind.__name__} has no keyword {name!r}.{suggest(name, known) or ' Remove it.'}")
