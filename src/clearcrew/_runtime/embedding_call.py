"""A hosted embedder in a run. Each request is a model call, and the search that made it is a step.

The journal gets neither the texts nor their vectors, so only that step's result can be used again.
"""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable
from typing import TypeVar

from clearcrew._json import dumps
from clearcrew._runtime.activity import running_user_code, track_request
from clearcrew._runtime.budget import required_price
from clearcrew._runtime.changes import StepRequest
from clearcrew._runtime.config import JournalLike, RunConfig
from clearcrew._runtime.model_call import call_model
from clearcrew._runtime.runner import execute_joined, execute_run, raise_public_errors
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.step import run_effect
from clearcrew._threads import in_thread
from clearcrew._types import Request, StepResult, Tokens
from clearcrew.errors import SetupError
from clearcrew.journal import EMBEDDING_RUN
from clearcrew.models._embed import TextRole
from clearcrew.models._embed.hosted import EmbeddingBatch, HostedEmbedder
from clearcrew.models._model import ModelChain

T = TypeVar("T")


async def as_own_run(work: Callable[[], T], journal: JournalLike) -> T:
    """Outside a run. This one records the calls and their cost, and nothing of the texts."""

    async def body(root: Scope) -> T:
        with running_user_code(root):
            value = await in_thread(work)
        root.finish("")
        return value

    return await execute_run(RunConfig(EMBEDDING_RUN, journal=journal), body)


async def as_step(scope: Scope, name: str, request: str, work: Callable[[], T]) -> T:
    """For the user's code in `scope`. The value comes back as it does from JSON."""

    async def act() -> StepResult:
        return StepResult(dumps(await in_thread(work)))

    async def ask() -> T:
        key = scope.key_for(name, request)
        with track_request(scope, "an embedder"), raise_public_errors(scope), scope.serving(key):
            step = run_effect(
                scope.child(key, "retrieval", name), StepRequest(request), act, side_effect="none"
            )
            value: T = json.loads((await scope.with_deadline(step)).text)
        return value

    return await execute_joined(scope, ask())


async def send_batches(
    scope: Scope,
    embedder: HostedEmbedder,
    batches: list[list[str]],
    role: TextRole,
    replies: list[dict[str, bytes]],
) -> None:
    """Add each batch's vectors to `replies`, even if another batch fails. One that was too large gives none."""

    async def send(texts: list[str]) -> None:
        batch, limits = EmbeddingBatch(embedder, texts, role), embedder.limits
        while not batch.was_sent:  # a call that a stopped run had finished has left no vectors
            if not scope.run.is_open:
                raise SetupError("The run ended before its texts were embedded.")
            await call_model(
                scope,
                scope.key_for("embedding", embedder.label),
                ModelChain([batch], limits.retries, rate_limit_timeout=limits.rate_limit_timeout),
                Request(()),
                purpose="embedding",
                identity={},
                check=lambda _: None,
                input_tokens=batch.input_tokens,
            )
        if batch.vectors:
            replies.append(dict(zip(texts, batch.vectors, strict=True)))

    sending = asyncio.gather(*map(send, batches), return_exceptions=True)
    for error in filter(None, await scope.with_deadline(sending)):
        raise error


def check_price(scope: Scope, embedder: HostedEmbedder) -> None:
    if any(tracker.budget.usd is not None for tracker in scope.trackers):
        required_price(EmbeddingBatch(embedder, [], "query"), Tokens(1, 0))
