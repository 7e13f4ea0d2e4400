"""Keeping a long history short: a model sums up its oldest turns, and watched sentences stay word for word."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import partial

import clearcrew._prompts as prompts
from clearcrew._agent.loop import Conversation
from clearcrew._agent.parts import library
from clearcrew._agent.structured_output import AnswerRejected
from clearcrew._crew.definitions import AgentDefinition
from clearcrew._crew.state import CrewState
from clearcrew._crew.threads import Reading, Thread, load_thread
from clearcrew._findings import Fault
from clearcrew._runtime.accept import OF_A_REPLY
from clearcrew._runtime.scope import Scope
from clearcrew._text import clip
from clearcrew.journal import SUMMARY_LENGTH, History, ThreadMessage, placed_messages
from clearcrew.models._model import ModelChain

_MAX_CHARACTERS, _MAX_FOR_SMALL_MODEL = 24_000, 4_000
_IMAGE_CHARACTERS = 2_000
_LEAST_LIMIT = 1_000
_WOULD_FAIL_AGAIN = *OF_A_REPLY, "context-overflow", "bad-request", "invalid-output"


async def compact_history(
    state: CrewState,
    scope: Scope,
    place: str,
    history: History,
    thread: Thread,
    agent: AgentDefinition | None,
) -> Thread:
    """The summary is a call of an agent that reads the thread, so that its model and hooks apply."""
    chain = state.team.chain(agent)
    usual = _MAX_FOR_SMALL_MODEL if chain.is_small else _MAX_CHARACTERS
    # A token is about four characters, so the history takes a quarter of such a budget in each call.
    limit = state.crew.max_history or min(usual, state.crew.budget.tokens or usual)
    if thread.is_too_long:
        limit = min(limit, max(_size(thread.messages) // 2, _LEAST_LIMIT))
    role = state.team.role(agent) if agent else None
    for number in itertools.count(1):
        if not (cut := _oldest_turns(thread, limit)):
            break
        old, kept = thread.messages[:cut], thread.messages[cut:]
        name = f"sum up {cut} earlier messages"
        with scope.child(f"{place}/compaction:{number}", "compaction", name, agent=role) as span:
            span.definitions = scope.definitions | {"agent": agent}
            text = await _summarise(thread, cut, chain, limit, span)
            if quotes := _watched_sentences(old, state.crew.watch, limit // 4):
                text += prompts.QUOTED + "\n".join(quotes)
            last = old[-1].turn
            messages = [
                ThreadMessage(last, "user", prompts.SUMMARY + _redacted(text, span)),
                ThreadMessage(last, "assistant", prompts.NOTED),
                *kept,
            ]
            step = span.child("history", "history", "summary and latest turns")
            thread = await load_thread(step, history, partial(Reading, messages, last))
            span.finish(text)
    return thread


def _redacted(text: str, scope: Scope) -> str:
    return scope.run.writer.redactor.text(text) if scope.run.writer.redactor else text


def _size(messages: Sequence[ThreadMessage]) -> int:
    return sum(len(message.content) + _IMAGE_CHARACTERS * len(message.images) for message in messages)


def _oldest_turns(thread: Thread, limit: int) -> int:
    """How many messages to sum up, so that half the limit is left. The latest turn always stays."""
    messages, start = thread.messages, SUMMARY_LENGTH if thread.has_summary else 0
    left = _size(
        messages[start:]
    )  # the summary does not count, or a long one would be written again each turn
    if left <= limit:
        return 0
    turns = [
        list(group) for _, group in itertools.groupby(messages[start:], key=lambda message: message.turn)
    ]
    cut, taken = start, 0
    for turn in turns[:-1]:
        if taken and (left <= limit // 2 or taken + _size(turn) > limit):
            break
        cut, taken, left = cut + len(turn), taken + _size(turn), left - _size(turn)
    return cut if taken else 0


async def _summarise(thread: Thread, cut: int, chain: ModelChain, limit: int, scope: Scope) -> str:
    conversation = Conversation(chain, placed_messages(thread.ref.thread, thread.messages[:cut]), "summary")
    words = max(limit // 40, 50)
    conversation.add_user_message(library(prompts.SUM_UP.format(words=words)))

    async def accept(text: str, _: Scope) -> str:
        if len(text) > max(limit // 2, _LEAST_LIMIT):
            feedback, fix = (
                prompts.SUMMARY_TOO_LONG.format(words=words),
                "Use another model, or raise max_history.",
            )
            raise AnswerRejected("invalid-output", "the summary is too long", feedback, fix, retries=1)
        return text.strip()

    scope.accepted, scope.holds_text = (), True
    try:
        return await conversation.answer(scope, accept)
    except Fault as fault:
        if fault.code not in _WOULD_FAIL_AGAIN:
            raise
        scope.absorb(fault)  # the run is degraded. To fail would fail every later turn too
    each = max(limit // 2 // cut, 80)
    return "\n".join(f"{message.role}: {clip(message.content, each)}" for message in thread.messages[:cut])


def _watched_sentences(messages: Sequence[ThreadMessage], watched: Sequence[str], room: int) -> list[str]:
    """The sentences with a watched term, in their order: the first and last for each term, and the newest others."""
    if not watched:
        return []
    from clearcrew._matching import Term, find_sentences, find_terms  # its patterns are slow to compile

    terms = [Term(term) for term in watched]
    found: dict[str, list[Term]] = {}
    for message in messages:
        said, _, quoted = message.content.partition(prompts.QUOTED)
        is_summary = said.startswith(prompts.SUMMARY)
        lines = (
            quoted.splitlines() if is_summary else [f"{message.role}: {s}" for _, s in find_sentences(said)]
        )
        found |= {line: held for line in lines if (held := find_terms(terms, line))}
    kept: set[str] = set()
    for term in terms:
        lines = [line for line, held in found.items() if term in held]
        kept.update(lines[:1], lines[-1:])
    for line in reversed(found):
        if sum(map(len, kept)) + len(line) <= room:
            kept.add(line)
    return [line for line in found if line in kept]
