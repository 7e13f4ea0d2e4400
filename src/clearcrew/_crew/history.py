"""Loading the earlier turns that a kickoff's agents are sent.

An agent gets the earlier values of the inputs that it reads now, and the replies. So an input that is meant for
one task, or for code, reaches nobody else by way of the history.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import replace

from clearcrew._crew.chat import MESSAGES, attached_images, earlier_messages, likely_message
from clearcrew._crew.compaction import compact_history
from clearcrew._crew.definitions import AgentDefinition, TaskDefinition
from clearcrew._crew.manager_rules import model_problem, shown_inputs
from clearcrew._crew.past_turns import Reader, to_messages, was_too_long
from clearcrew._crew.state import CrewState
from clearcrew._crew.threads import Reading, load_thread
from clearcrew._json import Json
from clearcrew._runtime.activity import journal_of
from clearcrew._runtime.scope import Scope
from clearcrew._text import digest
from clearcrew._types import Message, Part
from clearcrew.journal import History, JournalReader, RunReader, placed_messages


async def load_history(state: CrewState, scope: Scope) -> None:
    """Fill in `state.history`. Messages that came with the inputs stand in place of the session's."""
    run = scope.run
    if not (run.overrides.labels.session or MESSAGES in state.inputs or f'"{MESSAGES}"' in run.config.inputs):
        return
    is_in_flow = bool(scope.parent) and not any("crew" in above.definitions for above in scope.ancestors())
    inputs: Mapping[str, Json] = state.inputs.plain
    if is_in_flow and MESSAGES not in inputs:
        inputs = json.loads(run.config.inputs)
    given = earlier_messages(inputs)
    state.history.system = [message for message in given if message.role == "system"]
    state.history.images = attached_images(inputs)
    earlier = [_as_history(message) for message in given if message.role != "system"]
    turn = _turn_of(scope) if is_in_flow or not scope.parent else None
    for names, agent in _readers(state).items():
        if turn and state.crew.max_history != 0:
            reader = Reader(
                names, likely_message(state.crew, names), state.inputs.plain, scope if is_in_flow else None
            )
            state.history.messages[names] = await _load_turns(state, scope, turn, reader, agent)
        if earlier:
            state.history.messages[names] = earlier


def _as_history(message: Message) -> Message:
    return replace(message, parts=[Part("history", message.content, f"earlier {message.role}")])


def _readers(state: CrewState) -> dict[tuple[str, ...], AgentDefinition | None]:
    """Each set of inputs that an agent reads, with the first such agent. None is the manager."""
    readers: dict[tuple[str, ...], AgentDefinition | None] = {}
    for node in state.plan.nodes:
        if isinstance(node.task, TaskDefinition) and node.inputs and not node.each:
            readers.setdefault(tuple(sorted(set(node.inputs))), state.team.agent_for(node.task))
    if state.is_managed and (names := shown_inputs(state)) and not model_problem(state):
        readers.setdefault(tuple(sorted(names)), state.crew.manager_agent)
    return readers


def _turn_of(scope: Scope) -> RunReader | None:
    """The turn that a run is, or that it does again, if any came before that one."""
    record = scope.record or scope.run.writer.read()
    runs = [record]
    if record.row.parent and (source := JournalReader(journal_of[scope.run]).get(record.row.parent)):
        runs += source.lineage()
    has_loaded = record if record.row.attributes.threads else None  # its source may have been pruned since
    return next((each for each in runs if (each.row.attributes.turn or 0) > 1), has_loaded)


async def _load_turns(
    state: CrewState, scope: Scope, turn: RunReader, reader: Reader, agent: AgentDefinition | None
) -> list[Message]:
    whose = [scope.span.name] if reader.kickoff else []
    history, place = History(turn, [*whose, *reader.names]), f"history:{digest(*reader.names)[:8]}"

    def read() -> Reading:
        summary, turns = history.since_summary()
        stand_ins = {each for turn in turns for each in turn.record.row.attributes.stand_ins}
        return Reading(
            to_messages(summary, turns, reader),
            covers=summary[0].turn if summary else 0,
            stand_ins=sorted(stand_ins),
            is_too_long=bool(turns) and was_too_long(turns[-1], state.crew.budget),
        )

    thread = await load_thread(scope.child(place, "history", "earlier turns"), history, read)
    thread = await compact_history(state, scope, place, history, thread, agent)
    return placed_messages(thread.ref.thread, thread.messages)
