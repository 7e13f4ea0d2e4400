"""What a provider's error means. Statuses are used loosely, so the body is read first."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from contextlib import suppress

from clearcrew._findings import Fault
from clearcrew._json import Json, dumps
from clearcrew._text import clip
from clearcrew.models._codecs.hints import retry_after

_MOST_READ = 4000  # characters of an error
_MOST_PARSED = 1_000_000

# Where an error quotes the prompt or the model: a field of its own, or the rest of its message.
_QUOTING_FIELDS = ("failed_generation", "flagged_input", "input")
_QUOTATION = (
    r"(?is)(?:\braw='|\blast read: '|\binput_value=|(?<=parse input) at pos \d"  # Ollama, llama.cpp, pydantic
    rf"""|\\?["'](?:{"|".join(_QUOTING_FIELDS)})\\?["']:).*"""
)
_USERS_NAMES = r"""\b(?:function|tool|property|parameter) (['"`])[^'"`\n]{1,128}\1|context=\([^()]*\)"""
# The provider could not read what the model wrote. Such an error may name any tool or argument.
_GARBLED = r"tool_use_failed|json_validate_failed|output_parse_failed|error parsing tool call"

# In order: the first that matches an error's codes or message names it.
_SIGNS = {
    "quota": r"insufficient[_ ](quota|balance|credits?|funds)|credit[_ ]balance|spend(ing)?[_ ](limit|cap)"
    r"|usage_limit|api usage limits|billing_(hard_limit|error|not_active)|requires more credits"
    r"|credits are depleted|billing_disabled|exceeds the service quota",
    "auth": r"authentication_error|permission_(error|denied)|unauthenticated|api_key_invalid"
    r"|(invalid|incorrect)[_ ](x-)?api[-_ ]key|api key (not valid|expired)"
    r"|use case details have not been submitted",
    "rate-limit": r"rate[-_ ]?limit|too[_ ]many[_ ]requests|resource_exhausted",
    "context-overflow": r"context_length_exceeded|exceed_context_size|request_too_large"
    r"|(prompt|input) is too long|maximum (context|prompt|model) length|input token count.{0,40}exceeds"
    r"|exceed.{0,40}context[_ ](length|size|window|limit)|context (length|size|window).{0,40}exceed"
    r"|reduce the length of the (messages|prompt)|longer than the context|context length of only"
    r"|too_many_prompt_tokens|length of all messages is too long"
    r"|input tokens exceeds maximum|too many (input tokens|total text bytes)|payload size exceeds"
    r"|input token count is \d+ but model only supports",
    "refused": r"content_filter|content_policy_violation|responsibleaipolicyviolation|prohibited_content"
    r"|content management policy|input was flagged|flagged as potentially violating"
    r"|blocked by content filtering",
    "unavailable": r"overloaded_error|model is not ready for inference",
}
_SIZES = (
    r"(?P<sent>\d{1,12}) tokens > (?P<most>\d{1,12})",
    r"maximum context length is (?P<most>\d{1,12}).{0,80}?(?P<sent>\d{1,12})",
    r"\((?P<sent>\d{1,12})(?: tokens)?\) exceeds.{0,60}?\((?P<most>\d{1,12})",
)
AUTH_FIX = "Check the API key, and that it may use this model."
_FIXES = {
    "auth": AUTH_FIX,
    "quota": "Add credit or raise the spending limit with the provider, then resume the run.",
    "rate-limit": "Wait, or keep to the limit with LLM(max_rpm=, max_tpm=).",
    "unavailable": "Try again later, or give the agent a fallback model.",
    "context-overflow": "Send less, or use a model with a larger context.",
    "refused": "The provider's filter blocked the prompt. Reword it, or change the filter's settings.",
    "bad-request": "Check the model's name and settings.",
}
_DAILY_FIX = "Resume the run when the day's quota is renewed, or raise the quota with the provider."
OLLAMA_CONTEXT_FIX = (
    "Raise LLM(context_window=), as Ollama's own default may be only 4,096 tokens, or send less."
)


def classify_error(status: int, body: Json | str, headers: Mapping[str, str]) -> Fault:
    """The fault that an error stands for. A status of 200 is an error inside a reply or a stream."""
    headers = {name.lower(): value for name, value in headers.items()}
    error = _error_in(body)
    said = _message(error)
    inner = error.get("code") if isinstance(error, dict) else None
    meant = inner if status == 200 and isinstance(inner, int) and inner >= 400 else status
    evidence = _evidence(error, said)
    code = _fault_code(meant, evidence)
    fix = _FIXES[code]

    retry = code in ("rate-limit", "unavailable")
    if code == "rate-limit" and "request too large" in said.lower():
        code, retry = "context-overflow", False  # larger than a whole minute's allowance: waiting cannot help
        fix = _FIXES[code]
    elif code == "rate-limit" and _is_daily(evidence):
        code, retry, fix = "quota", False, _DAILY_FIX
    elif (retry or code == "bad-request") and headers.get("x-should-retry") in ("true", "false"):
        retry = headers["x-should-retry"] == "true"

    where = "error in the reply" if status == 200 else f"HTTP {status}"
    message = f"{where}: {clip(said, 400) or 'no message'}"
    if code == "context-overflow":
        message += _overflow_sizes(error, said)
        if "the input length exceeds the context length" in said:
            fix = OLLAMA_CONTEXT_FIX
    if code == "bad-request" and (status in (404, 405) or status // 100 == 3):
        fix = "Check the model's name and the base URL."
    wait = retry_after(headers, excerpt(error, _MOST_READ)) if retry else None
    return Fault(code, message, fix, retry, wait)


def _is_daily(evidence: str) -> bool:
    """Gemini names each quota that is used up, and gives a delay of seconds even for the day's."""
    if re.search(r"perday|quota exceeded for metric: \S+ limit: 0\b", evidence):
        return True
    return bool(re.search(r"per[-_ ]day", evidence)) and not re.search(r"per[-_ ]min", evidence)


def _fault_code(status: int, evidence: str) -> str:
    if re.search(_GARBLED, evidence):
        return "unavailable"
    for code, sign in _SIGNS.items():
        if re.search(sign, evidence):
            return code
    if status == 200:
        if re.search("invalid_(request|prompt|argument)|not_found", evidence):
            return "bad-request"
        return "unavailable"
    # 424 is Bedrock's, for a model that failed; 498 Groq's, for a full flex tier; 499 Google's, for a cancelled call.
    if status >= 500 or status in (408, 409, 424, 498, 499):
        return "unavailable"
    by_status = {
        401: "auth",
        402: "quota",
        403: "auth",
        407: "auth",
        413: "context-overflow",
        429: "rate-limit",
    }
    return by_status.get(status, "bad-request")


def _error_in(body: Json) -> Json:
    if isinstance(body, str) and len(body) <= _MOST_PARSED:
        with suppress(ValueError, RecursionError):
            body = json.loads(body)
    if isinstance(body, list) and body:  # Gemini's compatible route
        body = body[0]
    if not isinstance(body, dict) or (isinstance(body.get("error"), str) and body.get("message")):
        return body
    return body.get("error") or body


def _message(error: Json) -> str:
    if not isinstance(error, dict):
        return _own_words(error)
    said = _own_words(error.get("message") or error.get("Message") or error.get("detail") or error)
    metadata = error.get("metadata")
    if isinstance(metadata, dict) and metadata.get("raw"):  # a router passes on what its upstream said
        said += f": {_own_words(metadata['raw'])}"
    return said


def _own_words(value: Json) -> str:
    """The text without its quotations. They are left out of the message too, which others search."""
    with suppress(RecursionError):
        value = _without_quoting_fields(value)
    return re.sub(_QUOTATION, "", excerpt(value, _MOST_READ)).rstrip(":;, ")


def _without_quoting_fields(value: Json) -> Json:
    if isinstance(value, list):
        return [_without_quoting_fields(member) for member in value]
    if not isinstance(value, dict):
        return value
    return {k: _without_quoting_fields(member) for k, member in value.items() if k not in _QUOTING_FIELDS}


def _evidence(error: Json, said: str) -> str:
    """Only the provider's own words count: other fields may quote the prompt or the model."""
    keys = ("code", "type", "status", "details", "innererror")
    marks = [_own_words(error[key]) for key in keys if key in error] if isinstance(error, dict) else []
    return re.sub(_USERS_NAMES, "", "\n".join([*marks, said]).lower())


def excerpt(value: Json, limit: int = 200) -> str:
    """One line about any body. An HTML page is reduced to its title."""
    try:
        text = value if isinstance(value, str) else dumps(value)
    except RecursionError:
        return "JSON that is nested too deeply"
    head = text[:_MOST_READ]
    if re.match(r"\s*<(!doctype|html|head|body|title|h1|\?xml|!--)", head, re.I):
        title = re.search(r"<(?:title|h1)[^<>]*>([^<]+)", head, re.I)
        return f"an HTML page ({clip(title[1], 80)})" if title else "an HTML page"
    return clip(text, limit)


def _overflow_sizes(error: Json, said: str) -> str:
    if isinstance(error, dict) and all(
        isinstance(error.get(key), int) for key in ("n_prompt_tokens", "n_ctx")
    ):
        sent, most = error["n_prompt_tokens"], error["n_ctx"]
    elif found := next(filter(None, (re.search(pattern, said) for pattern in _SIZES)), None):
        sent, most = int(found["sent"]), int(found["most"])
    else:
        return ""
    return f" ({sent:,} tokens, and the limit is {most:,})" if sent > most else ""
