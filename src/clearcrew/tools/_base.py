"""Defining a tool, as a class or from a function."""

from __future__ import annotations

import asyncio
import contextvars
import inspect
from collections.abc import Awaitable, Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from types import MethodType
from typing import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    Generic,
    ParamSpec,
    Self,
    TypedDict,
    TypeVar,
    Unpack,
    overload,
)

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, SecretStr

from clearcrew._console import warn
from clearcrew._help import document_fields
from clearcrew._json import Json, schema_of
from clearcrew._keys import register_keys, register_named_keys
from clearcrew._own_names import ServerId
from clearcrew._threads import call_user
from clearcrew._tool_names import wire_name
from clearcrew._types import SideEffect, ToolSpec, side_effect_of
from clearcrew.errors import SetupError
from clearcrew.tools._coerce import coerce_arguments, input_keys, input_schema
from clearcrew.tools._options import check_guards, check_keywords
from clearcrew.tools._signature import (
    ToolSignature,
    annotated_schema,
    read_signature,
    remember_local_names,
    return_type,
)

P = ParamSpec("P")
R = TypeVar("R")
# Covariant, so that type checkers find a common type for a list of tools with different signatures.
F_co = TypeVar("F_co", covariant=True)


@dataclass(frozen=True)
class ToolSource:
    """Where a tool comes from, if a server named it and not the user."""

    session: object
    server: str
    tool: str  # the server's name for it
    server_id: ServerId
    shared_name: str = ""  # the name that it gave up, since another tool had that too
    is_numbered: bool = False  # only its server's place in a list says which name the model sees


@document_fields
class BaseTool(BaseModel):
    """A tool that an agent can call. Subclass it and write `_run`, sync or async.

    The model's arguments are validated against `args_schema`, or else against the signature of `_run`.
    """

    model_config = ConfigDict(arbitrary_types_allowed=True, defer_build=True)
    # CrewAI's keywords, which get a warning and not an error.
    _ignored_keywords: ClassVar[frozenset[str]] = frozenset()

    name: str = Field(description="The name that the model calls the tool by.")
    description: str = Field(description="What the model is told about the tool.")
    args_schema: type[BaseModel] | None = Field(
        default=None, description="A pydantic model of the arguments. By default they follow the signature."
    )
    result_as_answer: bool = Field(
        default=False, description="Whether the tool's result is the task's output."
    )
    max_usage_count: int | None = Field(default=None, description="The most calls in one task.")
    idempotent: bool = Field(
        default=False, description="Whether a call is safe to run again after a crash or a timeout."
    )
    read_only: bool = Field(
        default=False, description="Whether a call has no side effect, so it may run again, and in `eval`."
    )
    allow_repeats: bool = Field(
        default=False,
        description="Whether a model may have the same side effect again, by making the same call.",
    )
    approve: bool | Callable[..., Any] = Field(
        default=False,
        description="Whether a person must approve each call, or a function of its arguments that says so.",
    )
    expires_after: float | timedelta | None = Field(
        default=None, description="How long a person has to decide, as seconds or a timedelta."
    )
    timeout: float | None = Field(default=None, gt=0, description="The most seconds for one call.")
    max_result_chars: int | None = Field(
        default=50_000, gt=0, description="The most characters of a result that the model sees."
    )
    cache_function: Callable[..., Any] | None = Field(
        default=None,
        repr=False,
        exclude=True,
        description="Accepted for CrewAI programs and never called, since results are not cached.",
    )

    def __init__(self, /, **keywords: Any) -> None:
        for name in sorted(keywords.keys() & self._ignored_keywords - type(self).model_fields.keys()):
            del keywords[name]
            warn(f"{type(self).__name__} ignores CrewAI's keyword {name!r}. Remove it.", stacklevel=2)
        self._check_names(keywords, [key for keys in input_keys(type(self)).values() for key in keys])
        classes = self._users_classes()
        if any(vars(kind).keys() & {"_run", "_arun"} for kind in classes):
            # A built-in tool's marks vouch for its own code only.
            declared = {name for kind in classes for name in inspect.get_annotations(kind)}
            inherited = [mark for mark in ("read_only", "idempotent") if mark not in declared]
            keywords = dict.fromkeys(inherited, False) | keywords
        super().__init__(**keywords)
        if classes:
            own = {name: value for kind in classes for name, value in vars(kind).items()}
            check_guards(type(self).__name__, own | vars(self), classes)
        register_keys(
            *(value.get_secret_value() for value in vars(self).values() if isinstance(value, SecretStr))
        )
        register_named_keys({name: value for name, value in vars(self).items() if isinstance(value, str)})

    if not TYPE_CHECKING:  # which would then take any attribute for a valid one

        def __setattr__(self, name: str, value: Any) -> None:
            if not name.startswith("_") and not hasattr(self, name):
                self._check_names({name: value}, type(self).model_fields)
            super().__setattr__(name, value)

        def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
            self._check_names(update or {}, type(self).model_fields)
            return super().model_copy(update=update, deep=deep)

    @classmethod
    def _check_names(cls, given: Mapping[str, Any], known: Collection[str]) -> None:
        if cls.model_config.get("extra", "forbid") == "forbid":
            check_keywords(cls.__name__, given, known)
        else:
            unknown = {name: value for name, value in given.items() if name not in known}
            check_guards(cls.__name__, unknown, cls._users_classes())

    @classmethod
    def _users_classes(cls) -> list[type]:
        inherited = BaseTool.__mro__
        return [c for c in cls.__mro__ if c not in inherited and not c.__module__.startswith("clearcrew.")]

    def __repr_args__(self) -> list[tuple[str, str]]:
        return [("name", self.name), ("description", self.description)]  # a subclass's field may be a key

    @classmethod
    def __pydantic_init_subclass__(cls, **keywords: Any) -> None:
        for name in vars(cls).keys() & {"_run", "_arun"}:
            remember_local_names(vars(cls)[name])

    def _run(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError

    def run(self, *args: Any, **kwargs: Any) -> Any:
        """Call the tool directly, outside any run and its record. An async tool is waited for."""
        value = self._function()(*args, **kwargs)
        return _wait_for(value) if inspect.isawaitable(value) else value

    async def arun(self, *args: Any, **kwargs: Any) -> Any:
        """As `run`, without blocking the event loop."""
        return await call_user(self._function(), *args, **kwargs)

    @property
    def _side_effect(self) -> SideEffect:
        return side_effect_of(read_only=self.read_only, idempotent=self.idempotent)

    @property
    def _asks_user(self) -> bool:
        """Whether a call is a question for the user, and runs no code."""
        return False

    @property
    def _server_source(self) -> ToolSource | None:
        return None

    def _check(self) -> None:
        """Raise SetupError if no call could succeed. The crew calls this before a run starts."""

    def _file_written(self, arguments: dict[str, Json]) -> tuple[str, str] | None:
        """The path and the text of the file that a call writes, for the built-in tools that write one."""
        return None

    def _function(self) -> Callable[..., Any]:
        """The function that a call of the tool runs."""
        if type(self)._run is not BaseTool._run:
            return self._run
        if arun := getattr(self, "_arun", None):
            return arun  # type: ignore[no-any-return]
        raise SetupError(f"The tool {self.name!r} does nothing. Give {type(self).__name__} a _run method.")

    def _is_miss(self, error: BaseException) -> bool:
        """Whether any new try may put this failure right, and not only the same call."""
        return False

    def _is_partial(self, result: str) -> bool:
        """Whether a result says that some of it could not be given as text."""
        return False

    def _signature(self) -> ToolSignature | None:
        """The function's parameters, if they are what describes the arguments."""
        return None if self.args_schema else read_signature(self._function())

    def _arguments(self) -> type[BaseModel] | None:
        """The pydantic model that the arguments are validated against, if there is one."""
        signature = self._signature()
        return signature.model if signature else self.args_schema

    def _returns(self) -> Any:
        """The declared type of the result, or Any."""
        return return_type(self._function())

    def _spec(self, *, with_notes: bool = True) -> ToolSpec:
        """The name, description and parameters that a model is sent.

        A run's identity holds the digest of the form without notes, such as `Annotated` texts, so that is fixed.
        """
        try:
            signature = self._signature()
            if with_notes:
                schema = annotated_schema(self._arguments())
            else:
                schema = schema_of(signature.named if signature else self.args_schema)
        except (PydanticUserError, NameError, AttributeError, TypeError, ValueError) as error:
            problem, fix = str(error).splitlines()[0].rstrip("."), " Use JSON types or pydantic models."
            if isinstance(error, NameError):
                fix = " Import or define it where the tool is written, and not only for type checkers."
            raise SetupError(
                f"The arguments of the tool {self.name!r} cannot be described to a model: "
                f"{problem}.{'' if type(error) is ValueError else fix}"
            ) from None
        parameters = {key: value for key, value in schema.items() if key != "description"}
        return ToolSpec(wire_name(self.name), self.description, parameters)

    def _describe_target(self, description: str, target: str) -> None:
        """Give a built-in tool a description that names its file or address, unless the user wrote one."""
        if "description" not in self.model_fields_set:
            self.description = description
            self.__dict__["_described"] = description, target

    def _own_words(self) -> str:
        """The user's part of a built-in tool's description, which a resumed run compares."""
        description, target = self.__dict__.get(
            "_described", (type(self).model_fields["description"].default, "")
        )
        return target if self.description == description else self.description

    def _coerce(self, given: dict[str, Json], *, strict: bool) -> dict[str, Json]:
        """The arguments in the types that the tool declares. Raises ValueError, in words for the model."""
        signature = self._signature()
        if signature and (fixed := signature.fixed.intersection(given)):
            raise ValueError(f"{min(fixed)}: There is no such argument")
        return coerce_arguments(given, input_schema(self._arguments()), strict=strict)

    def _keywords(self, given: dict[str, Json], validated: BaseModel | None) -> dict[str, Any]:
        """The values for the function, by name. `validated` is None for a tool without `_arguments`."""
        if validated is None:
            return given
        signature = self._signature()
        return signature.keywords(validated) if signature else dict(validated)

    def _bind(self, keywords: dict[str, Any]) -> Callable[[], Any]:
        """The call of the function with these values."""
        signature = self._signature()
        args, kwargs = signature.bind(keywords) if signature else ([], keywords)
        return partial(self._function(), *args, **kwargs)


class FunctionTool(BaseTool, Generic[F_co]):
    """The tool that `@tool` makes. It can still be called as the function."""

    func: Callable[..., Any] = Field(description="The decorated function.")

    def __call__(self: FunctionTool[Callable[P, R]], /, *args: P.args, **kwargs: P.kwargs) -> R:
        result: R = self.func(*args, **kwargs)
        return result

    def __set_name__(self, owner: type, name: str) -> None:
        function: Any = self.func
        first = next(iter(inspect.signature(function).parameters), "") if inspect.isfunction(function) else ""
        if first == "self" or isinstance(function, classmethod):
            setattr(owner, name, _MethodTool(self))

    def _function(self) -> Callable[..., Any]:
        return self.func

    def _spec(self, *, with_notes: bool = True) -> ToolSpec:
        spec, call = super()._spec(with_notes=with_notes), type(self.func).__call__
        note = inspect.getdoc(call) if with_notes and inspect.isfunction(call) and call.__doc__ else None
        if note and self.description == _default_description(self.func, self.name):  # of a callable object
            return spec._replace(description=f"{spec.description}\n{note}" if self.func.__doc__ else note)
        return spec


class _MethodTool:
    """A tool made of a method, in its class. It is bound as the method would be."""

    def __init__(self, unbound: FunctionTool[Any]) -> None:
        self._unbound = unbound

    def __get__(self, instance: object, owner: type | None = None) -> BaseTool:
        function: Any = self._unbound.func
        return self._unbound.model_copy(update={"func": function.__get__(instance, owner)})


class ToolOptions(TypedDict, total=False):
    """The fields of BaseTool, as keywords for a type checker."""

    name: str
    description: str
    args_schema: type[BaseModel] | None
    result_as_answer: bool
    max_usage_count: int | None
    idempotent: bool
    read_only: bool
    allow_repeats: bool
    approve: bool | Callable[..., Any]
    expires_after: float | timedelta | None
    timeout: float | None
    max_result_chars: int | None
    cache_function: Callable[..., Any] | None


@overload
def tool(function: Callable[P, R], /, **options: Unpack[ToolOptions]) -> FunctionTool[Callable[P, R]]: ...
@overload
def tool(
    tool_name: str | None = None, /, **options: Unpack[ToolOptions]
) -> Callable[[Callable[P, R]], FunctionTool[Callable[P, R]]]: ...
def tool(function_or_name: Callable[..., Any] | str | None = None, /, **options: Any) -> Any:
    """Make a tool of a function: `@tool`, `@tool("Name")` or `@tool(idempotent=True)`.

    Args:
        function_or_name: The function, sync or async, or the tool's name. A tool gives a copy of itself.
        name: The name that the model calls the tool by. By default, the function's name.
        description: What the model is told about the tool. By default, the function's docstring.
        args_schema: A pydantic model of the arguments. By default they follow the signature.
        result_as_answer: Whether the tool's result is the task's output.
        max_usage_count: The most calls in one task.
        idempotent: Whether a call is safe to run again after a crash or a timeout.
        read_only: Whether a call has no side effect, so it may run again, and in `eval`.
        allow_repeats: Whether a model may have the same side effect again, by making the same call.
        approve: Whether a person must approve each call, or a function of its arguments that says so.
        expires_after: How long a person has to decide, as seconds or a timedelta.
        timeout: The most seconds for one call.
        max_result_chars: The most characters of a result that the model sees. By default, 50,000.
        cache_function: Accepted for CrewAI programs and never called, since results are not cached.
    """
    check_keywords("@tool", options, BaseTool.model_fields)
    name = function_or_name if isinstance(function_or_name, str) else None

    def decorate(function: Any) -> BaseTool:
        if isinstance(function, partial) and isinstance(function.func, FunctionTool):
            fixed = partial(function.func.func, *function.args, **function.keywords)
            function = function.func.model_copy(update={"func": fixed})
        elif inspect.ismethod(function) and isinstance(inner := function.__func__, FunctionTool):
            function = inner.model_copy(update={"func": MethodType(inner.func, function.__self__)})
        if isinstance(function, BaseTool):
            return _with_options(function, ({"name": name} if name else {}) | options)
        return _from_function(function, name, options)

    return decorate if function_or_name is None or name is not None else decorate(function_or_name)


def _from_function(function: Any, name: str | None, options: dict[str, Any]) -> BaseTool:
    if isinstance(function, type) and issubclass(function, BaseTool):
        raise SetupError(f"{function.__name__} is a tool's class. Pass an instance: {function.__name__}().")
    if hasattr(function, "args_schema"):  # its own options, such as its schema, would be lost
        raise SetupError(f"{type(function).__name__} is another library's tool. Put it in tools= as it is.")
    if isinstance(function, staticmethod):
        function = function.__func__
    plain = function.__func__ if isinstance(function, classmethod) else function
    if not callable(plain):
        raise SetupError(f"@tool takes a function, a tool or a name, not {type(function).__name__}.")
    remember_local_names(plain)
    unwrapped = plain.func if isinstance(plain, partial) else plain
    name = getattr(unwrapped, "__name__", type(unwrapped).__name__) if name is None else name
    defaults: dict[str, Any] = {"name": name, "description": _default_description(unwrapped, name)}
    owner = getattr(unwrapped, "__self__", unwrapped)  # `other_tool.run` must not get round an approval
    if isinstance(owner, BaseTool) and owner.approve:  # a function of the other tool's arguments may not fit
        defaults["approve"] = True
    made: FunctionTool[Any] = FunctionTool(func=plain, **defaults | options)
    made.func = function
    return made


def _default_description(function: Callable[..., Any], name: str) -> str:
    return inspect.getdoc(function) or name.replace("_", " ")


def _with_options(original: BaseTool, options: dict[str, Any]) -> BaseTool:
    """A copy that keeps what `options` does not change, `approve` above all."""
    checked = BaseTool(**{"name": original.name, "description": original.description} | options)
    return original.model_copy(update={option: getattr(checked, option) for option in options})


def _wait_for(awaitable: Awaitable[Any]) -> Any:
    """Wait for an async tool from sync code, even if this thread is running an event loop."""

    async def wait() -> Any:
        return await awaitable

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:  # a thread runs only one loop
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(contextvars.copy_context().run, asyncio.run, wait()).result()
    return asyncio.run(wait())
