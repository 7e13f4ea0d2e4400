"""Reading a tool's `approve` and `expires_after`."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from datetime import timedelta
from functools import partial
from inspect import Parameter
from types import MethodType
from typing import Any

from pydantic import BaseModel

from clearcrew._json import Json
from clearcrew._text import format_list, suggest
from clearcrew.errors import SetupError
from clearcrew.tools._base import BaseTool

_LONGEST_WAIT = timedelta(days=3650).total_seconds()


class ApprovalRule:
    """A function that says whether a call needs approval. Raises SetupError if it does not fit its tool."""

    def __init__(self, tool: BaseTool, function: Callable[..., Any]) -> None:
        self._tool = tool
        try:
            if list(inspect.signature(function).parameters)[:1] == ["self"]:  # pydantic leaves it unbound
                function = MethodType(function, getattr(tool._function(), "__self__", tool))
            self._function, self._signature = function, inspect.signature(function)
        except ValueError:
            raise self._error("has no parameters that can be read. Wrap it in a lambda") from None
        self._defaults = _defaults_of(tool)
        model = tool._arguments()
        takes_any = bool(model and model.model_config.get("extra") == "allow")
        unread = [name for name in self._defaults if name not in self._signature.parameters]
        for name, parameter in self._signature.parameters.items():
            if parameter.kind is Parameter.VAR_POSITIONAL:
                raise self._error(
                    f"takes *{name}, but gets the arguments by name. Name them, or take **{name}"
                )
            if name in self._defaults or parameter.kind is Parameter.VAR_KEYWORD:
                continue
            hint = suggest(name, unread)
            # A parameter with a default may be the function's own, such as a limit, unless it looks misspelt.
            if hint or not (takes_any or parameter.default is not Parameter.empty):
                has = f"has only {format_list(self._defaults)}" if self._defaults else "has no arguments"
                raise self._error(f"takes {name!r}, but the tool {has}.{hint}".removesuffix("."))

    def _error(self, problem: str) -> SetupError:
        end = "" if problem.endswith("?") else "."
        return SetupError(f"The approve function of the tool {self._tool.name!r} {problem}{end}")

    def bind(self, given: dict[str, Json], validated: BaseModel | None) -> Callable[[], Any]:
        """The function's call for one call of the tool. An argument that has no value and no default is None."""
        signature, chosen = self._tool._signature(), given
        if validated is not None:
            chosen = signature.keywords(validated) if signature else dict(validated)
        values = {n: v for n, v in self._defaults.items() if v is not Parameter.empty} | chosen
        args: list[Any] = []
        kwargs: dict[str, Any] = {}
        for name, parameter in self._signature.parameters.items():
            if parameter.kind is Parameter.VAR_KEYWORD:  # it comes last, and takes the rest
                kwargs |= values
                continue
            value = values.pop(name, None if parameter.default is Parameter.empty else parameter.default)
            if parameter.kind is Parameter.POSITIONAL_ONLY:
                args.append(value)
            else:
                kwargs[name] = value
        return partial(self._function, *args, **kwargs)


def _defaults_of(tool: BaseTool) -> Mapping[str, Any]:
    """Each argument's name, with what it is if the model leaves it out, or `Parameter.empty`."""
    signature, model = tool._signature(), tool._arguments()
    if signature:
        defaults = {name: parameter.default for name, parameter in signature.parameters.items()}
    elif model:
        defaults = dict.fromkeys(model.model_fields, Parameter.empty)
    else:
        nodes = tool._spec().parameters.get("properties", {})
        defaults = {
            name: node.get("default", Parameter.empty) if isinstance(node, dict) else Parameter.empty
            for name, node in nodes.items()
        }
    if isinstance(function := tool._function(), partial):
        defaults |= dict(zip(inspect.signature(function.func).parameters, function.args, strict=False))
        defaults |= function.keywords
    return defaults


def expiry_seconds(tool: BaseTool) -> float | None:
    """How long a person has for a question about the tool. Raises SetupError if that makes no sense."""
    given = tool.expires_after
    if given is None:
        return None
    if not (tool.approve or tool._asks_user):
        if any("expires_after" in inspect.get_annotations(kind) for kind in tool._users_classes()):
            return None  # it may be the class's own field
        raise SetupError(f"The tool {tool.name!r} has expires_after, but asks nobody. Give it approve= too.")
    seconds = given.total_seconds() if isinstance(given, timedelta) else given
    if not (isinstance(seconds, int | float) and 0 < seconds <= _LONGEST_WAIT):
        raise SetupError(
            f"expires_after of the tool {tool.name!r} is a timedelta or seconds, more than 0 and at most "
            f"ten years, not {given!r}."
        )
    return seconds
