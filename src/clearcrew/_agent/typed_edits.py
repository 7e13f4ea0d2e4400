"""Validating an edit of a typed answer, so that no validator converts a value twice."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial
from typing import NamedTuple

from pydantic import BaseModel

from clearcrew._agent.structured_output import invalid_output
from clearcrew._agent.typed_output import TypedOutput, validate_output
from clearcrew._findings import Fault
from clearcrew._json import Json, to_text
from clearcrew._runtime.scope import Scope


class _Piece(NamedTuple):
    field: str
    text: str
    is_row: bool


def as_first_written(made_afresh: Collection[str], edited: Json, validated: Json, source: Json) -> Json:
    """An edited answer, with what the edit left alone as it was before validation, which must not apply twice.

    A default is left out again, unless its field is one of those `made_afresh` by a factory.
    """
    forms, restore = (edited, validated, source), partial(as_first_written, made_afresh)
    if all(isinstance(form, dict) for form in forms):
        is_renamed = not source.keys() <= validated.keys()
        if is_renamed and edited == validated:
            return source
        restored = dict(edited)
        for key in edited.keys() & validated.keys():
            if key in source:
                restored[key] = restore(edited[key], validated[key], source[key])
            elif edited[key] == validated[key] and key not in made_afresh and not is_renamed:
                del restored[key]
        return restored
    if all(isinstance(form, list) for form in forms) and len(validated) == len(source):
        unedited = list(map(restore, validated, validated, source)) if edited != validated else []
        moved = dict(zip(map(_row_key, validated), unedited, strict=False))
        rows = map(restore, *forms) if len(edited) == len(source) else edited
        return [moved.get(_row_key(member), row) for member, row in zip(edited, rows, strict=True)]
    return source if edited == validated else edited


async def validate_edit(
    model: type[BaseModel], before: Json, edited: Json, source: Json, call: Scope, key: str
) -> tuple[TypedOutput, Json]:
    """Validate `source`, which is `edited` as first written. Also return the one of them that counted."""
    typed = await validate_output(model, source, call, key)
    missed = None if source == edited else _missed_in_lists(edited, typed)
    if not missed:
        return typed, source
    # A validator that sorts a list makes `source` pair the wrong rows. The edit as it stands shows that.
    literal = await validate_output(model, edited, call, f"{key}.2")
    if _missed_in_lists(edited, literal).total() <= missed.total():
        return literal, edited
    if any(piece.is_row for piece in missed & Counter(_in_lists(before))):
        raise invalid_output("the type's validators would change rows that the edit left alone")
    return typed, source


def check_not_converted_again(model: type[BaseModel], before: Json, edited: Json, validated: Json) -> None:
    """A tool made the answer, so what its validators were first given is not known."""
    if not all(isinstance(form, dict) for form in (before, edited, validated)):
        return
    for name in before.keys() - model.model_computed_fields.keys():
        if before[name] == edited.get(name) != validated.get(name):
            raise Fault(
                "invalid-output",
                f"the validators of {model.__name__} would change {name!r}, which the edit left alone",
                f"Have the guardrail return a {model.__name__}, which is not validated again.",
            )


def is_converted_twice(source: Json, validated: Json, edited: Json, result: Json) -> bool:
    """Whether validation changed a number both as the model wrote it and as an edit left it."""
    forms = source, validated, edited, result
    if all(isinstance(form, dict) for form in forms):
        names = set(source).intersection(validated, edited, result)
        return any(is_converted_twice(*(form[name] for form in forms)) for name in names)
    if all(isinstance(form, list) and len(form) == len(source) for form in forms):
        return any(map(is_converted_twice, *forms))
    is_number = all(isinstance(form, int | float) for form in forms)
    return is_number and source != validated and edited != result


def holds_edit(validated: Json, typed: Json) -> bool:
    """Whether all that a person typed is in the validated answer."""
    if isinstance(validated, dict) and isinstance(typed, dict):
        return all(key in validated and holds_edit(validated[key], value) for key, value in typed.items())
    if isinstance(validated, list) and isinstance(typed, list):
        return len(validated) == len(typed) and all(map(holds_edit, validated, typed))
    return bool(validated == typed or to_text(validated) == to_text(typed))


def _missed_in_lists(edited: Json, typed: TypedOutput) -> Counter[_Piece]:
    """The edit's rows, and the values in them, that are not in the result."""
    return Counter(_in_lists(edited)) - Counter(_in_lists(json.loads(typed.raw)))


def _in_lists(value: Json, name: str = "", *, is_inside: bool = False) -> Iterator[_Piece]:
    if isinstance(value, dict):
        for key, member in value.items():
            if is_inside:
                yield _Piece(key, _row_key(member), is_row=False)
            yield from _in_lists(member, key, is_inside=is_inside)
    elif isinstance(value, list):
        for member in value:
            yield _Piece(name, _row_key(member), is_row=True)
            yield from _in_lists(member, name, is_inside=True)


def _row_key(row: Json) -> str:
    return json.dumps(row, sort_keys=True)
