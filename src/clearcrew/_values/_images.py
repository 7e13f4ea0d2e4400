"""`Image`, and telling an image from other bytes and texts."""

from __future__ import annotations

import base64
import binascii
import io
import os
import re
import sys
from typing import Any, BinaryIO

from pydantic_core import core_schema

from clearcrew._text import clip
from clearcrew.errors import SetupError

MAX_IMAGE_BYTES = 20_000_000
MAX_IMAGES = 100  # in one request

_SIGNATURE = re.compile(
    rb"(?P<png>\x89PNG)|(?P<jpeg>\xff\xd8\xff)|(?P<webp>RIFF....WEBP)"
    rb"|(?P<gif>GIF8[79]a.{0,6}[\x00-\x08\x80-\xff])",  # a sentence may begin with these letters too
    re.DOTALL,
)
_DATA_URL = re.compile(r"data:(?:image/(?P<kind>[a-z]+)|application/octet-stream)(?:;[^;,]++)*;base64,", re.I)
_BASE64 = re.compile(r"[A-Za-z0-9+/=\r\n]++")
_WEB_URL = re.compile(r"https?://[^\s/?#]++\S*+", re.I)
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*+://|(?:data|file):", re.I)
_BYTES = "base64:"  # how `to_plain` writes bytes


class Image:
    """A PNG, JPEG, GIF or WebP image, for an input, a message or a tool's result.

    Args:
        source: A file's path, an http(s) or data: URL, bytes, an open binary file or a PIL image. A file is read
            at once. An http(s) URL is passed to the provider, which fetches it.
    """

    __slots__ = ("_url",)

    def __init__(
        self, source: str | os.PathLike[str] | bytes | bytearray | memoryview | BinaryIO | Any
    ) -> None:
        self._url: str = _url_of(source)

    @property
    def url(self) -> str:
        """The image as a data: URL, or else its http(s) URL."""
        return self._url

    @property
    def data(self) -> bytes | None:
        """The image's bytes, or None if it is an http(s) URL."""
        return base64.b64decode(self._url.partition(",")[2]) if self._url.startswith("data:") else None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Image) and other._url == self._url

    def __hash__(self) -> int:
        return hash(self._url)

    def __repr__(self) -> str:
        if self._url.startswith("data:"):
            return f"Image({self._url[5:].partition(';')[0]}, {image_size(self._url):,} bytes)"
        return f"Image({self._url!r})"

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(
            _validate,
            json_schema_input_schema=core_schema.str_schema(),
            serialization=core_schema.plain_serializer_function_ser_schema(
                _serialize, return_schema=core_schema.str_schema(), when_used="json"
            ),
        )


def _validate(value: Any) -> Image:
    """A field's text may come from a model or a customer, so it is never a path."""
    try:
        return Image(image_url(value) if isinstance(value, str) else value)
    except SetupError as error:
        raise ValueError(str(error)) from None


def _serialize(image: Image) -> str:
    return image.url


def _url_of(source: Any) -> str:
    if isinstance(source, Image):
        return source.url
    if isinstance(source, str) and _SCHEME.match(source):
        return image_url(source)
    if isinstance(source, str | os.PathLike):
        return _from_bytes(_read(os.path.expanduser(source)), f"The file {clip(os.fspath(source))!r}")
    if is_pil_image(source):
        source = _write_pil(source)
    elif hasattr(source, "read"):
        source = source.read(MAX_IMAGE_BYTES + 1)
    if isinstance(source, bytes | bytearray | memoryview):
        return _from_bytes(bytes(source), "The data")
    raise SetupError(f"An image is a path, a URL, bytes or a PIL image, not {type(source).__name__}.")


def _read(path: str) -> bytes:
    if not os.path.isfile(path):  # a pipe would block
        raise SetupError(f"There is no image file {clip(path)!r}. Check the path, from {os.getcwd()}.")
    try:
        with open(path, "rb") as file:
            return file.read(MAX_IMAGE_BYTES + 1)
    except OSError as error:
        raise SetupError(f"The image {clip(path)!r} cannot be read: {error.strerror}.") from None


def _from_bytes(data: bytes, what: str) -> str:
    kind = image_format(data)
    if not kind:
        raise SetupError(f"{what} is not a PNG, JPEG, GIF or WebP image. Convert it to one of these.")
    check_size(len(data), what)
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def is_pil_image(value: object) -> bool:
    pil = sys.modules.get("PIL.Image")
    return pil is not None and isinstance(value, pil.Image)


def _write_pil(picture: Any) -> bytes:
    written = io.BytesIO()
    try:
        if picture.format == "JPEG":  # as PNG, a photo is several times the size
            picture.save(written, "JPEG", quality=95, exif=picture.info.get("exif", b""))
        elif picture.mode in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16"):
            picture.save(written, "PNG")
        else:
            picture.convert("RGB").save(written, "PNG")
    except Exception as error:  # its file is closed or damaged, for which PIL raises many types
        raise SetupError(f"The PIL image cannot be written: {error!r}. Call its load() first.") from None
    return written.getvalue()


def image_format(data: bytes | bytearray | memoryview) -> str | None:
    """The subtype of the media type, such as "png", by the first bytes. None if it is no image."""
    found = _SIGNATURE.match(bytes(data[:16]))
    return found.lastgroup if found else None


def image_url(text: str) -> str:
    """An http(s) or data: URL, as it is sent. Any other text is an error, and is never taken for a path."""
    if _WEB_URL.fullmatch(text):
        return text
    if url := as_data_url(text):
        check_size(image_size(url), "The data: URL")
        return url
    raise SetupError(
        f"{clip(text, 60)!r} is not an image's URL, which begins with https://, http:// or "
        "data:image/png;base64, and the like. In Python, give a file as Image(path)."
    )


def as_data_url(text: str) -> str | None:
    """The data: URL of a text that is nothing but an image: such a URL, or what `to_plain` makes of its bytes."""
    head = _DATA_URL.match(text)
    if not (head or text.startswith(_BYTES)):
        return None
    start = head.end() if head else len(_BYTES)
    if not _BASE64.fullmatch(text, start):
        return None
    payload = text[start:].replace("\n", "").replace("\r", "")
    try:  # providers refuse an image that is not of the type that it claims
        kind = image_format(base64.b64decode(payload[:24]))
    except binascii.Error:
        kind = None
    kind = kind or (head["kind"] if head else None)
    return f"data:image/{kind.lower()};base64,{payload}" if kind else None


def image_size(url: str) -> int:
    """The bytes of the image in a data: URL, and 0 for any other URL."""
    if not url.startswith("data:"):
        return 0
    return (len(url) - url.find(",") - 1) * 3 // 4 - url[-2:].count("=")


def check_size(size: int, what: str) -> None:
    if size > MAX_IMAGE_BYTES:
        raise SetupError(f"{what} passes the limit of {MAX_IMAGE_BYTES:,} bytes for an image. Scale it down.")
