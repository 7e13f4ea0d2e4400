"""`LLM.call`: a model call that a user's own code makes, with no agent."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from clearcrew._agent import words
from clearcrew._agent.loop import Conversation
from clearcrew._agent.typed import read_value, validated
from clearcrew._json import outline_schema, schema_of
from clearcrew._runtime.conduct import conduct, explained
from clearcrew._runtime.config import RunConfig
from clearcrew._runtime.scope import Scope, enclosing
from clearcrew._types import Message
from clearcrew.models._model import ModelChain


async def call_directly(
    chain: ModelChain, messages: list[Message], output_type: type[BaseModel] | None
) -> Any:
    """The reply's text, or an `output_type`. The call is on record, in the run around it or in its own."""
    schema = schema_of(output_type) if output_type else None
    conversation = Conversation(chain, messages, "direct", schema=schema)
    if schema:
        last = conversation.messages[-1]
        conversation.messages[-1] = replace(
            last, content=last.content + words.SHAPE.format(shape=outline_schema(schema))
        )

    async def accept(text: str, call: Scope) -> Any:
        return validated(output_type, read_value(text, call)) if output_type else text

    async def ask(scope: Scope) -> Any:
        key = scope.key_for("call", *(message.digest for message in conversation.messages))
        return await conversation.answer(scope, accept, f"{key}/")

    async def ask_alone(root: Scope) -> Any:
        value = await ask(root)
        root.finish(conversation.messages[-1].content)
        return value

    if scope := enclosing():
        with explained(scope.run):
            value = await scope.in_time(ask(scope))
        await scope.run.recorder.commit()  # before the caller can act on it
        return value
    return await conduct(RunConfig("llm call"), ask_alone)
