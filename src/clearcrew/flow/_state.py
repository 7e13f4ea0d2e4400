"""A flow's state: making it, and filling it from the inputs."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import typing
import uuid
from collections.abc import Iterable, Mapping
from copy import deepcopy
from types import UnionType
from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel, Field, ValidationError, create_model
from pydantic.fields import FieldInfo
from pydantic_core import PydanticUndefined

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
    if not (model := _model_of(kind)):
        return new_state(kind, {})[0]
    model = _with_id(model)
    return decode({"value": {}} | shell | {TAG: class_name(model)}, [model])


def copy_state(state: Any) -> Any:
    return None if state is None else new_state(state, {})[0]


def renew_id(state: Any) -> None:
    """Give a copy an id of its own, if the one that it has was generated."""
    with contextlib.suppress(ValueError):
        if uuid.UUID(str(old := state_id(state))).version == 4:
            update_state(state, {"id": type(old)(_new_id())})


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


def _paths(name: str, field: FieldInfo) -> list[AliasPath]:
    """The places among the inputs that a field is read from, the one that wins first."""
    alias = field.validation_alias
    aliases = alias.choices if isinstance(alias, AliasChoices) else [alias] if alias else []
    return [AliasPath(each) if isinstance(each, str) else each for each in (*aliases, name)]


def _sources(model: type[BaseModel], inputs: Mapping[str, Any]) -> dict[str, AliasPath]:
    """Where each field that the inputs give is read from."""
    given = dict(inputs)
    return {
        name: path
        for name, field in model.model_fields.items()
        for path in reversed(_paths(name, field))
        if path.search_dict_for_path(given) is not PydanticUndefined
    }


def _fields_given(model: type[BaseModel], inputs: Mapping[str, Any]) -> list[str]:
    return list(dict.fromkeys([*_sources(model, inputs), *inputs]))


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
    if _read_by_validators(model) & inputs.keys():  # which may have put them in any field
        given += [name for name, value in fields_of(state).items() if valid.get(name) != value]
    return {name: valid[name] for name in given if name in valid}


def has_field(kind: Any, name: str) -> bool:
    """Whether a state of this kind declares the name."""
    model = _model_of(kind)
    return name in (model.model_fields if model else kind if isinstance(kind, dict) else ())


def _model_of(kind: Any) -> type[BaseModel] | None:
    kind = type(kind) if isinstance(kind, BaseModel) else kind
    return kind if isinstance(kind, type) and issubclass(kind, BaseModel) else None


def refuse_dropped_inputs(kind: Any, inputs: Mapping[str, Any]) -> None:
    """pydantic drops a value that has no field, so that a misspelt `dry_run` would leave its default."""
    if model := _model_of(kind):
        _refuse_dropped(_with_id(model), inputs)


def _refuse_dropped(model: type[BaseModel], inputs: Mapping[str, Any]) -> None:
    sources = _sources(model, inputs)
    # A model that says what to do with other keys has been asked for that by name.
    if model.model_config.get("extra") not in ("allow", "ignore"):
        read = {path.path[0] for path in sources.values()} | _read_by_validators(model)
        fields = model.model_fields.items()
        names = {str(path.path[0]): name for name, field in fields for path in _paths(name, field)}
        for key in (key for key in inputs if key not in read):
            if names.get(key) in sources:
                raise SetupError(f"{model.__name__}.{names[key]} is given twice. Remove {key!r}.")
            if key in names:
                raise SetupError(f"{key!r} lacks the part that {model.__name__}.{names[key]} is read from.")
            raise _no_field(model, key, names)
    for name, path in sources.items():
        _refuse_dropped_inside(model.model_fields[name].annotation, path.search_dict_for_path(dict(inputs)))


def _refuse_dropped_inside(annotation: Any, value: Any) -> None:
    """Follows unions, lists and dicts to the models, dataclasses and typed dicts in them."""
    origin = typing.get_origin(annotation)
    inner = [arg for arg in typing.get_args(annotation) if arg not in (type(None), ...)]
    if origin is None and (model := _model_of(annotation)) and isinstance(value, Mapping):
        if not model.__pydantic_root_model__:
            _refuse_dropped(model, value)
    elif isinstance(value, Mapping) and (fields := _declared_fields(annotation)):
        for key, member in value.items():
            if key not in fields:
                raise _no_field(annotation, key, fields)
            _refuse_dropped_inside(fields[key], member)
    elif origin is typing.Annotated:
        _refuse_dropped_inside(inner[0], value)
    elif origin in (typing.Union, UnionType):
        _refuse_dropped_by_all(inner, value)
    elif origin in (dict, Mapping) and inner and isinstance(value, Mapping):
        for member in value.values():
            _refuse_dropped_inside(inner[-1], member)
    elif len(inner) == 1 and isinstance(value, list | tuple):
        for member in value:
            _refuse_dropped_inside(inner[0], member)


def _refuse_dropped_by_all(choices: list[Any], value: Any) -> None:
    """Which of a union's types takes the value is left to pydantic, but one of them must have room for it."""
    errors = []
    for choice in choices:
        if choice not in (str, int, float, bool):
            try:
                _refuse_dropped_inside(choice, value)
                return
            except SetupError as error:
                errors.append(error)
    if errors:
        raise errors[0]


def _declared_fields(kind: Any) -> dict[str, Any]:
    """Those of a plain dataclass or a `TypedDict`, with their types. Empty if pydantic may read other keys."""
    is_plain = dataclasses.is_dataclass(kind) or hasattr(kind, "__required_keys__")
    if not is_plain or hasattr(kind, "__pydantic_config__") or hasattr(kind, "__pydantic_fields__"):
        return {}
    try:
        hints = typing.get_type_hints(kind, include_extras=True)
    except NameError:  # a type that is local to a function
        hints = dict.fromkeys(getattr(kind, "__dataclass_fields__", kind.__annotations__))
    defaults = (getattr(kind, name, None) for name in hints)
    marks = (mark for hint in hints.values() for mark in getattr(hint, "__metadata__", ()))
    has_alias = any(isinstance(each, FieldInfo) and each.validation_alias for each in (*defaults, *marks))
    return {} if has_alias else hints


def _no_field(kind: type, key: Any, names: Iterable[str]) -> SetupError:
    hint = suggest(str(key), names) or " Remove it, or add the field."
    return SetupError(f"{kind.__name__} has no field {key!r}.{hint}")


def _read_by_validators(model: type[BaseModel]) -> set[str]:
    """The keys that stand in the code of the validators which see the inputs first, as to rename one."""
    validators = model.__pydantic_decorators__.model_validators.values()
    codes = [getattr(each.func, "__code__", None) for each in validators if each.info.mode != "after"]
    return {constant for code in codes if code for constant in code.co_consts if isinstance(constant, str)}


def update_state(state: Any, entries: Mapping[Any, Any]) -> None:
    """Set fields, or other entries of the state's layout, with no validation."""
    layout = layout_of(state)
    assert layout
    unset = {UNSET + name for name in entries if isinstance(name, str)}
    kept = {key: value for key, value in layout.read(state)[1].items() if key not in unset}
    layout.write(state, [], kept | dict(entries))
