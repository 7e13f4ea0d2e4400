"""Groq checks what a model writes, and answers a mistake with an error. The mistake is the model's to hear of."""

from __future__ import annotations

from clearcrew._json import Json, parse_if_json
from clearcrew._text import clip
from clearcrew._types import Reply
from clearcrew.models import _prompts
from clearcrew.models._codecs.base import CodecOptions
from clearcrew.models._repair import REJECTED

_CODES = ("tool_use_failed", "json_validate_failed", "output_parse_failed")
_CUT_OFF = "max completion tokens reached"


def rejected_reply(body: Json, options: CodecOptions) -> Reply | None:
    """The reply that an error stands for, if it is such an error."""
    error = _rejection_in(body)
    if error is None:
        return None
    said, written = str(error.get("message") or error["code"]), error.get("failed_generation")
    text = written.strip() if isinstance(written, str) else ""
    if text.startswith(_CUT_OFF) or _CUT_OFF in said:
        return Reply(stop="truncated", repairs=(REJECTED,))
    if error["code"] == "json_validate_failed":
        # A typed answer meets its type's checks. Nothing would check the user's own format.
        is_unchecked = options.response_format is not None
        return Reply(text, repairs=(REJECTED,), _unclear=_prompts.NOT_JSON if is_unchecked else "")
    if error["code"] == "tool_use_failed" and text.startswith(("{", "[")):
        text = (
            f"<tool_call>{text}</tool_call>"  # bare JSON is taken for data, unless it names a tool on offer
        )
    # Unless a call can be read in the text, the model is asked again. The text is never an answer.
    return Reply(text, repairs=(REJECTED,), _unclear=_prompts.REJECTED_REPLY.format(problem=clip(said, 400)))


def _rejection_in(body: Json) -> dict[str, Json] | None:
    error = body.get("error") if isinstance(body, dict) else None
    if isinstance(error, dict) and isinstance(error.get("metadata"), dict):  # OpenRouter passes it on
        upstream = parse_if_json(error["metadata"].get("raw"))
        error = upstream.get("error") if isinstance(upstream, dict) else None
    return error if isinstance(error, dict) and error.get("code") in _CODES else None
