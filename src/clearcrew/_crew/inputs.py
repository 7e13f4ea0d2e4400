"""A kickoff's inputs, as values, as prompt text and as the journal keeps them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from typing import Any

from clearcrew._json import Json, dumps, to_text
from clearcrew._values import (
    Attachment,
    Illustrated,
    Image,
    ImageFile,
    Unrecordable,
    UnrecordedInput,
    detach_images,
    encode,
    image_objects,
    read_all,
    to_plain,
)
from clearcrew.errors import SetupError

_MAX_CHARACTERS = 200_000_000
_FORMAT_1_IMAGE = re.compile(r"data:image/[a-z]+;base64,[A-Za-z0-9+/=]+")
_MESSAGES = "_messages"  # a whole conversation, whose images belong to its messages
_FILES = "_image_files"  # beside a submitted run's typed inputs: the images that its paths name


class Inputs(Mapping[str, str]):
    """Maps each name to the text that a prompt gets. `given` has the user's values, and `plain` their JSON."""

    def __init__(self, given: Any) -> None:
        if given is not None and not (isinstance(given, Mapping) and all(isinstance(k, str) for k in given)):
            raise SetupError(
                f"Inputs are a dict by name, such as {{'topic': 'tides'}}, not a {type(given).__name__}."
            )
        self.given: dict[str, Any] = dict(given or {})
        self.carried = self._take_carried()
        self.files: Mapping[str, str] = self.carried  # the data: URL of each path that the run has read
        self.plain: dict[str, Json] = {}
        self._typed: dict[str, Json] = {}  # encoded, if JSON alone would not bring it back
        for name in sorted(self.given):
            self._add(name)
        self.json = dumps(self.plain)
        self.typed_json = dumps(self._typed) if self._typed else ""
        self._illustrated: dict[str, Illustrated] = {}
        self._objects: dict[str, Mapping[str, Any]] = {}
        self._texts: dict[str, str] = {}
        if len(self.json) > _MAX_CHARACTERS:
            raise SetupError(f"The inputs pass {_MAX_CHARACTERS:,} characters. Split them over several runs.")

    def _take_carried(self) -> dict[str, str]:
        files = self.given.get(_FILES)
        if not (
            files and isinstance(files, dict) and all(isinstance(each, Image) for each in files.values())
        ):
            return {}
        return {path: image.url for path, image in self.given.pop(_FILES).items()}

    def carry(self, files: Mapping[str, str]) -> None:
        """Record these files' images with the inputs. They are `carried` by the `Inputs` made from that record."""
        if files:
            self.files = self.carried = dict(files)
            self.typed_json = dumps(
                self._typed | {_FILES: encode({p: Image(url) for p, url in files.items()})}
            )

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
        return with_files([image for name in names for image in self.illustrated(name).images], self.files)

    def illustrated(self, name: str) -> Illustrated:
        """An input with its images taken out."""
        if name not in self._illustrated:
            plain = self.plain[name]
            self._illustrated[name] = (
                Illustrated(plain) if name == _MESSAGES else self.detach(name, plain, name)
            )
        return self._illustrated[name]

    def detach(self, name: str, part: Json, label: str) -> Illustrated:
        """A part of an input's JSON with its images taken out."""
        if name not in self._objects:
            self._objects[name] = image_objects(self.given[name]) if name in self._typed else {}
        return detach_images(part, self._objects[name], label)

    def keep_nested_images_as_text(self) -> None:
        """As in a run of format 1, where only an input that is one data: URL was an image."""
        self._texts.clear()
        for name, plain in self.plain.items():
            self._illustrated[name] = Illustrated(plain)
            if isinstance(plain, str) and _FORMAT_1_IMAGE.fullmatch(plain):
                self._illustrated[name] = Illustrated(f"[image: {name}]", [Attachment(plain)])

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
            self._texts[name] = to_text(self.illustrated(name).plain)
        return self._texts[name]

    def __contains__(self, name: object) -> bool:
        return name in self.given

    def __iter__(self) -> Iterator[str]:
        return iter(self.plain)

    def __len__(self) -> int:
        return len(self.given)


def with_files(images: Iterable[Attachment | ImageFile], files: Mapping[str, str]) -> list[str]:
    """The images as in `Message`. `files` has the data: URL of each path that turned out to be an image."""
    return [
        image if isinstance(image, Attachment) else Attachment.of(files[image.path], image.label, "named")
        for image in images
        if isinstance(image, Attachment) or image.path in files
    ]
