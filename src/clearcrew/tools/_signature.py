"""Reading a function's signature as a tool's arguments, and calling the function with them."""

from __future__ import annotations

import inspect
import operator
import re
import sys
import typing
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial, reduce
from inspect import Parameter
from types import FrameType, MethodType, SimpleNamespace, UnionType
from typing import Annotated, Any, get_args, get_origin
from weakref import WeakKeyDictionary

import typing_extensions
from pydantic import BaseModel, ConfigDict, Field, create_model
from pydantic.fields import FieldInfo

from clearcrew._forks import cached_property
from clearcrew._json import Json, schema_of

_VARIADIC = Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD
_local_names: WeakKeyDictionary[Callable[..., Any], dict[str, Any]] = WeakKeyDictionary()


@dataclass(frozen=True)
class ToolSignature:
    """The parameters that a model fills in."""

    parameters: Mapping[str, Parameter]
    fixed: frozenset[str]  # the keywords of a partial, which are not the model's to change
    model: type[BaseModel]
    named: type[BaseModel]  # the same, without what `*args` and `**kwargs` add
    by_position: bool  # a decorator passes on no keywords

    def keywords(self, fields: BaseModel) -> dict[str, Any]:
        """The values by name. A plain default is left to Python, since pydantic would pass a copy of it."""
        values = {}
        for name, (key, field) in zip(self.parameters, self.model.__pydantic_fields__.items(), strict=True):
            default = (
                Parameter.empty if key in fields.__pydantic_fields_set__ else self.parameters[name].default
            )
            if default is Parameter.empty or field.validate_default or isinstance(default, FieldInfo):
                values[name] = fields.__dict__[key]
        return values | (fields.__pydantic_extra__ or {})

    @cached_property
    def _takes_all_by_name(self) -> bool:
        kinds = {parameter.kind for parameter in self.parameters.values()}
        return not self.by_position and not kinds & {Parameter.POSITIONAL_ONLY, Parameter.VAR_POSITIONAL}

    def bind(self, keywords: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """The positional and the keyword arguments of a call."""
        args: list[Any] = []
        kwargs = dict(keywords)
        if self._takes_all_by_name:
            return args, kwargs
        star = next((p.name for p in self.parameters.values() if p.kind is p.VAR_POSITIONAL), None)
        rest = kwargs.pop(star, ()) if star else ()
        by_position = self.by_position or bool(rest)
        for name, parameter in self.parameters.items():
            kind = parameter.kind
            if kind is Parameter.POSITIONAL_ONLY or (by_position and kind is Parameter.POSITIONAL_OR_KEYWORD):
                args.append(kwargs.pop(name, parameter.default))
        return [*args, *rest], kwargs


def read_signature(function: Callable[..., Any]) -> ToolSignature:
    """Raises ValueError, NameError or one of pydantic's errors if a model could not fill it in."""
    if isinstance(function, MethodType):  # by its function, so that the cache keeps no instance alive
        return _cached_signature(function.__func__, True)
    try:
        hash(function)
    except TypeError:
        return _cached_signature(type(function).__call__, True)
    return _cached_signature(function, False)


@lru_cache(maxsize=1024)
def annotated_schema(model: type[BaseModel]) -> dict[str, Json]:
    """A model's schema, with the texts of `Annotated[int, "How many"]` as descriptions."""
    schema = dict(schema_of(model))
    for name, field in model.model_fields.items():
        name, properties = field.alias or name, schema.get("properties", {})
        text = _first_text(field.metadata) or _annotated_text(field.annotation)
        if text and name in properties and "description" not in properties[name]:
            schema["properties"] = properties | {name: properties[name] | {"description": text}}
    return schema


def return_type(function: Callable[..., Any]) -> Any:
    """The declared type of a function's result, or Any."""
    source = _source(function)
    is_function = inspect.isfunction(source) and source.__name__ != "__init__"
    return _cached_return_type(source) if is_function else Any


def remember_local_names(function: Callable[..., Any]) -> None:
    """Keep the local classes that postponed annotations name. They are gone once the enclosing function returns."""
    source = _source(function)
    if not inspect.isfunction(source) or "." not in source.__qualname__:
        return
    names = _local_names.setdefault(source, {})
    frame: FrameType | None = sys._getframe(1)
    while frame:
        encloses = source.__qualname__.startswith(f"{frame.f_code.co_qualname}.")
        if encloses and frame.f_globals is source.__globals__:
            _add_mentioned(source.__annotations__, frame.f_locals, names)
        frame = frame.f_back


def _add_mentioned(annotations: Mapping[str, Any], found: Mapping[str, Any], names: dict[str, Any]) -> None:
    for word in re.findall(r"\w+", str(list(annotations.values()))):
        if word in found and word not in names:
            names[word] = found[word]
            if isinstance(found[word], type):  # its fields may be postponed too
                _add_mentioned(getattr(found[word], "__annotations__", {}), found, names)


@lru_cache(maxsize=1024)
def _cached_signature(function: Callable[..., Any], is_bound: bool) -> ToolSignature:
    declared = _declared_parameters(function)
    if is_bound and declared and declared[0].kind not in _VARIADIC:
        declared = declared[1:]
    fixed = frozenset(function.keywords if isinstance(function, partial) else ())
    takes_any = any(parameter.kind is Parameter.VAR_KEYWORD for parameter in declared)
    source = _source(function)
    if not is_bound and declared and str(declared[0]) == "self":
        raise ValueError("It is a method, so take it from an instance of its class")
    named = [
        p.replace(annotation=_hint_of(p, source))
        for p in declared
        if p.name not in fixed and p.kind not in _VARIADIC
    ]
    added = [
        each
        for p in declared
        if p.kind in _VARIADIC
        for each in _spelt_out(p, source, takes_any)
        if each.name not in fixed
    ]
    model = named_model = _model_of(named, takes_any, source)
    if added:
        is_open = takes_any and added[-1].kind is Parameter.VAR_POSITIONAL
        model = _model_of(named + added, is_open, source)
    parameters = {parameter.name: parameter for parameter in named + added}
    return ToolSignature(parameters, fixed, model, named_model, _takes_no_keywords(function))


def _hint_of(parameter: Parameter, source: Any) -> Any:
    return Any if parameter.annotation is parameter.empty else _resolve(parameter.annotation, source)


def _spelt_out(variadic: Parameter, source: Any, takes_any: bool) -> list[Parameter]:
    """`*args` as one list, and `**kwargs: Unpack[Options]` as its keywords."""
    try:
        hint = _hint_of(variadic, source)
    except NameError:  # the tool works without it
        return []
    if variadic.kind is Parameter.VAR_POSITIONAL:
        if isinstance(hint, typing.ParamSpecArgs) or (takes_any and hint is Any):  # it only passes a call on
            return []
        return [variadic.replace(annotation=Annotated[list[hint], Field(default_factory=list)])]  # type: ignore[valid-type]
    if get_origin(hint) not in (typing.Unpack, typing_extensions.Unpack):
        return []
    [options] = get_args(hint)
    keywords = []
    for name, member in typing.get_type_hints(options, include_extras=True).items():
        mark = get_origin(member)
        is_required = mark is typing.Required or (
            name in options.__required_keys__ and mark is not typing.NotRequired
        )
        member = get_args(member)[0] if mark in (typing.Required, typing.NotRequired) else member
        default = Parameter.empty if is_required else None
        keywords.append(Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=member))
    return keywords


def _model_of(parameters: list[Parameter], takes_any: bool, source: Any) -> type[BaseModel]:
    # Under aliases, since pydantic keeps names such as `schema` and `copy` for itself.
    fields: dict[str, Any] = {
        f"parameter_{position}_": (
            Annotated[p.annotation, Field(alias=p.name)],
            ... if p.default is p.empty else p.default,
        )
        for position, p in enumerate(parameters)
    }
    model = create_model(
        "Arguments", __config__=ConfigDict(extra="allow" if takes_any else "forbid"), **fields
    )
    if not model.__pydantic_complete__:  # a class in it has postponed annotations of its own
        model.model_rebuild(_types_namespace=_names_around(source))
    return model


def _takes_no_keywords(function: Callable[..., Any]) -> bool:
    code = getattr(function, "__code__", None)
    if code is None or not hasattr(function, "__wrapped__"):
        return False
    return bool(code.co_flags & inspect.CO_VARARGS) and not code.co_flags & inspect.CO_VARKEYWORDS


def _declared_parameters(function: Callable[..., Any]) -> list[Parameter]:
    """Those of the function under its decorators, unless a decorator takes other ones, as one that injects does."""

    def takes_its_own(wrapper: Callable[..., Any]) -> bool:
        if not inspect.isfunction(wrapper):
            return hasattr(wrapper, "__signature__")
        own = inspect.signature(wrapper, follow_wrapped=False).parameters
        passes_on = any(parameter.kind in _VARIADIC for parameter in own.values())
        return not passes_on and list(own) != list(inspect.signature(wrapper).parameters)

    outermost = inspect.unwrap(function, stop=takes_its_own)
    is_wrapper = inspect.isfunction(outermost) and hasattr(outermost, "__wrapped__")
    signature = (
        inspect.signature(outermost, follow_wrapped=False) if is_wrapper else inspect.signature(function)
    )
    return list(signature.parameters.values())


@lru_cache(maxsize=1024)
def _cached_return_type(function: Callable[..., Any]) -> Any:
    with suppress(Exception):  # it may name what is imported only for type checkers
        return _resolve(function.__annotations__["return"], function)
    return Any


def _source(function: Any) -> Any:
    """The function whose author wrote the annotations."""
    function = inspect.unwrap(function)
    if isinstance(function, partial):
        return _source(function.func)
    if inspect.ismethod(function):
        return _source(function.__func__)
    inner = function.__init__ if isinstance(function, type) else type(function).__call__  # type: ignore[misc]
    return inspect.unwrap(inner) if inspect.isfunction(inner) else function


def _names_around(source: Any) -> dict[str, Any]:
    if not inspect.isfunction(source):
        return {}
    return source.__globals__ | _local_names.get(source, {})


def _resolve(annotation: Any, source: Any) -> Any:
    """One annotation at a time, so that one which no model sees cannot spoil the others."""
    names = _names_around(source)
    holder = SimpleNamespace(__annotations__={"hint": annotation})
    hint = typing.get_type_hints(holder, names, {}, include_extras=True)["hint"]
    return hint if sys.version_info >= (3, 12) else _with_portable_dicts(hint, names, ())


def _with_portable_dicts(hint: Any, names: dict[str, Any], within: tuple[Any, ...]) -> Any:
    """Before Python 3.12, pydantic refuses `typing.TypedDict` and takes only that of typing_extensions."""
    if typing.is_typeddict(hint) and hint not in within:
        fields = {}
        for name, member in typing.get_type_hints(hint, localns=names, include_extras=True).items():
            member = _with_portable_dicts(member, names, (*within, hint))
            is_marked = get_origin(member) in (typing.Required, typing.NotRequired)
            fields[name] = (
                member if is_marked or name in hint.__required_keys__ else typing.NotRequired[member]
            )
        make: Any = typing_extensions.TypedDict
        portable = make(hint.__name__, fields)
        portable.__doc__ = hint.__doc__
        return portable
    old = get_args(hint)
    new = tuple(_with_portable_dicts(member, names, within) for member in old)
    if all(map(operator.is_, old, new)):
        return hint
    if get_origin(hint) is UnionType:
        return reduce(operator.or_, new)
    return get_origin(hint)[new if len(new) > 1 else new[0]]


def _first_text(notes: Iterable[Any]) -> str | None:
    return next((note for note in notes if isinstance(note, str)), None)


def _annotated_text(hint: Any) -> str | None:
    if get_origin(hint) is Annotated:
        return _first_text(hint.__metadata__)
    if get_origin(hint) in (typing.Union, UnionType):
        return next(filter(None, map(_annotated_text, get_args(hint))), None)
    return None
