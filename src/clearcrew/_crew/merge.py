"""Making one reply of the answers that a manager chose."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

from pydantic import BaseModel

import clearcrew._prompts as prompts
from clearcrew._agent.loop import Conversation, accept_text
from clearcrew._agent.parts import library
from clearcrew._crew.definitions import TaskDefinition
from clearcrew._crew.functions import copy_output
from clearcrew._crew.manager import Manager
from clearcrew._crew.manager_rules import model_problem
from clearcrew._crew.outputs import TaskOutput
from clearcrew._crew.plan import Node
from clearcrew._crew.second_hand import lost_terms
from clearcrew._crew.state import CrewState
from clearcrew._crew.task_prompt import output_blocks
from clearcrew._findings import Fault
from clearcrew._json import dumps, to_text
from clearcrew._runtime.accept import OF_A_REPLY
from clearcrew._runtime.hooks import run_checks
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.step import is_format_1
from clearcrew._runtime.user_code import call_recorded, function_name
from clearcrew._text import digest, format_list
from clearcrew._types import Message
from clearcrew._values import inspect_model, model_to_plain, to_plain
from clearcrew.journal import SpanAttributes

_KEPT, _LOST = 0.5, 0.15  # shares of an answer's own keywords


async def merge_answers(
    state: CrewState, manager: Manager, answers: Sequence[TaskOutput], parent: Scope
) -> TaskOutput:
    if len(answers) == 1:
        return answers[0]
    how, names = state.crew.merge, [answer.name for answer in answers]
    has_no_model = how == "model" and model_problem(state)
    agent = manager.role if how == "model" and not has_no_model else None
    merged = TaskOutput(name="merge")
    with parent.child("merge", "merge", f"merge {', '.join(names)}", agent=agent) as scope:
        scope.set_attributes(SpanAttributes(context=names))
        if has_no_model:
            scope.annotate("merged under headings, as the crew has no manager_llm")
        if callable(how):
            await _merge_by_function(how, answers, merged, scope)
        elif how == "sections" or has_no_model:
            merged.raw = "\n\n".join(f"## {_heading(a.name)}\n\n{a.raw.strip()}" for a in answers)
        else:
            merged.raw = await _merge_by_model(state, manager, answers, scope)
        await run_checks(scope, "\n\n".join(answer.raw for answer in answers), merged.raw)
        scope.finish(merged.raw)
    return merged


def _heading(name: str) -> str:
    return name[0].upper() + name[1:].replace("_", " ")


async def _merge_by_function(
    function: Callable[..., Any], answers: Sequence[TaskOutput], merged: TaskOutput, scope: Scope
) -> None:
    step = scope.child("function", "code", function_name(function))
    request = digest(*(answer.raw for answer in answers))
    value = await call_recorded(step, request, lambda: function(list(map(copy_output, answers))))
    if value is None:
        raise Fault("tool-result", f"{function_name(function)} returned None", "Return the merged reply.")
    if isinstance(value, BaseModel):
        merged.pydantic, merged.raw = value, value.model_dump_json()
        if inspect_model(type(value)).has_sets:  # pydantic's order differs in each process
            merged.raw = dumps(model_to_plain(value, by_alias=False))
    else:
        merged.raw = to_text(to_plain(value))


async def _merge_by_model(
    state: CrewState, manager: Manager, answers: Sequence[TaskOutput], scope: Scope
) -> str:
    """The answers are joined word for word where a model's version could not be trusted."""
    stands = is_format_1(scope) and scope.recorded_result("turn:1") is not None
    checked = [answer.name for answer in answers if _is_checked(state, state.plan.by_name[answer.name])]
    if checked and not stands:
        return _join(
            answers, scope, f"a guardrail, a person or a callback settled the words of {format_list(checked)}"
        )
    chain = state.team.chain(state.crew.manager_agent)
    conversation = Conversation(chain, [Message.of("system", manager.persona())], "merge", may_shorten=False)
    # The merge writes the reply, so it gets no input that only other tasks read.
    others = {name for node in state.plan.nodes for name in node.inputs}
    others -= {name for answer in answers for name in state.plan.by_name[answer.name].inputs}
    conversation.add_user_message(
        *manager.request_parts(without=others), *output_blocks(answers), library(prompts.MERGE)
    )
    scope.accepted = ()  # the answers themselves are better than a part of their merge
    try:
        text = await conversation.answer(scope, accept_text)
    except Fault as fault:
        if fault.code not in (*OF_A_REPLY, "context-overflow") or stands:
            raise
        scope.resolve(scope.absorb(fault))
        return _join(answers, scope, fault.message)
    if not stands and (lost := lost_terms(state.crew.watch, "\n".join(a.raw for a in answers), text)):
        return _join(answers, scope, f"the model left out {format_list(lost)}")
    if not stands and (missing := _what_is_lost(answers, text)):
        return _join(answers, scope, f"the model left out {missing}")
    return text


def _join(answers: Sequence[TaskOutput], scope: Scope, why: str) -> str:
    scope.annotate(f"joined word for word, as {why}")
    return "\n\n".join(answer.raw.strip() for answer in answers)


def _what_is_lost(answers: Sequence[TaskOutput], merged: str) -> str | None:
    """An answer or a figure that a merge lacks. Words say nothing of a merge that has reworded every answer."""
    from clearcrew._matching import keywords, share_in  # its patterns are slow to compile

    kept, words = keywords(merged), {answer.name: keywords(answer.raw) for answer in answers}
    shares = {}
    for name in words:
        if own := words[name].difference(*(theirs for other, theirs in words.items() if other != name)):
            shares[name] = share_in(own, kept)
    if max(shares.values(), default=0) < _KEPT:
        return None
    if names := [name for name, share in shares.items() if share < _LOST]:
        return f"the answer of {format_list(names)}"
    lost = _figures("\n".join(answer.raw for answer in answers)) - _figures(merged)
    return format_list(sorted(lost)) if lost else None


def _figures(text: str) -> set[str]:
    """Amounts, times and references. A shorter number may be spelt out, or only number a list."""
    plain = re.sub(r"(?<=\d)(?:,(?=\d{3}\b)|\.00\b)", "", text)
    found = re.findall(r"(?:(?<![A-Z])[A-Z]+-?)?\d+(?:(?:[.,:]|[A-Z]+)\d+)*", plain)
    return {figure for figure in found if len(figure) >= 3}


def _is_checked(state: CrewState, node: Node) -> bool:
    """Whether a guardrail or a person passed a task's text, or a callback edited it. A Step may hand that on."""
    if node.name in state.edited:
        return True
    if isinstance(node.task, TaskDefinition):
        return bool(node.task.guardrail or node.task.guardrails or node.task.human_input)
    return any(_is_checked(state, need) for need in node.needs)
