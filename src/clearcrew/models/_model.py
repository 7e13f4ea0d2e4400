"""The interface between the runtime and a model, whatever stands behind the model.

The runtime calls `encode`, puts the result on record, and then calls `send`. A user's model writes only
`complete`, and inherits both. The library's own models derive from `RawModel` and write both themselves.
"""

from __future__ import annotations

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, NoReturn, get_args

from clearcrew._findings import LAYERS, Fault
from clearcrew._json import Json, dumps
from clearcrew._secrets import Secrets
from clearcrew._text import clip, format_list
from clearcrew._threads import call_user
from clearcrew._types import Message, Reply, Request, StopReason, Tokens, ToolCall, ToolSpec
from clearcrew.models._usage import checked_tokens

_SECRET_NAME = re.compile(r"(?i)(key|token|secret|password)$")
_SHORTEST_GUESSED_SECRET = 8
_STOP_REASONS = get_args(StopReason)
RATE_LIMIT_TIMEOUT = 300.0  # seconds: five of the usual windows


@dataclass(slots=True)
class RawResponse:
    """A response as it arrives, so that a failed attempt is on record too."""

    status: int | None = None
    body: str = ""
    on_text: Callable[[str], None] | None = None  # called with each piece of a streamed reply's text


class PartRefused(Fault):
    """The model refused a part of the request that is now left out, so it can be asked again at once."""


class Model(ABC):
    """A language model. Subclass it, set `name`, write `complete`, and pass an instance as `llm=`.

    Its calls are recorded, budgeted, retried, resumed and replayed like those of any other model.

    Attributes:
        name: The model's name in the journal and in messages.
        settings: Whatever else shapes a reply, as text. A run does not resume if this or `name` has changed.
        url: Where the model is, for the journal and for messages. It must hold no credentials.
        max_tokens: The cap on a reply. It reaches `complete` as `Request.max_tokens`, which a budget may lower.
        context_window: The model's context, in tokens, if it is known.
        concurrency: The most calls at once, over all runs in the process.
        rpm: The most requests in any minute.
        tpm: The most tokens in any minute.
        schema_with_tools: Whether one request may have both tools and the schema of an answer.
        is_ready: False has `prepare` run before each attempt.
    """

    name: str
    settings: str = ""
    url: str | None = None
    _account = 0  # tells API keys apart, since each may have a rate limit of its own
    _is_in_process = False  # so what it is sent goes to no provider
    _is_small = False  # so it is put one narrow question at a time
    _sees_images = True  # as far as is known before a call
    _fetches_images = True  # so it takes an http(s) URL
    _prefers_text = False  # so an image that a path or a link only names is not sent
    max_tokens: int | None = None
    context_window: int | None = None
    concurrency: int = 512
    rpm: int | None = None
    tpm: int | None = None
    schema_with_tools: bool = True
    is_ready: bool = True

    @abstractmethod
    def complete(self, request: Request, /) -> Reply | Awaitable[Reply]:
        """Make one attempt at a reply. It may be sync, and then runs in a thread, or async.

        Raise `Fault` to say what kind of failure it was, and whether to try again. Any other exception is a
        provider finding too. It is tried again if it is a TimeoutError or a ConnectionError, or if it has a
        `status_code` such as 429 or 503.
        """

    async def stream(self, request: Request, on_text: Callable[[str], None], /) -> Reply:
        """Like `complete`, but pass each piece of text to `on_text` as it is written, from the event loop.

        It is called in place of `complete` when something listens. By default the text comes in one piece.
        """
        reply: Reply = await call_user(self.complete, request)
        return reply

    def price(self, tokens: Tokens, /) -> float | None:
        """What this usage costs in dollars, or None if that is unknown. A budget in dollars needs a price."""
        return None

    def _price_for_budget(self, tokens: Tokens) -> float | None:
        """The price of a call that is yet to be made. Unlike the price of a paid one, it may raise `Fault`."""
        return self.price(tokens)

    def _dropped_settings(self) -> Sequence[str]:
        """A sentence for each of the user's settings that requests now leave out."""
        return ()

    def check(self) -> None:  # noqa: B027
        """Raise SetupError if no call could succeed, as without a key. A replay does not call this."""

    async def prepare(self) -> None:  # noqa: B027
        """Do slow work that no attempt's timeout should count, such as loading weights. See `is_ready`."""

    def secrets(self) -> Iterable[str]:
        """The texts to remove from this model's errors.

        By default, its attributes and the environment variables whose names end in "key", "token", "secret"
        or "password".
        """
        named = [*os.environ.items(), *vars(self).items()]
        for base in type(self).__mro__:
            named += vars(base).items()
        return [
            value
            for name, value in named
            if _SECRET_NAME.search(name) and isinstance(value, str) and len(value) >= _SHORTEST_GUESSED_SECRET
        ]

    def encode(self, request: Request) -> str:
        """The request's body, as the journal keeps it. It holds no credentials. The runtime calls this."""
        return dumps(
            {
                "model": self.name,
                "tools": [_tool_json(tool) for tool in request.tools],
                "messages": [_message_json(message) for message in request.messages],
                "schema": request.schema,
                "must_answer": request.must_answer,
                "max_tokens": request.max_tokens,
            }
        )

    async def send(self, body: str, request: Request, raw: RawResponse) -> Reply:
        """Make one attempt, and fill `raw`. Every failure is a `Fault`. The runtime calls this."""
        from clearcrew.models._repair import repair_reply

        has_streamed = False

        def on_text(text: str) -> None:
            nonlocal has_streamed
            has_streamed = True
            if raw.on_text:
                raw.on_text(text)

        # The conversation goes on after this call, and the model may keep or change the list that it is given.
        own_request = replace(request, messages=list(request.messages))
        try:
            if request.stream:
                reply = await self.stream(own_request, on_text)
            else:
                reply = await call_user(self.complete, own_request)
            _check_reply(reply)
            if reply.tokens:
                reply = replace(reply, tokens=checked_tokens(reply.tokens))
            raw.body = dumps(_reply_json(reply))
            _check_stop_reason(reply)
        except Exception as error:
            has_stream = request.stream and type(self).stream is not Model.stream
            method = "stream, which must be async and return a Reply" if has_stream else "complete"
            raise_as_fault(error, Secrets(self.secrets()).scrub, f"Check {type(self).__name__}.{method}.")
        if reply.calls and reply.stop == "end":
            reply = replace(reply, stop="tools")
        reply = repair_reply(reply, request)
        if reply.stop == "tools" and not reply.calls and not reply._unclear:
            message = 'Reply.stop is "tools", but Reply.calls is empty'
            raise Fault("unavailable", message, "Pass the tool calls as Reply(calls=).", tokens=reply.tokens)
        if request.stream and not has_streamed:
            on_text(reply.text)
        return reply


class RawModel(Model):
    """A model that writes its own request body and reads its own response, so the journal has both exactly."""

    async def complete(self, request: Request, /) -> Reply:
        return await self.send(self.encode(request), request, RawResponse())

    @abstractmethod
    def encode(self, request: Request) -> str: ...

    @abstractmethod
    async def send(self, body: str, request: Request, raw: RawResponse) -> Reply: ...


class ModelChain(NamedTuple):
    """The models to try, in order, and how often to retry each."""

    models: Sequence[Model]
    retries: int
    rpm: int | None = None
    is_default: bool = (
        False  # the first model is the default one, which a release or the environment may change
    )
    as_begun: Callable[[str | None], ModelChain] | None = (
        None  # the chain, if the default were the model so named
    )
    rate_limit_timeout: float = RATE_LIMIT_TIMEOUT

    @property
    def is_small(self) -> bool:
        return self.models[0]._is_small


def raise_as_fault(error: Exception, scrub: Callable[[str], str], fix: str) -> NoReturn:
    """Raise the `Fault` that an exception from a user's model stands for, with its text passed through `scrub`."""
    from traceback import format_exception

    from clearcrew.models._codecs import classify_error

    message = clip(scrub(f"{type(error).__name__}: {error}"), 500)
    status = getattr(error, "status_code", None)  # as the providers' SDKs raise
    if isinstance(error, Fault) and error.code in LAYERS:
        # A new one, since an exception's `args` keep the text that it was made with.
        fault = replace(error, message=scrub(error.message), fix=scrub(error.fix) or fix)
        fault.tokens = checked_tokens(fault.tokens)
    elif isinstance(status, int):
        headers = getattr(getattr(error, "response", None), "headers", None)
        fault = classify_error(status, message, headers if isinstance(headers, Mapping) else {})
    else:
        fault = Fault("unavailable", message, fix, retry=isinstance(error, TimeoutError | ConnectionError))

    # The cause is printed with a traceback, so it is kept only if that would show no secret.
    printed = "".join(format_exception(error))
    if scrub(printed) == printed:
        raise fault from error
    raise fault from None


def _check_reply(reply: object) -> None:
    """Refuse a reply that the journal could not keep, while the mistake can still be pinned on the model."""
    if not isinstance(reply, Reply):
        raise TypeError(f"the model returned {type(reply).__name__}, not a Reply")
    if not isinstance(reply.text, str):
        raise TypeError(f"Reply.text is {type(reply.text).__name__}, not text")
    for name in ("calls", "repairs"):
        if not isinstance(getattr(reply, name), Sequence):  # checking an iterator would use it up
            raise TypeError(f"Reply.{name} must be a list")
    for call in reply.calls:
        if not isinstance(call, ToolCall) or not all(isinstance(part, str) for part in call):
            raise TypeError(
                "each of Reply.calls must be a ToolCall of three texts, with the arguments as JSON"
            )
    if not all(isinstance(repair, str) for repair in reply.repairs):
        raise TypeError("each of Reply.repairs must be text")
    if reply.tokens is not None and not isinstance(reply.tokens, Tokens):
        raise TypeError("Reply.tokens must be None, or a Tokens")


def _check_stop_reason(reply: Reply) -> None:
    """A provider's own word, such as "length", would pass a cut-off reply as a whole one."""
    if reply.stop not in _STOP_REASONS:
        raise Fault(
            "unavailable",
            f"Reply.stop is {reply.stop!r}, which is not one of {format_list(_STOP_REASONS)}",
            'Translate the provider\'s own word. A reply that reached the output limit is "truncated".',
            tokens=reply.tokens,
        )


def _tool_json(tool: ToolSpec) -> dict[str, Json]:
    return {"name": tool.name, "description": tool.description, "parameters": tool.parameters}


def _message_json(message: Message) -> dict[str, Json]:
    item: dict[str, Json] = {"role": message.role, "content": message.content}
    if message.images:
        item["images"] = message.images
    if message.calls:
        item["calls"] = [call._asdict() for call in message.calls]
    if message.answers:
        item["answers"] = message.answers.id
    if message.failed:
        item["failed"] = True
    return item


def _reply_json(reply: Reply) -> dict[str, Json]:
    tokens = reply.tokens._asdict() if reply.tokens else None
    return _message_json(reply.message) | {"stop": reply.stop, "tokens": tokens, "native": reply.native}
