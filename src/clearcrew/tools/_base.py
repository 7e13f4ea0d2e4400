"""Defining a tool, as a class or from a function."""

from __future__ import annotations

import asyncio
import contextvars
import inspect
import re
import warnings
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from typing import Annotated, Any, Generic, ParamSpec, TypedDict, TypeVar, Unpack, overload

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, create_model

from clearcrew._help import document_fields
from clearcrew._json import Json, schema_of
from clearcrew._text import digest, suggest
from clearcrew._threads import call_user
from clearcrew._types import ToolSpec
from clearcrew.errors import ClearCrewWarning, SetupError

P = ParamSpec("P")
R = TypeVar("R")
# Covariant, so that type checkers find a common type for a list of tools with different signatures.
F_co = TypeVar("F_co", covariant=True)


@document_fields
class BaseTool(BaseModel):
    """A tool that an agent can call. Subclass it and write `_run`, sync or async.

    The model's arguments are validated against `args_schema`, or else against the signature of `_run`.
    """

    model_config = ConfigDict(arbitrary_types_allowed=True, defer_build=True)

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
    approve: bool = Field(default=False, description="Whether a person must approve each call.")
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
        super().__init__(**keywords)
        if "extra" not in self.model_config:  # pydantic would drop them without a word
            fields = type(self).model_fields
            for name in sorted(keywords.keys() - fields.keys() - {f.alias for f in fields.values()}):
                warnings.warn(
                    f"{type(self).__name__} has no keyword {name!r}, so it is ignored.{suggest(name, fields)}",
                    ClearCrewWarning,
                    stacklevel=2,
                )

    def _run(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError

    def run(self, *args: Any, **kwargs: Any) -> Any:
        """Call the tool directly, outside any run and its record. An async tool is waited for."""
        value = self._function()(*args, **kwargs)
        return _wait_for(value) if inspect.isawaitable(value) else value

    async def arun(self, *args: Any, **kwargs: Any) -> Any:
        """As `run`, without blocking the event loop."""
        return await call_user(self._function(), *args, **kwargs)

    def _check(self) -> None:
        """Raise SetupError if no call could succeed. The crew calls this before a run starts."""

    def _function(self) -> Callable[..., Any]:
        """The function that a call of the tool runs."""
        if type(self)._run is not BaseTool._run:
            return self._run
        if arun := getattr(self, "_arun", None):
            return arun  # type: ignore[no-any-return]
        raise SetupError(f"The tool {self.name!r} does nothing. Give {type(self).__name__} a _run method.")

    def _arguments(self) -> type[BaseModel]:
        """The pydantic model that the arguments are validated against."""
        function = self._function()
        return self.args_schema or _model_from_signature(
            getattr(function, "__func__", function), inspect.ismethod(function)
        )

    def _returns(self) -> Any:
        """The declared type of the result, or Any."""
        function = self._function()
        return _return_type(getattr(function, "__func__", function))

    def _spec(self) -> ToolSpec:
        """The name, description and parameters that a model is sent."""
        try:
            parameters = {k: v for k, v in schema_of(self._arguments()).items() if k != "description"}
        except (PydanticUserError, NameError) as error:
            raise SetupError(
                f"The arguments of the tool {self.name!r} cannot be described to a model: "
                f"{str(error).splitlines()[0]} Use JSON types or pydantic models."
            ) from None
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

    def _validated(self, arguments: dict[str, Json]) -> dict[str, Any]:
        """The keywords to call the function with. Raises ValueError, in words for the model."""
        model = self._arguments()
        fields = model.model_validate(arguments)
        if self.args_schema:
            return dict(fields)
        return {
            model.model_fields[name].alias or name: value
            for name, value in fields
            if name in model.model_fields
        } | (fields.model_extra or {})


class FunctionTool(BaseTool, Generic[F_co]):
    """The tool that `@tool` makes. It can still be called as the function."""

    func: Callable[..., Any] = Field(description="The decorated function.")

    def __call__(self: FunctionTool[Callable[P, R]], /, *args: P.args, **kwargs: P.kwargs) -> R:
        result: R = self.func(*args, **kwargs)
        return result

    def _function(self) -> Callable[..., Any]:
        return self.func


class ToolOptions(TypedDict, total=False):
    """The fields of BaseTool, as keywords for a type checker."""

    name: str
    description: str
    args_schema: type[BaseModel] | None
    result_as_answer: bool
    max_usage_count: int | None
    idempotent: bool
    approve: bool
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
        function_or_name: The function, sync or async, or the tool's name.
        name: The name that the model calls the tool by. By default, the function's name.
        description: What the model is told about the tool. By default, the function's docstring.
        args_schema: A pydantic model of the arguments. By default they follow the signature.
        result_as_answer: Whether the tool's result is the task's output.
        max_usage_count: The most calls in one task.
        idempotent: Whether a call is safe to run again after a crash or a timeout.
        approve: Whether a person must approve each call.
        timeout: The most seconds for one call.
        max_result_chars: The most characters of a result that the model sees. By default, 50,000.
        cache_function: Accepted for CrewAI programs and never called, since results are not cached.
    """
    if unknown := options.keys() - BaseTool.model_fields.keys():
        raise SetupError(
            f"@tool has no option {min(unknown)!r}. It takes: {', '.join(BaseTool.model_fields)}."
        )

    def decorate(function: Callable[..., Any]) -> FunctionTool[Callable[..., Any]]:
        unwrapped = function.func if isinstance(function, partial) else function
        if isinstance(function_or_name, str):
            name = function_or_name
        else:
            name = getattr(unwrapped, "__name__", type(unwrapped).__name__)
        defaults: dict[str, Any] = {
            "name": name,
            "description": inspect.getdoc(unwrapped) or name.replace("_", " "),
        }
        return FunctionTool(func=function, **defaults | options)

    return decorate(function_or_name) if callable(function_or_name) else decorate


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


@lru_cache(maxsize=1024)
def wire_name(name: str) -> str:
    """A tool's name in a form that every provider accepts."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", name.lower() if " " in name else name).strip("_")
    if not re.match(r"[A-Za-z]", plain):
        plain = f"tool_{plain}"
    return plain if len(plain) <= 64 and name.isascii() else f"{plain[:55]}_{digest(name)[:8]}"


@lru_cache(maxsize=1024)
def _model_from_signature(function: Callable[..., Any], is_method: bool) -> type[BaseModel]:
    parameters = list(inspect.signature(function, eval_str=True).parameters.values())[is_method:]
    if isinstance(function, partial):  # what the user has fixed is not the model's to change
        parameters = [parameter for parameter in parameters if parameter.name not in function.keywords]
    if any(parameter.kind is parameter.POSITIONAL_ONLY for parameter in parameters):
        raise SetupError(
            f"A tool gets its arguments by name. Take the `/` out of the signature of {function!r}."
        )
    fields: dict[str, Any] = {}
    for position, parameter in enumerate(parameters):
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            # Under an alias, since pydantic keeps names such as `schema` and `copy` for itself.
            hint: Any = Annotated[
                Any if parameter.annotation is parameter.empty else parameter.annotation,
                Field(alias=parameter.name),
            ]
            fields[f"p{position}"] = hint, ... if parameter.default is parameter.empty else parameter.default
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    return create_model(
        "Arguments", __config__=ConfigDict(extra="allow" if takes_any else "forbid"), **fields
    )


@lru_cache(maxsize=1024)
def _return_type(function: Callable[..., Any]) -> Any:
    try:
        declared = inspect.signature(function, eval_str=True).return_annotation
    except NameError:
        return Any
    if declared is inspect.Signature.empty:
        return Any
    return type(None) if declared is None else declared
