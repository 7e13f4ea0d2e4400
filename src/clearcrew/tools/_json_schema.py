"""Checking arguments against a JSON Schema that somebody else wrote.

Its author checks them too. So whatever cannot be judged here is let through, and never makes a tool unusable.
"""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from fractions import Fraction
from functools import lru_cache, partial
from itertools import islice
from typing import Any

from jsonschema import (
    Draft4Validator,
    Draft7Validator,
    Draft202012Validator,
    FormatChecker,
    SchemaError,
    ValidationError,
    validators,
)
from referencing import Registry

from clearcrew._json import Json, dumps
from clearcrew._text import clip
from clearcrew.tools._coerce import is_nullable
from clearcrew.tools._patterns import UncheckedPattern, matches

_MAX_PROBLEMS = 5
_PATTERN_SECONDS = 1  # for all the patterns of one call
_TURNS_A_MATCH_ROUND = '"not":', '"if":', '"oneOf":', '"maxContains":'

_deadline: ContextVar[float] = ContextVar("pattern_deadline")

_Errors = Iterator[ValidationError]


def find_problems(arguments: dict[str, Json], schema: dict[str, Json]) -> list[str]:
    """What is certainly wrong with the arguments, in words for the model."""
    problems = []
    _deadline.set(time.monotonic() + _PATTERN_SECONDS)
    with suppress(Exception):  # a faulty schema can raise nearly anything
        if validator := _validator(dumps(schema)):
            for error in islice(validator.iter_errors(arguments), _MAX_PROBLEMS):
                problems.append(_format_problem(error))  # one by one, to keep those before a fault
    return problems


@lru_cache(maxsize=256)
def _validator(text: str) -> Any:
    """For the first draft in which the schema is valid. In another, it could refuse what its author takes."""
    schema = json.loads(text)
    declared = validators.validator_for(schema, default=Draft202012Validator)
    _drop_drafts(schema)
    drafts: list[Any] = [declared, Draft202012Validator, Draft7Validator, Draft4Validator]
    for draft in dict.fromkeys(drafts):
        try:
            draft.check_schema(schema, format_checker=None)
        except SchemaError:
            continue
        keywords = draft.VALIDATORS | {
            "pattern": partial(_pattern, may_pass=not any(key in text for key in _TURNS_A_MATCH_ROUND)),
            "patternProperties": _pattern_properties,
            "additionalProperties": _additional_properties,
            "multipleOf": _multiple_of,
        }
        if '"patternProperties"' in text:  # jsonschema would match the keys by Python's rules
            keywords["unevaluatedProperties"] = _not_judged
        keywords = {name: partial(_unless_null, check) for name, check in keywords.items()}
        formats = FormatChecker(())
        formats.checkers = {name: c for name, c in draft.FORMAT_CHECKER.checkers.items() if name != "regex"}
        extended = validators.extend(draft, keywords)  # type: ignore[no-untyped-call]
        # An empty registry, because the default one downloads whatever a $ref names.
        return extended(schema, registry=Registry(), format_checker=formats)
    return None


def _drop_drafts(node: Json) -> None:
    """At a `$schema`, however deep, jsonschema would go back to its own keywords and to Python's patterns."""
    if isinstance(node, dict):
        if isinstance(node.get("$schema"), str):
            del node["$schema"]
        node = [member for key, member in node.items() if key != "enum" or not isinstance(member, list)]
    for member in node if isinstance(node, list) else ():
        _drop_drafts(member)


def _unless_null(
    check: Callable[..., _Errors | None], validator: Any, wanted: Json, value: Json, schema: Json
) -> Iterable[ValidationError] | None:
    return () if value is None and is_nullable(schema) else check(validator, wanted, value, schema)


def _matches(pattern: str, text: str) -> bool:
    if time.monotonic() > _deadline.get():
        raise UncheckedPattern
    return matches(pattern, text)


def _pattern(validator: Any, pattern: str, value: Json, schema: Json, *, may_pass: bool) -> _Errors:
    """One that cannot be checked ends the whole check, if taking it for a match could get a value refused."""
    try:
        if isinstance(value, str) and not _matches(pattern, value):
            yield ValidationError(f"{value!r} does not match {pattern!r}")
    except UncheckedPattern:
        if not may_pass:
            raise


def _pattern_properties(validator: Any, patterns: dict[str, Json], value: Json, schema: Json) -> _Errors:
    for key in value if isinstance(value, dict) else ():
        for pattern, member in patterns.items():
            if _matches(pattern, key):
                yield from validator.descend(value[key], member, path=key, schema_path=pattern)


def _additional_properties(validator: Any, member: Json, value: Json, schema: Json) -> _Errors:
    patterns = schema.get("patternProperties", ())
    for key in value if isinstance(value, dict) else ():
        if key in schema.get("properties", ()) or any(_matches(pattern, key) for pattern in patterns):
            continue
        if member is False:
            fitting = f", and matches none of {list(patterns)}" if patterns else ""
            yield ValidationError(f"The key {key!r} is not allowed{fitting}")
        else:
            yield from validator.descend(value[key], member, path=key)


def _multiple_of(validator: Any, step: float, value: Json, schema: Json) -> _Errors:
    """In decimal, since 19.99 is no multiple of 0.01 as floats divide."""
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError(f"{value!r} is not a multiple of {step}")


def _not_judged(validator: Any, member: Json, value: Json, schema: Json) -> _Errors:
    raise NotImplementedError


def _format_problem(error: Any) -> str:
    where = ".".join(map(str, error.absolute_path))
    given = repr(error.instance)
    # The value comes first in the message, so a long one would push out what is wrong with it.
    message = clip(error.message.replace(given, clip(given, 80)), 400)
    if error.validator == "format" and error.validator_value == "date":
        message += ", written YYYY-MM-DD"
    return f"{where}: {message}" if where else message
