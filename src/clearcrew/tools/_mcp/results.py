"""What a model is told of an MCP tool's result. Whatever it cannot be sent leaves a note."""

from __future__ import annotations

import base64
import re
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from clearcrew._json import Json, dumps, parse_if_json
from clearcrew._values import Image, result_label
from clearcrew.errors import SetupError
from clearcrew.tools._adapters import NOT_TEXT

if TYPE_CHECKING:
    from mcp.types import CallToolResult

_MEDIA = re.compile(r"(audio|video|font)/|application/pdf")  # whose bytes may happen to read as text


def read_result(result: CallToolResult) -> tuple[str, list[str]]:
    """The text, and the images whose labels it holds. An error is only text."""
    images: list[str] = []
    parts, texts = [], []
    stand_ins = {}  # by base64, which structured content often repeats
    for block in result.content:
        content: Any = block.resource if block.type == "resource" else block
        if block.type == "resource_link":
            parts.append(_describe_link(block))
            continue
        text = getattr(content, "text", None)
        if text is None:
            data = content.blob if block.type == "resource" else content.data
            text = _read_bytes(block.type, content.mime_type, data, None if result.is_error else images)
            stand_ins[dumps(data)] = dumps(text)
        texts.append(text)
        parts.append(f"{content.uri}:\n{text}" if block.type == "resource" else text)
    if result.structured_content is not None and not _is_said_in(texts, result.structured_content):
        parts.append(dumps(result.structured_content))
        for data, stand_in in stand_ins.items():
            if len(data) > len(stand_in):
                parts[-1] = parts[-1].replace(data, stand_in)
    return "\n".join(parts), list(dict.fromkeys(images))


def _describe_link(link: Any) -> str:
    about = ", ".join(filter(None, (link.title, link.description, link.mime_type)))
    return f"{link.name}: {link.uri}" + (f" ({about})" if about else "")


def _read_bytes(kind: str, mime_type: str | None, data: str, images: list[str] | None) -> str:
    """An image's label, a file's text, or a note that degrades the run."""
    with suppress(ValueError):  # it is not base64, or not UTF-8
        content = base64.b64decode(data)
        if images is not None:
            with suppress(ValueError, SetupError):  # it is no image that a model takes
                images.append(Image(content).url)
                return result_label(images[-1])
        if kind != "audio" and not _MEDIA.match(mime_type or "") and b"\0" not in content:
            return content.decode()
    return f"[{mime_type or kind}{NOT_TEXT}"


def _is_said_in(texts: list[str], structured: Json) -> bool:
    """The protocol has servers repeat structured content as text, and sending both would double the tokens."""
    forms = [structured]
    if isinstance(structured, dict) and list(structured) == ["result"]:  # how SDKs wrap what is no object
        forms.append(structured["result"])
    parsed = list(map(parse_if_json, texts))
    return any(form in (texts, parsed) or form in texts or form in parsed for form in forms)
