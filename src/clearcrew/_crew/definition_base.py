"""The base of Agent, Task and Crew, which checks their keywords."""

from __future__ import annotations

import sys
import uuid
from collections.abc import Mapping
from typing import Any, ClassVar, cast

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from clearcrew._agent.llm import BaseLLM
from clearcrew._console import warn
from clearcrew._json import format_problems
from clearcrew._keywords import unknown_keyword
from clearcrew.errors import SetupError

_GUARDS = "guardrail human_input when budget max_iter max_execution_time strict watch checks approve"


def _has_crewai_names() -> bool:
    """Whether the program has imported `crewai` and got clearcrew, through `clearcrew.compat`."""
    return str(getattr(sys.modules.get("crewai"), "__version__", "")).endswith("+clearcrew")


def _is_meant_as_guard(keyword: str) -> bool:
    import difflib

    return bool(difflib.get_close_matches(keyword, _GUARDS.split(), cutoff=0.8))


class Definition(BaseModel):
    """What Agent, Task and Crew share: keywords that are checked, and never silently ignored."""

    model_config = ConfigDict(arbitrary_types_allowed=True, defer_build=True, coerce_numbers_to_str=True)

    _renamed: ClassVar[Mapping[str, str]] = {}
    # CrewAI's keywords, and what to use for each. Without the first kind a result is the same, so they only warn.
    _needless: ClassVar[Mapping[str, str]] = {}
    _unsupported: ClassVar[Mapping[str, str]] = {}

    config: Mapping[str, Any] | None = Field(
        default=None,
        repr=False,
        description="Any of these keywords as a dict, such as an entry of a YAML file.",
    )
    ignored_keywords: tuple[str, ...] = Field(
        default=(),
        repr=False,
        init=False,
        description="A warning for each keyword that was given and has no effect.",
    )

    def __init__(self, /, **keywords: Any) -> None:
        kind, fields = type(self).__name__, type(self).model_fields
        config = keywords.get("config")
        given = {**config, **keywords} if isinstance(config, Mapping) else keywords
        given = {self._renamed.get(name, name): value for name, value in given.items()}
        ignored = [self._warning_for(name, given[name]) for name in given if name not in fields]
        given["ignored_keywords"] = tuple(filter(None, ignored))
        for message in given["ignored_keywords"]:
            warn(message, stacklevel=2)
        try:
            super().__init__(**given)
        except ValidationError as error:
            raise SetupError(f"{kind}: {format_problems(error).replace('Value error, ', '')}") from None

    def _warning_for(self, name: str, value: Any) -> str | None:
        """Raises, unless the keyword is harmless. CrewAI ignores stray keywords, so its programs are full of them."""
        kind, fields = type(self).__name__, type(self).model_fields
        advice = self._needless.get(name) or self._unsupported.get(name)
        if advice and not value:
            return None
        if advice:
            message = f"{kind}({name}=) has no effect here. {advice}"
        else:
            # A key from a project's file is text that knows its line, which `str` would lose.
            message = unknown_keyword(kind, name if isinstance(name, str) else str(name), fields)
        is_own_model = "llm" in fields and isinstance(value, BaseLLM)  # the prompts would go to another
        if name in self._needless or (
            _has_crewai_names() and not (is_own_model or _is_meant_as_guard(str(name)))
        ):
            return message
        raise SetupError(message)

    @property
    def id(self) -> uuid.UUID:
        """A random id that stays the same for this object."""
        if "_id" not in self.__dict__:
            self.__dict__["_id"] = uuid.uuid4()
        return cast(uuid.UUID, self.__dict__["_id"])

    def _with_location(self, error: SetupError) -> SetupError:
        """The error with the file and line, if this was defined in a project's configuration."""
        return SetupError(f"{error}\n  {self.__dict__['_where']}") if "_where" in self.__dict__ else error

    def __str__(self) -> str:
        return repr(self)  # pydantic's has every field, such as a journal's password or a tool's key

    # Two tasks with the same words are still two tasks.
    __eq__ = object.__eq__
    __hash__ = object.__hash__
