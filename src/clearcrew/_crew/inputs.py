"""A kickoff's inputs, as values, as prompt text and as the journal keeps them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from typing import Any

from clearcrew._json import Json, dumps, to_text
from clearcrew._values import Unrecordable, UnrecordedInput, encode, read_all, to_plain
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
        self.plain: dict[str, Json] = {}
        self._typed: dict[str, Json] = {}  # encoded, if JSON alone would not bring it back
        for name in sorted(self.given):
            self._add(name)
        self.json = dumps(self.plain)
        self.typed_json = dumps(self._typed) if self._typed else ""
        self.images = {name: v for name, v in self.plain.items() if isinstance(v, str) and _IMAGE.match(v)}
        self._texts = {name: f"[image: {name}]" for name in self.images}
        if len(self.json) > _MAX_CHARACTERS:
            raise SetupError(f"The inputs pass {_MAX_CHARACTERS:,} characters. Split them over several runs.")

    def _add(self, name: str) -> None:
        value = self.given[name]
        if type(value) is str:
            self.plain[name] = value
            return
        try:
            if isinstance(value, Iterator):  # it can be read only once
                value = self.given[name] = read_all(value)
            plain = self.plain[name] = to_plain(value)
        except Unrecordable as error:
            raise SetupError(
                f"The input {name!r} cannot be recorded: {error}. Use text, numbers, dates, lists, dicts or "
                "pydantic models, nested less than 100 deep."
            ) from None
        try:
            encoded = encode(value)
        except Unrecordable:
            self._typed[name] = encode(UnrecordedInput(plain))
            return
        if encoded == plain:
            self.given[name] = encoded  # a copy, which the caller cannot change during the run
        else:
            self.given[name], self._typed[name] = deepcopy(value), encoded

    def images_of(self, names: Iterable[str]) -> list[str]:
        """The images in these inputs, as in `Message`."""
        return [self.images[name] for name in names if name in self.images]

    def copy_of(self, name: str) -> Any:
        """An input for the user's code. It is a copy, since a change to it would not happen again on resume."""
        if isinstance(self.given[name], UnrecordedInput):
            raise SetupError(
                f"The journal has the input {name!r} only as JSON, and a function needs the object itself. "
                "Pass the inputs again, in Python."
            )
        return deepcopy(self.given[name])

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
