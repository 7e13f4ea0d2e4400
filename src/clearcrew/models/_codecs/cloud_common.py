"""What Gemini's API and Converse have in common: strict turns, camelCase, and replies that are not all text."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping

from clearcrew._findings import Fault
from clearcrew._json import Json
from clearcrew._text import clip
from clearcrew._types import Message, Reply
from clearcrew.models import _prompts
from clearcrew.models._images import image_parts

FILLER = "."
"""A turn that the API demands and the conversation lacks. Blank text is refused."""


def camel_case(fields: Mapping[str, Json]) -> dict[str, Json]:
    """The same fields under the API's names. Users also write them as Python SDKs do."""
    return {
        re.sub(r"_([a-z])", lambda found: found[1].upper(), name): value for name, value in fields.items()
    }


def untyped_image_parts(message: Message, image: Callable[[str], Json]) -> list[Json]:
    """A message's images and their labels. In these APIs, a part's only key says what it is."""
    return [{"text": part["text"]} if "text" in part else part for part in image_parts(message, image)]


def rejected_call_reply(text: str, problem: str) -> Reply:
    """The provider held back a call. The model is told, since the same request might fail in the same way.

    None of the turn's other calls may run, since it may have relied on the one that is lost.
    """
    return Reply(text, _unclear=_prompts.REJECTED_REPLY.format(problem=clip(problem, 400)))


def malformed_output_fault(reason: str) -> Fault:
    fix = "Try again. If it keeps happening, simplify the tools or the answer's type, or use another model."
    return Fault("unavailable", f"the model stopped with {reason}", fix, retry=True)


def not_text_fault(what: str, text: str) -> Fault:
    message = f"the reply {what}, and only text can be an answer"
    fix = "Ask for text, or use a model that writes only text. `clearcrew saw --raw` shows the reply."
    return Fault("invalid-output", message, fix, partial=text if text.strip() else None)
