"""A flow's state: making it, and filling it from the inputs."""

from __future__ import annotations

import functools
import typing
import uuid
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from pydantic import BaseModel, Field, ValidationError, create_model

from clearcrew._json import Json
from clearcrew._text import format_list, suggest
from clearcrew._values import TAG, class_name, decode, fields_of
from clearcrew.errors import SetupError
from clearcrew.flow._layouts import UNSET, is_data, layout_of


def new_state(kind: Any, inputs: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """A state, and the inputs as its types.

    `kind` is a pydantic class, an instance of one, a dict to begin with, or else stands for an empty dict.
    """
    state: Any
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        required = [name for name, field in kind.model_fields.items() if field.is_required()]
        given = _fields_given(kind, inputs)
        if missing := [name for name in required if name not in given]:
            raise SetupError(
                f"{kind.__name__} has no default for {format_list(missing)}. Give one, or an input."
            )
        state = _validate(_with_id(kind), inputs)
        return state, {name: value for name, value in fields_of(state).items() if name in given}
    if isinstance(kind, BaseModel):
        state = _with_id(type(kind)).model_construct(**_copy_values(fields_of(kind)))
        for name, value in (kind.__pydantic_private__ or {}).items():
            setattr(state, name, copy_if_data(value))
    else:
        state = {"id": _new_id()} | _copy_values(kind if isinstance(kind, dict) else {})
    return state, validate_inputs(state, inputs)


def blank_state(kind: Any, shell: Json) -> Any:
    """A state for a record to fill. No validator or default factory runs, except for a field that is new."""
    kind = type(kind) if isinstance(kind, BaseModel) else kind
    if not (isinstance(kind, type) and issubclass(kind, BaseModel)):
        return new_state(kind, {})[0]
    model = _with_id(kind)
    return decode({"value": {}} | shell | {TAG: class_name(model)}, [model])


def copy_state(state: Any) -> Any:
    return None if state is None else new_state(state, {})[0]


def copy_if_data(value: Any) -> Any:
    """Data is copied. Other objects, such as a model or a database's client, are there to be shared."""
    return deepcopy(value) if is_data(value) else value


def _copy_values(values: dict[str, Any]) -> dict[str, Any]:
    """All at once if that can be done, so that what two of them share stays one object."""
    if is_data(values):
        return deepcopy(values)
    return {name: copy_if_data(value) for name, value in values.items()}


def declared_state(flow: type) -> Any:
    """The class in the brackets of `Flow[...]`, or `dict`."""
    bases = (base for kind in flow.__mro__ for base in vars(kind).get("__orig_bases__", ()))
    return next((arg for base in bases for arg in typing.get_args(base) if isinstance(arg, type)), dict)


def _new_id() -> str:
    return str(uuid.uuid4())


@functools.lru_cache(maxsize=256)
def _with_id(model: type[BaseModel]) -> type[BaseModel]:
    if "id" in model.model_fields:
        return model
    field = (str, Field(default_factory=_new_id))
    return create_model(model.__name__, __base__=model, __module__=model.__module__, id=field)


def _validate(model: type[BaseModel], values: Mapping[str, Any]) -> BaseModel:
    try:
        return model.model_validate(dict(values), by_name=True)
    except ValidationError as error:
        problems = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise SetupError(f"The inputs do not fit {model.__name__}. {problems}") from None


def _aliases(model: type[BaseModel]) -> dict[str, str]:
    """The names of the fields, by the other names that an input may have."""
    fields = model.model_fields.items()
    return {field.validation_alias: name for name, field in fields if isinstance(field.validation_alias, str)}


def _fields_given(model: type[BaseModel], inputs: Mapping[str, Any]) -> list[str]:
    aliases = _aliases(model)
    return [aliases.get(name, name) for name in inputs]


def state_id(state: Any) -> Any:
    return getattr(state, "id", None) if isinstance(state, BaseModel) else state.get("id")


def validate_inputs(state: Any, inputs: Mapping[str, Any]) -> dict[str, Any]:
    """The inputs as the types of a state that has been made already."""
    if not (inputs and isinstance(state, BaseModel)):
        return dict(inputs)
    model = type(state)
    given = _fields_given(model, inputs)
    # Left out, a default is not validated, and programs do write `name: str = None`.
    own = {
        name: value
        for name, value in fields_of(state).items()
        if name not in given
        and (name not in model.model_fields or value is not model.model_fields[name].default)
    }
    valid = fields_of(_validate(model, own | dict(inputs)))
    return {name: valid[name] for name in given if name in valid}


def ignored_inputs(state: Any, inputs: Mapping[str, Any]) -> list[str]:
    """A warning for each input that the state has no field for."""
    if not isinstance(state, BaseModel):
        return []
    model = type(state)
    known = [*fields_of(state), *_aliases(model)]
    return [
        f"{model.__name__} has no field {name!r}, so that input is ignored.{suggest(name, known)}"
        for name in inputs
        if name not in known and model.model_config.get("extra") != "allow"
    ]


def update_state(state: Any, entries: Mapping[Any, Any]) -> None:
    """Set fields, or other entries of the state's layout, with no validation."""
    layout = layout_of(state)
    assert layout
    unset = {UNSET + name for name in entries if isinstance(name, str)}
    kept = {key: value for key, value in layout.read(state)[1].items() if key not in unset}
    layout.write(state, [], kept | dict(entries))
