"""A kickoff's inputs, as values, as prompt text and as the journal keeps them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

import pydantic_core

from clearcrew._json import dumps, to_text
from clearcrew.errors import SetupError

_MAX_CHARACTERS = 200_000_000
_IMAGE = re.compile(r"data:image/[a-z]+;base64,[A-Za-z0-9+/=]+\Z")


class Inputs(Mapping[str, str]):
    """Maps each name to the text that a prompt gets. `given` has the user's values, and `plain` their JSON."""

    def __init__(self, given: Any) -> None:
        if given is not None and not (isinstance(given, Mapping) and all(isinstance(k, str) for k in given)):
            raise SetupError(
                f"Inputs are a dict by name, such as {{'topic': 'tides'}}, not a {type(given).__name__}."
            )
        self.given: dict[str, Any] = dict(given or {})
        self.plain = {name: _to_json_value(name, value) for name, value in sorted(self.given.items())}
        self.json = dumps(self.plain)
        self.images = {name: v for name, v in self.plain.items() if isinstance(v, str) and _IMAGE.match(v)}
        self._texts = {name: f"[image: {name}]" for name in self.images}
        if len(self.json) > _MAX_CHARACTERS:
            raise SetupError(f"The inputs pass {_MAX_CHARACTERS:,} characters. Split them over several runs.")

    def __getitem__(self, name: str) -> str:
        if name not in self._texts:
            self._texts[name] = to_text(self.plain[name])
        return self._texts[name]

    def __contains__(self, name: object) -> bool:
        return name in self.given

    def __iter__(self) -> Iterator[str]:
        return iter(self.plain)

    def __len__(self) -> int:
        return len(self.given)


def _to_json_value(name: str, value: Any) -> Any:
    try:
        return value if type(value) is str else pydantic_core.to_jsonable_python(value)
    except (pydantic_core.PydanticSerializationError, ValueError) as error:
        raise SetupError(
            f"The input {name!r} cannot be recorded: {error}. Use text, numbers, dates, lists, dicts or "
            "pydantic models, nested less than 100 deep."
        ) from None
