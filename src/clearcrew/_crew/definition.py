"""What Agent, Task and Crew share: keywords that are checked, and never silently ignored."""

from __future__ import annotations

import uuid
import warnings
from collections.abc import Mapping
from typing import Any, ClassVar, cast

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from clearcrew._json import format_problems
from clearcrew._text import suggest
from clearcrew.errors import ClearCrewWarning, SetupError


class Definition(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True, defer_build=True, coerce_numbers_to_str=True)

    _renamed: ClassVar[Mapping[str, str]] = {}
    _unsupported: ClassVar[Mapping[str, str]] = {}  # CrewAI's keywords, and what to use for each

    config: Mapping[str, Any] | None = Field(default=None, repr=False)
    ignored_keywords: tuple[str, ...] = Field(default=(), repr=False, init=False)

    def __init__(self, /, **keywords: Any) -> None:
        kind, fields = type(self).__name__, type(self).model_fields
        config = keywords.get("config")
        given = {**config, **keywords} if isinstance(config, Mapping) else keywords
        given = {self._renamed.get(name, name): value for name, value in given.items()}
        ignored = [self._ignored(name, given[name]) for name in given if name not in fields]
        given["ignored_keywords"] = tuple(filter(None, ignored))
        for message in given["ignored_keywords"]:
            warnings.warn(message, ClearCrewWarning, stacklevel=2)
        try:
            super().__init__(**given)
        except ValidationError as error:
            raise SetupError(f"{kind}: {format_problems(error).replace('Value error, ', '')}") from None

    def _ignored(self, name: str, value: Any) -> str | None:
        kind = type(self).__name__
        if name in self._unsupported:
            return f"{kind}({name}=) has no effect here. {self._unsupported[name]}" if value else None
        return (
            f"{kind} has no keyword {name!r}, so it is ignored.{suggest(str(name), type(self).model_fields)}"
        )

    @property
    def id(self) -> uuid.UUID:
        if "_id" not in self.__dict__:
            self.__dict__["_id"] = uuid.uuid4()
        return cast(uuid.UUID, self.__dict__["_id"])

    def _located(self, error: SetupError) -> SetupError:
        """With the file and line, if it was defined in a project's configuration."""
        return SetupError(f"{error}\n  {self.__dict__['_where']}") if "_where" in self.__dict__ else error

    # Two tasks with the same words are still two tasks.
    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)
