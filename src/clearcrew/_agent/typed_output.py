"""Making a user's pydantic model from a reply, with its validators and serializers run once."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any, NamedTuple

from pydantic import BaseModel

from clearcrew._agent.structured_output import AnswerRejected, invalid_output, validate_reply
from clearcrew._json import Json, dumps
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.user_code import validate_once
from clearcrew._values import inspect_model, model_to_plain


class TypedOutput(NamedTuple):
    model: Any
    raw: str  # as JSON text, by alias
    plain: Json  # as JSON values, by field name


class _Piece(NamedTuple):
    field: str
    text: str
    is_row: bool


def describe_typed(model: BaseModel) -> TypedOutput:
    if inspect_model(type(model)).has_sets:
        return TypedOutput(model, dumps(model_to_plain(model)), model_to_plain(model, by_alias=False))
    return TypedOutput(model, model.model_dump_json(by_alias=True), model.model_dump(mode="json"))


async def validate_output(model: type[BaseModel], value: Json, call: Scope, key: str) -> TypedOutput:
    """Raises `AnswerRejected` if the value does not fit."""

    def validate() -> list[Any]:
        try:
            return list(describe_typed(validate_reply(model, value)))
        except AnswerRejected as rejected:
            raise ValueError(rejected.problem) from None

    try:
        return TypedOutput(*await validate_once(call, key, model, ascii(value), validate))
    except ValueError as error:
        if type(error) is not ValueError:  # a SetupError is one too
            raise
        raise invalid_output(str(error)) from None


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
