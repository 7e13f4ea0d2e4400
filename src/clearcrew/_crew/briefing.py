"""What a task is told of the decision that chose it: the manager's note, and which part of the request is its own."""

from __future__ import annotations

import re
from collections.abc import Sequence

import clearcrew._prompts as prompts
from clearcrew._agent.parts import block, library
from clearcrew._crew.decision import Decision
from clearcrew._crew.definitions import TaskDefinition
from clearcrew._crew.manager_rules import is_blind
from clearcrew._crew.plan import Node
from clearcrew._crew.second_hand import lost_terms
from clearcrew._crew.state import CrewState
from clearcrew._text import format_list
from clearcrew._types import Part

Stretches = list[tuple[int, int]]


def brief_tasks(state: CrewState, decision: Decision, answering: Sequence[Node]) -> None:
    """`answering` are the tasks that will share the reply, as far as is known."""
    if not all(_is_sure_to_run(state, node) for node in answering):
        answering = ()  # a part must not be left to a colleague whom `when` then skips
    for node in map(state.plan.by_name.__getitem__, decision.run):
        parts = []
        if note := decision.note_for(node.name):
            parts.append(library(prompts.NOTE.format(note=note)))
        others = [other.name for other in answering if other is not node] if node in answering else []
        words = decision.parts.get(node.name)
        if words and is_blind(state, node):
            parts += block(words.source, words)
        elif words and others and words.source in node.inputs:
            request = state.inputs[words.source]
            # A small model would answer all that it is shown, whatever it is told.
            if _has_small_model(state, node) and not lost_terms(state.crew.watch, request, words.text):
                state.own_words[node.name] = words
                parts += _other_references(request, words)
            else:
                parts += [library(prompts.YOUR_PART), words]
        elif others and not node.each:
            parts.append(library(prompts.NOT_YOUR_PART.format(tasks=format_list(others))))
        state.briefings[node.name] = parts


def _has_small_model(state: CrewState, node: Node) -> bool:
    is_agents = isinstance(node.task, TaskDefinition) and not node.each
    return is_agents and state.team.chain(state.team.agent_for(node.agent_task)).is_small


def _other_references(request: str, words: Part) -> list[Part]:
    """The order numbers, addresses and such in the rest of the request, each with the word before it."""
    written = request.split()
    found = [
        " ".join(written[max(at - 1, 0) : at + 1]).strip(".,;:!?")
        for at, word in enumerate(written)
        if re.search(r"\d{3}|\w@\w|#\w", word) and word.strip(".,;:!?") not in words.text
    ]
    if not found:
        return []
    return [library(prompts.ALSO_GIVEN), Part("input", "; ".join(dict.fromkeys(found)), words.source)]


def _is_sure_to_run(state: CrewState, node: Node) -> bool:
    is_decided = node.name in state.conditions and all(need.name in state.settled for need in node.needs)
    return node.name not in state.skipped and (not node.when or is_decided)


def locate(words: str, text: str) -> Stretches:
    """Where each of `words` is in `text`, or nothing if one is not there.

    A record keeps places and not words, so that redaction changes nothing that a resumed run needs.
    """
    stretches: Stretches = []
    end = 0
    for word in words.split():
        start = text.find(word, end)
        if start < 0:
            return []
        if stretches and re.fullmatch(r"\s", text[end:start]):
            stretches[-1] = stretches[-1][0], start + len(word)
        else:
            stretches.append((start, start + len(word)))
        end = start + len(word)
    return stretches


def quote(state: CrewState, name: str, stretches: Stretches) -> Part:
    return Part("input", " ".join(state.inputs[name][start:end] for start, end in stretches), name)
