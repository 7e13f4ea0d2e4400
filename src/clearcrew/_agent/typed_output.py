"""Making a user's pydantic model from a reply, with its validators and serializers run once."""

from __future__ import annotations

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
