"""Refusing a tool's option that does not exist, since a misspelt guard would be off."""

from __future__ import annotations

import inspect
from collections.abc import Collection, Iterable, Mapping

from clearcrew._keywords import unknown_keyword
from clearcrew.errors import SetupError

_GUARDS = "approve", "timeout", "max_usage_count"
_APPROVE_ELSEWHERE = "needs_approval", "require_approval", "requires_approval", "requires_confirmation"


def check_keywords(owner: str, given: Iterable[str], known: Collection[str]) -> None:
    for name in sorted(set(given).difference(known)):
        raise SetupError(unknown_keyword(owner, name, known, _guard_meant(name)))


def check_guards(owner: str, values: Mapping[str, object], classes: Iterable[type] = ()) -> None:
    """Of names that are free to choose: one that is set, looks like a guard, and that no method of `classes` reads."""
    for name, value in values.items():
        is_set = bool(value) if isinstance(value, int | float) else False
        is_rule = inspect.isfunction(value) and not name.startswith("_")
        guard = _guard_meant(name) if (is_set or is_rule) and name not in _GUARDS else None
        if is_rule and guard != "approve":  # no other guard takes a function
            continue
        if guard and not any(_reads(kind, name) for kind in classes):
            raise SetupError(f"{owner} sets {name!r}, which has no effect. Did you mean {guard!r}?")


def _guard_meant(name: str) -> str | None:
    import difflib

    if name in _APPROVE_ELSEWHERE:
        return "approve"
    return next(iter(difflib.get_close_matches(name.lower(), _GUARDS, n=1, cutoff=0.8)), None)


def _reads(kind: type, name: str) -> bool:
    functions = [member.fget if isinstance(member, property) else member for member in vars(kind).values()]
    functions = [inspect.unwrap(each) for each in functions if inspect.isfunction(each)]
    codes = [each.__code__ for each in functions if inspect.isfunction(each)]
    for code in codes:
        if name in code.co_names or name in code.co_consts:
            return True
        codes += filter(inspect.iscode, code.co_consts)
    return False
