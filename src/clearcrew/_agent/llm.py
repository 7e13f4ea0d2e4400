"""A model, as users name and call it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, overload

from clearcrew._agent import words
from clearcrew._agent.loop import Conversation
from clearcrew._agent.typed import M, read_value, validated
from clearcrew._json import outline, schema_of
from clearcrew._runtime.bridge import run_sync
from clearcrew._runtime.calls import Route
from clearcrew._runtime.conduct import conduct, explained
from clearcrew._runtime.run import Order
from clearcrew._runtime.scope import Scope, enclosing
from clearcrew._values import Message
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
            model=self.model,
            base_url=base_url,
            api_key=api_key,
            timeout=timeout,
            max_tokens=max_tokens,
            context_window=context_window,
            sampling=sampling,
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

    @overload
    def call(self, messages: Messages) -> str: ...
    @overload
    def call(self, messages: Messages, *, response_model: type[M]) -> M: ...
    def call(self, messages: Messages, *, response_model: Any = None) -> Any:
        """The reply to a prompt or a list of messages. It is on record, in the run around it or its own."""
        return run_sync(self.acall(messages, response_model=response_model))

    @overload
    async def acall(self, messages: Messages) -> str: ...
    @overload
    async def acall(self, messages: Messages, *, response_model: type[M]) -> M: ...
    async def acall(self, messages: Messages, *, response_model: Any = None) -> Any:
        schema = schema_of(response_model) if response_model else None
        conversation = Conversation(self._route(), read_messages(messages), "direct", schema=schema)
        if schema:
            last = conversation.messages[-1]
            conversation.messages[-1] = replace(
                last, content=last.content + words.SHAPE.format(shape=outline(schema))
            )

        async def accept(text: str, call: Scope) -> Any:
            return validated(response_model, read_value(text, call)) if response_model else text

        async def ask(scope: Scope) -> Any:
            key = scope.key_for("call", *(message.digest for message in conversation.messages))
            return await conversation.answer(scope, accept, f"{key}/")

        async def ask_alone(root: Scope) -> Any:
            value = await ask(root)
            root.finish(conversation.messages[-1].content)
            return value

        if scope := enclosing():
            with explained(scope.run):
                return await scope.in_time(ask(scope))
        return await conduct(Order("llm call"), ask_alone)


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
