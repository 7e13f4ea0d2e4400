"""Taking the images out of a value, so that a model gets them as images and the rest as text."""

from __future__ import annotations

import dataclasses
import re
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from clearcrew._json import Json, to_text
from clearcrew._text import digest
from clearcrew._values._images import Image, as_data_url, image_format, is_pil_image
from clearcrew._values._plain import MAX_DEPTH, public_fields, readable, render, to_plain

_SUFFIXES = ".png", ".jpg", ".jpeg", ".gif", ".webp"
# Not with a password in it, which the provider would be made to use.
_IMAGE_LINK = re.compile(r"https?://[^\s/?#@]++/[^\s?#]*\.(?:png|jpe?g|gif|webp)(?:[?#]\S*+)?", re.I)
_SCALARS = {str, int, float, bool, type(None)}

Origin = Literal["given", "named", "result"]


class Attachment(str):
    """An image's URL, as `Message.images` holds it, that knows how the message's text refers to it.

    Attributes:
        label: What stands for the image in the text.
        origin: "given" if the user said that it is an image, so that it must be seen. "named" if it is a path or
            a link, which is in the text too. "result" if a tool or an earlier task gave it.
    """

    label: str = ""
    origin: Origin = "given"

    @classmethod
    def of(cls, url: str, label: str, origin: Origin) -> Attachment:
        attachment = cls(url)
        attachment.label, attachment.origin = label, origin
        return attachment


class ImageFile(NamedTuple):
    """A `Path` with an image's suffix. It has not been read, and may not exist."""

    path: str
    label: str


class Illustrated(NamedTuple):
    """A value as plain JSON with labels in place of its images, and those images in order."""

    plain: Json
    images: Sequence[Attachment | ImageFile] = ()


class IllustratedText(str):
    """A tool's text that has the labels of its images in it already."""

    images: Sequence[str] = ()


def result_label(url: str) -> str:
    """It follows from the image, so that two results differ in their text if their images do."""
    return f"[image {digest(url)[:6]}]"


def detach_images(
    plain: Json, known: Mapping[str, str | Path], name: str, origin: Origin = "given"
) -> Illustrated:
    """The images of an input or an item, labelled by `name` and their place in it. `known` is its `image_objects`."""
    images: list[Attachment | ImageFile] = []

    def detach(text: str, place: str) -> str:
        found = known.get(text) or as_data_url(text)
        if isinstance(found, Path):
            images.append(ImageFile(text, f"[image: {place}, {text}]"))
        elif found:
            images.append(Attachment.of(found, f"[image: {place}]", origin))
            return images[-1].label
        elif _IMAGE_LINK.fullmatch(text):
            images.append(Attachment.of(text, f"[image: {place}]", "named"))
        return text

    def visit(node: Json, place: str) -> Json:
        if isinstance(node, str):
            return detach(node, place)
        if isinstance(node, list):
            return [visit(member, f"{place}[{n}]") for n, member in enumerate(node)]
        if isinstance(node, dict):
            return {key: visit(member, f"{place}.{key}") for key, member in node.items()}
        return node

    if not known and not _holds_text(plain, ("data:", "base64:", "http", "HTTP")):
        return Illustrated(plain)
    return Illustrated(visit(plain, name), images)


def render_result(value: Any) -> tuple[str, list[str]]:
    """A tool's result as text, and its images. Paths and links are text here, as in a listing or a search."""
    if isinstance(value, IllustratedText):
        return render(str(value)), list(value.images)
    plain = readable(value)
    known = {text: found for text, found in image_objects(value).items() if isinstance(found, str)}
    images: dict[str, None] = {}

    def visit(node: Json) -> Json:
        if isinstance(node, str) and (url := known.get(node) or as_data_url(node)):
            images[url] = None
            return result_label(url)
        if isinstance(node, list):
            return [visit(member) for member in node]
        return {key: visit(member) for key, member in node.items()} if isinstance(node, dict) else node

    if known or _holds_text(plain, ("data:", "base64:")):
        plain = visit(plain)
    return render(to_text(plain)), list(images)


def holds_image_object(value: Any) -> bool:
    """Whether a value holds an image in another form than text."""
    if isinstance(value, IllustratedText):
        return bool(value.images)
    return any(isinstance(found, str) for found in image_objects(value).values())


def linked_images(value: Any) -> list[str]:
    """Each `Image` in a result that is an http(s) URL, of which the text alone does not say that it is one."""
    urls = [url for url in image_objects(value).values() if isinstance(url, str) and url[:5] != "data:"]
    return [Attachment.of(url, f"[image: {url}]", "result") for url in urls]


def _holds_text(plain: Json, starts: tuple[str, ...]) -> bool:
    waiting = [plain]
    while waiting:
        node = waiting.pop()
        if isinstance(node, str):
            if node.startswith(starts):
                return True
        elif isinstance(node, list | dict):
            waiting += node.values() if isinstance(node, dict) else node
    return False


def image_objects(value: Any) -> dict[str, str | Path]:
    """What only its type shows to be an image, by the text that `to_plain` makes of it: its URL, or its path."""
    found: dict[str, str | Path] = {}

    def visit(node: Any, depth: int) -> None:
        if isinstance(node, Image) or is_pil_image(node):
            url = Image(node).url
            found[url] = url
        elif isinstance(node, Path):
            if node.suffix.lower() in _SUFFIXES:
                found[str(node)] = node
        elif isinstance(node, bytes | bytearray | memoryview):
            if image_format(node):
                text = to_plain(node)
                found[text] = as_data_url(text) or Image(node).url
        elif depth < MAX_DEPTH:
            for member in _members(node):
                if type(member) not in _SCALARS:
                    visit(member, depth + 1)

    if type(value) not in _SCALARS:
        visit(value, 0)
    return found


def _members(value: Any) -> list[Any]:
    if isinstance(value, dict | Mapping):
        return list(value.values())
    if isinstance(value, list | tuple | set | frozenset | deque):
        return list(value)
    if isinstance(value, BaseModel):
        return [*vars(value).values(), *(value.model_extra or {}).values()]
    if isinstance(value, SimpleNamespace):
        return list(vars(value).values())
    return list(public_fields(value).values()) if dataclasses.is_dataclass(type(value)) else []
