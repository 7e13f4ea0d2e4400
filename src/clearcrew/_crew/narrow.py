"""A small model as manager. It cannot write a decision, but it can say whose one passage of the request is."""

from __future__ import annotations

import math
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

import clearcrew._prompts as prompts
from clearcrew._agent.loop import Conversation
from clearcrew._agent.parts import library
from clearcrew._agent.structured_output import read_option
from clearcrew._crew.decision import Decision
from clearcrew._crew.manager_rules import shown_inputs
from clearcrew._crew.omissions import is_pipeline_step
from clearcrew._crew.plan import Node, with_needs
from clearcrew._crew.state import CrewState
from clearcrew._runtime.scope import Scope
from clearcrew._text import clip, has_words
from clearcrew._types import Message, Part
from clearcrew.routing._text import (
    COURTESIES,
    Stretch,
    clauses,
    is_formula,
    is_pleasantry,
    sentences,
    share_out,
)

_MOST_PASSAGES = 12  # each is a call
_LONGEST_ASIDE = 40  # words. A longer text is taken for a request

_Ask = Callable[[str, str, str, list[str]], Awaitable[str]]
"""From a call's key, some words of the request, a question and its options, to the option that the model chose."""


async def decide_narrowly(
    state: CrewState, describe: Callable[[Sequence[Node]], Message], offered: Sequence[Node], scope: Scope
) -> Decision | None:
    """Ask whose each passage is. `describe` gives the system message. None if there is no request in words."""
    name, choices = _request_name(state), _entry_tasks(offered)
    if name is None or not choices:
        return None
    text, names = state.inputs[name], [node.name for node in choices]
    earlier = state.history.for_reader(shown_inputs(state))[-2:]  # what a "yes, please" refers to
    ask = partial(_ask, state, [describe(choices), *earlier], scope, name)
    has_choice = len(names) > 1 or any(node.task.fallback for node in offered)
    if has_choice and await _needs_nobody(ask, text):
        return Decision("it asks for nothing that a task does", [], answer=[])
    owners = await _find_owners(ask, text, names)
    parts = {names[owner]: Part("input", words, name) for owner, words in share_out(text, owners).items()}
    reason = "; ".join(
        f"{clip(passage.of(text), 50)!r} -> {names[owner]}" for passage, owner in owners.items()
    )
    chosen = [node for node in choices if node.name in parts]
    return Decision(reason, [node.name for node in _with_pipeline(offered, chosen)], parts=parts)


async def _ask(
    state: CrewState,
    opening: Sequence[Message],
    scope: Scope,
    name: str,
    key: str,
    words: str,
    question: str,
    options: list[str],
) -> str:
    async def accept(reply: str, _: Scope) -> str:
        return read_option(reply, options)

    chain = state.team.chain(state.crew.manager_agent)
    conversation = Conversation(chain, list(opening), "decision", schema={"enum": options})
    conversation.add_user_message(library('"'), Part("input", words, name), library(f'"\n\n{question}'))
    return await conversation.answer(scope, accept, f"{key}/")


async def _needs_nobody(ask: _Ask, text: str) -> bool:
    """Offered "none" beside the tasks, a small model takes it for half of all requests. So this is asked apart."""
    if len(text.split()) > _LONGEST_ASIDE:
        return False
    if await ask("request", text, prompts.IS_REQUEST, ["yes", "no"]) == "no":
        return True
    return await ask("thanks", text, prompts.IS_THANKS, ["request", "problem", "thanks"]) == "thanks"


async def _find_owners(ask: _Ask, text: str, names: list[str]) -> dict[Stretch, int]:
    """For each passage, the position of its task in `names`."""
    if len(names) == 1:
        return {Stretch(0, len(text)): 0}
    question = prompts.WHOSE.format(tasks=" or a ".join(names))
    return {
        passage: names.index(await ask(f"passage:{number}", passage.of(text), question, names))
        for number, passage in enumerate(_passages(text), 1)
    }


def _request_name(state: CrewState) -> str | None:
    """The router's input, or else the longest. A list that tasks work through does not say which are needed."""
    lists = {node.each for node in state.plan.nodes}
    names = [name for name in shown_inputs(state) if name not in lists and has_words(state.inputs[name])]
    if (routed := getattr(state.crew.router, "on", None)) in names:
        return str(routed)
    return max(names, key=lambda name: len(state.inputs[name]), default=None)


def _entry_tasks(offered: Sequence[Node]) -> list[Node]:
    """The tasks that can take a request, and do not only go on from another that can."""
    replying = [node for node in offered if not (node.task.internal or node.task.fallback)]
    if not any(node.inputs for node in replying):
        return replying
    return [node for node in replying if node.inputs or not (node.follows or _needs_any(node, replying))]


def _needs_any(node: Node, others: Sequence[Node]) -> bool:
    return any(need in others for need in node.needs)


def _with_pipeline(offered: Sequence[Node], chosen: Sequence[Node]) -> list[Node]:
    running = list(chosen)
    for node in with_needs(offered):
        if node not in offered or node in running or node.task.fallback:
            continue
        goes_on = node.follows and not node.inputs and any(earlier.inputs for earlier in running)
        if goes_on or (_needs_any(node, running) and is_pipeline_step(node, with_needs(running))):
            running.append(node)
    return running


def _passages(text: str) -> list[Stretch]:
    """The clauses that are about something. In a long text, neighbours are joined."""
    from clearcrew._matching import keywords  # its patterns are slow to compile

    filler = keywords(" ".join(COURTESIES))
    found = [
        clause
        for sentence in sentences(text)
        for clause in clauses(text, sentence)
        if keywords(words := clause.of(text)) - filler and not (is_formula(words) or is_pleasantry(words))
    ]
    if len(found) < 2:
        return [Stretch(0, len(text))]
    size = math.ceil(len(found) / _MOST_PASSAGES)
    return [Stretch(found[at].start, found[at : at + size][-1].end) for at in range(0, len(found), size)]
