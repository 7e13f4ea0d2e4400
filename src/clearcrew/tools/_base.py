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
from typing import Annotated, Any, overload

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, create_model

from clearcrew._json import Json, schema_of
from clearcrew._text import digest, suggest
from clearcrew._threads import call_user
from clearcrew._types import ToolSpec
from clearcrew.errors import ClearCrewWarning, SetupError


class BaseTool(BaseModel):
    """Subclass it and write `_run`, sync or async. Arguments follow `args_schema`, else `_run`'s signature."""

    model_config = ConfigDict(arbitrary_types_allowed=True, defer_build=True)

    name: str
    description: str
    args_schema: type[BaseModel] | None = None
    result_as_answer: bool = False
    max_usage_count: int | None = None
    idempotent: bool = False
    approve: bool = False
    timeout: float | None = Field(default=None, gt=0)
    max_result_chars: int | None = Field(default=50_000, gt=0)
    # CrewAI asks it whether a result may be reused. None is reused here, so it is never asked.
    cache_function: Callable[..., Any] | None = Field(default=None, repr=False, exclude=True)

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
        return _waited_for(value) if inspect.isawaitable(value) else value

    async def arun(self, *args: Any, **kwargs: Any) -> Any:
        """As `run`, without blocking the event loop."""
        return await call_user(self._function(), *args, **kwargs)

    def _check(self) -> None:
        """Raise SetupError if no call could succeed. It is asked before a run."""

    def _function(self) -> Callable[..., Any]:
        if type(self)._run is not BaseTool._run:
            return self._run
        if arun := getattr(self, "_arun", None):
            return arun  # type: ignore[no-any-return]
        raise SetupError(f"The tool {self.name!r} does nothing. Give {type(self).__name__} a _run method.")

    def _arguments(self) -> type[BaseModel]:
        function = self._function()
        return self.args_schema or _arguments_of(
            getattr(function, "__func__", function), inspect.ismethod(function)
        )

    def _returns(self) -> Any:
        function = self._function()
        return _return_type(getattr(function, "__func__", function))

    def _spec(self) -> ToolSpec:
        try:
            parameters = {k: v for k, v in schema_of(self._arguments()).items() if k != "description"}
        except (PydanticUserError, NameError) as error:
            raise SetupError(
                f"The arguments of the tool {self.name!r} cannot be described to a model: "
                f"{str(error).splitlines()[0]} Use JSON types or pydantic models."
            ) from None
        return ToolSpec(wire_name(self.name), self.description, parameters)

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


class FunctionTool(BaseTool):
    func: Callable[..., Any]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.func(*args, **kwargs)

    def _function(self) -> Callable[..., Any]:
        return self.func


@overload
def tool(function: Callable[..., Any], /, **options: Any) -> FunctionTool: ...
@overload
def tool(name: str | None = None, /, **options: Any) -> Callable[[Callable[..., Any]], FunctionTool]: ...
def tool(first: Callable[..., Any] | str | None = None, /, **options: Any) -> Any:
    """Make a tool of a function: `@tool`, `@tool("Name")` or `@tool(idempotent=True)`.

    The docstring describes it to the model. The options are `BaseTool`'s fields.
    """
    if unknown := options.keys() - BaseTool.model_fields.keys():
        raise SetupError(
            f"@tool has no option {min(unknown)!r}. It takes: {', '.join(BaseTool.model_fields)}."
        )

    def make(function: Callable[..., Any]) -> FunctionTool:
        plain = function.func if isinstance(function, partial) else function
        name = first if isinstance(first, str) else getattr(plain, "__name__", type(plain).__name__)
        described: dict[str, Any] = {
            "name": name,
            "description": inspect.getdoc(plain) or name.replace("_", " "),
        }
        return FunctionTool(func=function, **described | options)

    return make(first) if callable(first) else make


def as_tool(candidate: Any) -> BaseTool:
    if isinstance(candidate, BaseTool):
        return candidate
    if inspect.isroutine(candidate) or isinstance(candidate, partial):
        return tool(candidate)
    from clearcrew.tools._foreign import adopted  # it subclasses BaseTool

    if foreign := adopted(candidate):
        return foreign
    hint = f" Pass an instance: {candidate.__name__}()." if isinstance(candidate, type) else ""
    raise SetupError(f"{candidate!r} is not a tool: use a function, @tool or a BaseTool.{hint}")


def _waited_for(work: Awaitable[Any]) -> Any:
    async def wait() -> Any:
        return await work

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
    """A name that every provider accepts."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", name.lower() if " " in name else name).strip("_")
    if not re.match(r"[A-Za-z]", plain):
        plain = f"tool_{plain}"
    return plain if len(plain) <= 64 and name.isascii() else f"{plain[:55]}_{digest(name)[:8]}"


@lru_cache(maxsize=1024)
def _arguments_of(function: Callable[..., Any], is_method: bool) -> type[BaseModel]:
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
    return Any if declared is inspect.Signature.empty else type(None) if declared is None else declared
