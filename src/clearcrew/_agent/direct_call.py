"""`LLM.call`: a model call that a user's own code makes, with no agent."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from clearcrew._agent.loop import Conversation
from clearcrew._agent.parts import json_only
from clearcrew._agent.structured_output import parse_reply
from clearcrew._agent.typed_output import validate_output
from clearcrew._json import dumps, schema_of
from clearcrew._runtime.activity import track_request
from clearcrew._runtime.config import RunConfig
from clearcrew._runtime.current import current_scope
from clearcrew._runtime.model_call import typed_call_suffix
from clearcrew._runtime.placement import is_inside_run
from clearcrew._runtime.runner import execute_joined, execute_run, raise_public_errors
from clearcrew._runtime.scope import Scope
from clearcrew._text import digest
from clearcrew._types import Message, Part
from clearcrew.models._model import ModelChain


async def call_directly(
    chain: ModelChain, messages: list[Message], output_type: type[BaseModel] | None, accepted: Sequence[str]
) -> Any:
    """The reply's text, or an `output_type`. The call is on record, in the run around it or in its own."""
    *earlier, last = messages
    schema = schema_of(output_type) if output_type else None
    conversation = Conversation(
        chain, [*earlier, last], "direct", schema=schema, user_schema=schema, accepted=accepted
    )
    if schema:
        parts = [Part("input", last.content, "prompt"), json_only(schema)]
        conversation.messages[-1] = replace(last, content=last.content + parts[1].text, parts=parts)

    async def accept(text: str, call: Scope) -> Any:
        if not output_type:
            return text
        value = parse_reply(text, call, schema, output_type)
        return (await validate_output(output_type, value, call, "validation")).model

    async def ask(scope: Scope) -> Any:
        # Plain code has no structure to key a call by, so the key is the user's own messages and schema.
        keyed = replace(last, content=last.content + typed_call_suffix(scope, schema)) if schema else last
        key = scope.key_for("call", *(message.digest for message in [*earlier, keyed]))
        with scope.serving(key):
            return await conversation.answer(scope, accept, f"{key}/")

    async def ask_alone(root: Scope) -> Any:
        value = await ask(root)
        root.finish(conversation.messages[-1].content if output_type else value)
        return value

    async def ask_inside(outer: Scope) -> Any:
        with track_request(outer, "a model call"), raise_public_errors(outer):
            return await outer.with_deadline(ask(outer))

    scope = current_scope()
    if scope is None:
        # Only a linked run needs this, as its id follows from it.
        asked = digest(dumps(schema), *(message.digest for message in messages)) if is_inside_run() else ""
        return await execute_run(RunConfig("llm call", fingerprint=asked), ask_alone)
    return await execute_joined(scope, ask_inside(scope))
