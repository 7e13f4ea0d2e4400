"""A task's guardrails: functions that check or edit its output, and rules that a model judges."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

import clearcrew._prompts as prompts
from clearcrew._agent.loop import ask_structured
from clearcrew._agent.parts import compose, output_block
from clearcrew._agent.structured_output import AnswerRejected
from clearcrew._agent.typed_edits import is_converted_twice
from clearcrew._agent.typed_output import describe_typed
from clearcrew._crew.functions import copy_output
from clearcrew._crew.outputs import TaskOutput
from clearcrew._crew.plan import Node
from clearcrew._crew.state import CrewState
from clearcrew._crew.task_output import read_output, source_of_edit, typed_output
from clearcrew._findings import Fault
from clearcrew._json import parse_if_json, to_text
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.user_code import call_recorded, function_name
from clearcrew._text import digest
from clearcrew._threads import call_user
from clearcrew._types import Part
from clearcrew._values import inspect_model, to_plain


async def apply_guardrails(
    state: CrewState, node: Node, output: TaskOutput, scope: Scope, number: int
) -> TaskOutput:
    """The output as the guardrails leave it. Raises `AnswerRejected` with the first objection.

    `number` keeps apart the steps of each answer, or of each item of a batch.
    """
    task = node.agent_task
    for position, guardrail in enumerate(filter(None, [task.guardrail, *(task.guardrails or ())])):
        name = "guardrail" if isinstance(guardrail, str) else function_name(guardrail)
        inner = scope.child(f"guardrail:{number}.{position}", "guardrail", name)
        if isinstance(guardrail, str):
            passed, value = await _ask_judge(state, node, guardrail, output, inner)
        else:
            passed, value = await _call_guardrail(guardrail, output, inner)
        if not passed:
            raise AnswerRejected(
                "guardrail",
                f"{name} rejected it: {value}",
                prompts.REJECTED.format(feedback=value),
                "Tell the agent the rule in its task, or loosen the guardrail.",
                task.guardrail_max_retries,
            )
        if value is not None and value != output.raw:
            output = await _replace_output(state, node, output, value, inner)
    return output


async def _replace_output(
    state: CrewState, node: Node, output: TaskOutput, value: Any, step: Scope
) -> TaskOutput:
    """The output that a guardrail's value stands for. A model of the task's type is valid already."""
    model = node.agent_task._output_type
    if model and isinstance(value, model):
        if value == output.pydantic:
            return output
        edited = typed_output(state, node, describe_typed(value))
        edited._source = source_of_edit(model, parse_if_json(edited.raw), output)
        return edited
    if isinstance(value, BaseModel):
        return await read_output(state, node, describe_typed(value).raw, step, "validation", output)
    if value == output.json_dict:
        return output
    plain = to_plain(value)
    edited = await read_output(state, node, to_text(plain), step, "validation", output)
    forms = output._source, parse_if_json(output.raw), plain, parse_if_json(edited.raw)
    is_done = any(above.is_recorded for above in step.ancestors() if above.span.kind == "task")
    if model and isinstance(value, dict) and not is_done and is_converted_twice(*forms):
        raise Fault(
            "invalid-output",
            f"{step.span.name} edited a number that the validators of {model.__name__} convert, so its unit is unclear",
            f"Have the guardrail return a {model.__name__}, which is not validated again.",
        )
    return edited


async def _call_guardrail(guardrail: Callable[..., Any], output: TaskOutput, step: Scope) -> tuple[bool, Any]:
    async def call() -> tuple[bool, Any]:
        returned = await call_user(guardrail, copy_output(output))
        if not isinstance(returned, tuple) or len(returned) != 2 or isinstance(returned[0], str):
            raise TypeError(f"a guardrail returns (True, value) or (False, feedback), not {returned!r}")
        passed, value = returned
        if passed and value is True:
            value = None
        if passed and isinstance(value, str) and not value.strip():
            raise TypeError(f"{returned!r} would replace the answer. To keep the answer, return (True, None)")
        if isinstance(value, TaskOutput):  # whichever of its forms was edited is the one that counts
            forms = [
                (value.pydantic, output.pydantic),
                (value.json_dict, output.json_dict),
                (value.raw, output.raw),
            ]
            value = next((new for new, old in forms if new is not None and new != old), None)
        if passed and isinstance(value, BaseModel) and value == output.pydantic:
            value = None
        return bool(passed), value if passed else str(value)

    model: Any = type(output.pydantic)
    classes = inspect_model(model).classes if output.pydantic is not None else ()
    passed, value = await call_recorded(step, digest(output.raw), call, classes=classes)
    return passed, value


class _GuardrailVerdict(BaseModel, defer_build=True):
    feedback: str
    passed: bool


async def _ask_judge(
    state: CrewState, node: Node, rule: str, output: TaskOutput, scope: Scope
) -> tuple[bool, Any]:
    question = compose(prompts.JUDGE, rule=[Part("instructions", rule, "rule")]) + output_block(
        output.name, output.raw
    )
    chain = state.team.chain(state.team.agent_for(node.agent_task))
    with scope:
        verdict = await ask_structured(scope, chain, "guardrail", question, _GuardrailVerdict)
        scope.finish(verdict.model_dump_json())
    return verdict.passed, None if verdict.passed else verdict.feedback
