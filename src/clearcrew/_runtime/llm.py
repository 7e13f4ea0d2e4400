"""A model, as users name and call it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from clearcrew._runtime.bridge import run_sync
from clearcrew._runtime.calls import Route, call_model, check_stop
from clearcrew._runtime.conduct import conduct, explained
from clearcrew._runtime.run import Order
from clearcrew._runtime.scope import Scope, enclosing
from clearcrew._values import Message, Request
from clearcrew.errors import SetupError
from clearcrew.models._providers import connect, default_model
from clearcrew.models._settings import Settings

Messages = str | Sequence[Mapping[str, Any]]


class LLM:
    """A model and its settings. Other keywords, such as `temperature`, go into each request."""

    def __init__(
        self,
        model: str | None = None,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float | None = None,
        max_tokens: int | None = None,
        max_retries: int = 3,
        context_window: int | None = None,
        **sampling: Any,
    ) -> None:
        self.model = model or default_model()
        self.max_retries = max_retries
        base_url = base_url or sampling.pop("api_base", None)
        sampling = {name: value for name, value in sampling.items() if value is not None}
        self._settings = Settings(
            self.model, base_url, api_key, timeout, max_tokens, context_window, sampling
        )
        self._connected: Route | None = None

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.model!r})"

    def _route(self) -> Route:
        if self._connected is None:
            model = connect(self._settings)
            model.check()
            self._connected = Route([model], self.max_retries)
        return self._connected

    def call(self, messages: Messages) -> str:
        """The reply to a prompt or a list of messages. It is on record, in the run around it or its own."""
        return run_sync(self.acall(messages))

    async def acall(self, messages: Messages) -> str:
        route, request = self._route(), Request(read_messages(messages))

        async def ask(scope: Scope) -> str:
            key = scope.key_for("call", *(message.digest for message in request.messages))
            called = await call_model(scope, key, route, request, "direct")
            check_stop(called, whole=False)
            if not called.reply.text.strip():
                raise called.scope.fault("empty-output", "the reply was empty", "Try another model.")
            return called.reply.text

        if scope := enclosing():
            with explained(scope.run):
                return await ask(scope)
        return await conduct(Order("llm call"), ask)


def read_messages(messages: Messages) -> list[Message]:
    if isinstance(messages, str):
        return [Message("user", messages)]
    try:
        read = [Message(message["role"], message["content"]) for message in messages]
    except (KeyError, TypeError):
        read = []
    if not read or any(
        m.role not in ("system", "user", "assistant") or not isinstance(m.content, str) for m in read
    ):
        raise SetupError(
            "Messages are a string, or a list of {'role': 'system'|'user'|'assistant', 'content': text}."
        )
    return read
