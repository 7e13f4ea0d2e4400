"""Images in a request: how each is introduced, and what a provider's refusal of one looks like."""

from __future__ import annotations

import re
from collections.abc import Callable

from clearcrew._findings import Fault
from clearcrew._json import Json
from clearcrew._types import Message
from clearcrew._values import Attachment, result_label

# "image_url is only supported by certain models", "unknown variant `image_url`", "is not a multimodal model"
_ABOUT_IMAGES = re.compile(
    r"image|\bvision|multi-?modal|content.{0,40}(?:be|expected) a? ?(?:valid )?string", re.I
)


def image_parts(message: Message, image: Callable[[str], Json], text_type: str = "text") -> list[Json]:
    """A message's images in an API's form. If there are several, the label that the text uses comes before each."""
    parts: list[Json] = []
    for url in message.images:
        if len(message.images) > 1 and (label := label_of(message, url)):
            parts.append({"type": text_type, "text": label})
        parts.append(image(url))
    return parts


def chat_image(url: str) -> Json:
    return {"type": "image_url", "image_url": {"url": url}}


def label_of(message: Message, url: str) -> str:
    if isinstance(url, Attachment):
        return url.label
    return result_label(url) if message.role == "tool" else ""


def labelled_results(message: Message) -> list[str]:
    """A tool's images, for a message that is not the tool's own."""
    return [Attachment.of(url, label_of(message, url), "result") for url in message.images]


def is_about_images(fault: Fault) -> bool:
    """Whether a provider refused a request for its images. llama.cpp and Ollama may say so with a 500."""
    return fault.code in ("bad-request", "unavailable") and bool(_ABOUT_IMAGES.search(fault.message))
