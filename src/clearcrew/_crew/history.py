"""The earlier turns that a kickoff's agents are sent.

An agent gets the earlier values of the inputs that it reads now, and the replies. So an input that is meant for
one task, or for code, reaches nobody else by way of the history.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

import clearcrew._prompts as prompts
from clearcrew._agent.llm import read_messages
from clearcrew._crew.chat import MESSAGES, as_message
from clearcrew._crew.compaction import compact_history
from clearcrew._crew.definitions import TaskDefinition
from clearcrew._crew.inputs import Inputs
from clearcrew._crew.manager_rules import model_problem, shown_inputs
from clearcrew._crew.state import CrewState
from clearcrew._crew.threads import load_thread
from clearcrew._json import Json, to_text
from clearcrew._runtime.activity import journal_of
from clearcrew._runtime.scope import Scope
from clearcrew._text import clip, digest
from clearcrew._types import Message, Part
from clearcrew.errors import SetupError
from clearcrew.journal import History, JournalReader, PastTurn, RunReader, ThreadMessage, placed_messages
from clearcrew.models._model import ModelChain

_MOST_CALLS_LISTED = 20


async def load_history(state: CrewState, scope: Scope) -> None:
    """Fill in `state.history`. Messages that came with the inputs stand in place of the session's."""
    if state.crew.max_history == 0 or not (scope.run.overrides.labels.session or _has_messages(state, scope)):
        return
    is_in_flow = bool(scope.parent) and not any("crew" in above.definitions for above in scope.ancestors())
    turn_inputs = json.loads(scope.run.config.inputs) if is_in_flow else state.inputs.plain
    if MESSAGES in state.inputs:
        is_in_flow, turn_inputs = False, state.inputs.plain
    given = _given_messages(turn_inputs)
    state.history.system = [message for message in given if message.role == "system"]
    state.history.images = read_messages(turn_inputs[MESSAGES])[-1].images if MESSAGES in turn_inputs else ()
    earlier = [_as_history(message) for message in given if message.role != "system"]
    for names, chain in _readers(state).items():
        own = _inputs_of_flow(state, names, turn_inputs) if is_in_flow else names
        if earlier:
            state.history.messages[names] = earlier
        elif own and (is_in_flow or not scope.parent) and _follows_turns(scope):
            state.history.messages[names] = await _load_turns(state, scope, names, own, turn_inputs, chain)


def _has_messages(state: CrewState, scope: Scope) -> bool:
    return MESSAGES in state.inputs or (bool(scope.parent) and f'"{MESSAGES}"' in scope.run.config.inputs)


def _given_messages(inputs: dict[str, Json]) -> list[Message]:
    return read_messages(inputs[MESSAGES])[:-1] if MESSAGES in inputs else []


def _as_history(message: Message) -> Message:
    return replace(message, parts=[Part("history", message.content, f"earlier {message.role}")])


def _readers(state: CrewState) -> dict[tuple[str, ...], ModelChain]:
    """Each set of inputs that an agent reads, with a model that may see them."""
    team = state.team
    readers: dict[tuple[str, ...], ModelChain] = {}
    for node in state.plan.nodes:
        if isinstance(node.task, TaskDefinition) and node.inputs and not node.each:
            readers.setdefault(tuple(sorted(set(node.inputs))), team.chain(team.agent_for(node.task)))
    if state.is_managed and (names := shown_inputs(state)) and not model_problem(state):
        readers.setdefault(tuple(sorted(names)), team.chain(state.crew.manager_agent))
    return readers


def _inputs_of_flow(state: CrewState, names: Sequence[str], inputs: dict[str, Json]) -> list[str]:
    """The inputs of a flow's turn that its code has handed on to these inputs of a crew."""
    texts, given = [state.inputs[name] for name in names], [name for name in inputs if name != MESSAGES]
    if len(given) == 1:
        return given if any(to_text(inputs[given[0]]) in text for text in texts) or given[0] in names else []
    return [name for name in given if name in names or (inputs[name] and to_text(inputs[name]) in texts)]


def _follows_turns(scope: Scope) -> bool:
    row = (scope.record or scope.run.writer).row
    return (row.attributes.turn or 0) > 1 or bool(row.parent and _turn_of(scope))


def _turn_of(scope: Scope) -> RunReader | None:
    """The turn that a run is, or that it does again."""
    record = scope.record or scope.run.writer.read()
    if record.row.parent and (source := JournalReader(journal_of[scope.run]).get(record.row.parent)):
        return next((each for each in source.lineage() if (each.row.attributes.turn or 0) > 1), None)
    return record if record.row.attributes.turn or record.row.attributes.threads else None


async def _load_turns(
    state: CrewState,
    scope: Scope,
    key: Sequence[str],
    names: Sequence[str],
    inputs: dict[str, Json],
    chain: ModelChain,
) -> list[Message]:
    turn = _turn_of(scope)
    assert turn
    history, place = History(turn, names), f"history:{digest(*key)[:8]}"

    def read() -> tuple[list[ThreadMessage], int, list[str]]:
        summary, turns = history.since_summary()
        stand_ins = {each for turn in turns for each in turn.record.row.attributes.stand_ins}
        return (
            _to_messages(summary, turns, names, inputs),
            summary[0].turn if summary else 0,
            sorted(stand_ins),
        )

    thread = await load_thread(scope.child(place, "history", "earlier turns"), history, read)
    thread = await compact_history(state, scope, place, history, thread, chain)
    return placed_messages(thread.ref.thread, thread.messages)


def _to_messages(
    summary: list[ThreadMessage], turns: Sequence[PastTurn], names: Sequence[str], now: dict[str, Json]
) -> list[ThreadMessage]:
    messages = list(summary)
    for turn, following in zip(turns, [*(turn.inputs for turn in turns[1:]), now], strict=False):
        try:
            _given_messages(turn.inputs)
        except SetupError:  # a redact hook has changed an image's address
            del turn.inputs[MESSAGES]
        if given := [message for message in _given_messages(turn.inputs) if message.role != "system"]:
            messages = [ThreadMessage(turn.number, each.role, each.content, each.images) for each in given]
        if present := [name for name in names if name in turn.inputs]:
            # What the next turn has too, such as a long policy, would only be repeated.
            said = [n for n in present if len(names) == 1 or turn.inputs[n] != following.get(n)]
            messages += _messages_of(turn, said)
    return messages


def _messages_of(turn: PastTurn, names: Sequence[str]) -> Iterator[ThreadMessage]:
    number, shown = (
        turn.number,
        {name: turn.inputs[name] for name in (*names, MESSAGES) if name in turn.inputs},
    )
    text, images = as_message(Inputs(shown), names) if names else (prompts.SAME_REQUEST, [])
    yield ThreadMessage(number, "user", text.strip() or prompts.NO_RESULT, images)
    for question, answer, attached in turn.questions:
        yield ThreadMessage(number, "assistant", question.strip() or prompts.NO_RESULT)
        yield ThreadMessage(number, "user", (answer or "").strip() or prompts.NO_ANSWER, attached)
    reply = _no_reply(turn.record) if turn.answer is None else turn.answer
    yield ThreadMessage(number, "assistant", reply.strip() or prompts.NO_RESULT)


def _no_reply(record: RunReader) -> str:
    """The user will ask again, and the agent must know what has been done already."""
    lines = [prompts.NO_REPLY]
    for step in record.spans:
        if step.once and record.attempts_of[step.n] and step.status != "skipped":
            is_sure = step.status == "ok" and step.output is not None
            what = f"{step.name}({clip(record.text(step.request))})" if step.kind == "tool" else step.name
            lines.append((prompts.WAS_DONE if is_sure else prompts.MAY_BE_DONE).format(call=what))
    lines += [
        prompts.MAY_BE_DONE.format(call=name) for link in record.links() for name in link.get("effects", ())
    ]
    return "\n".join(list(dict.fromkeys(lines))[: _MOST_CALLS_LISTED + 1])
