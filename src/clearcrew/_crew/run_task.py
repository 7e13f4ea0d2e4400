"""An agent doing a task: its conversation, and the guardrails and approval of its answer."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Callable, Sequence
from typing import Any

from pydantic import BaseModel

import clearcrew._prompts as prompts
from clearcrew._agent.loop import Conversation, ask_structured
from clearcrew._agent.parts import compose, fill_text, library, output_block
from clearcrew._agent.structured_output import AnswerRejected, parse_reply
from clearcrew._agent.typed_output import TypedOutput, as_first_written, describe_typed, validate_edit
from clearcrew._crew.coworkers import build_conversation, delegation_context
from clearcrew._crew.delegation import DelegationContext
from clearcrew._crew.functions import copy_output
from clearcrew._crew.outputs import TaskOutput
from clearcrew._crew.plan import Node
from clearcrew._crew.planning import augment_prompt, plan_block
from clearcrew._crew.state import CrewState
from clearcrew._crew.task_prompt import answer_schema, output_blocks, task_parts, user_schema
from clearcrew._findings import Fault
from clearcrew._json import Json, parse_if_json, schema_of, to_text
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.step import request_approval
from clearcrew._runtime.user_code import call_recorded, function_name
from clearcrew._text import digest
from clearcrew._threads import call_user
from clearcrew._types import Part
from clearcrew._values import inspect_model, to_plain


async def run_agent_task(
    state: CrewState, node: Node, context: Sequence[TaskOutput], note: str, scope: Scope
) -> TaskOutput:
    """`context` holds the outputs that this task has not been given before, and `note` is the manager's."""
    conversation = state.conversations.get(node.name)
    if conversation:  # the task was sent back: the conversation goes on, so that no tool has to run again
        conversation.add_user_message(library(prompts.SENT_BACK.format(note=note)), *output_blocks(context))
    else:
        conversation = await _start_conversation(state, node, context, scope)
    answers = itertools.count(1)

    async def accept(text: str, call: Scope) -> TaskOutput:
        number = next(answers)
        if call.value is None:
            output = await read_output(state, node, text, call, "validation")
        else:
            output = _typed_output(state, node, describe_typed(call.value))
        output = await apply_guardrails(state, node, output, scope, number)
        if node.agent_task.human_input:
            return await _ask_for_review(state, node, output, scope, number)
        return output

    output = await conversation.answer(scope, accept)
    output.messages = [
        {"role": message.role, "content": message.transcript} for message in conversation.messages
    ]
    return output


async def _start_conversation(
    state: CrewState, node: Node, context: Sequence[TaskOutput], scope: Scope
) -> Conversation:
    given = delegation_context(state.inputs, node.inputs, context)
    conversation = task_conversation(state, node, given)
    prompt = task_parts(state, node, context)
    if node.name in state.plans:
        prompt += plan_block(state.plans[node.name], "planning")
    prompt += await augment_prompt(
        state.team, state.team.agent_for(node.agent_task), conversation, prompt, scope
    )
    conversation.add_user_message(*prompt, images=given.images)
    if state.is_managed:
        state.conversations[node.name] = conversation
    return conversation


def task_conversation(state: CrewState, node: Node, context: DelegationContext) -> Conversation:
    task = node.agent_task
    conversation = build_conversation(state.team, state.team.agent_for(task), task, context)
    conversation.schema, conversation.user_schema = answer_schema(node), user_schema(task)
    return conversation


def text_output(state: CrewState, node: Node, raw: str) -> TaskOutput:
    task = node.agent_task
    if node.name not in state.texts:
        state.texts[node.name] = (
            fill_text(task.description, state.inputs),
            fill_text(task.expected_output, state.inputs),
        )
    description, expected_output = state.texts[node.name]
    return TaskOutput(
        raw=raw,
        name=node.name,
        description=description,
        expected_output=expected_output,
        agent=state.team.role(state.team.agent_for(task)),
        _task=task,
        _value=raw,
    )


async def read_output(
    state: CrewState, node: Node, text: str, call: Scope, key: str, edit_of: TaskOutput | None = None
) -> TaskOutput:
    """Raises `AnswerRejected` if the text does not fit the task's type. `key` is for the validation's step."""
    model = node.agent_task._output_type
    if not model:
        return text_output(state, node, text)
    value = parse_reply(text, call, schema_of(model), model)
    source = _source_of_edit(model, value, edit_of) if edit_of else value
    before = parse_if_json(edit_of.raw) if edit_of else None
    typed, source = await validate_edit(model, before, value, source, call, key)
    if edit_of and edit_of._source is None:
        _check_not_converted_again(model, before, value, parse_if_json(typed.raw))
    output = _typed_output(state, node, typed)
    output._source = source
    return output


def _check_not_converted_again(model: type[BaseModel], before: Json, edited: Json, validated: Json) -> None:
    """A tool made the answer, so what its validators were first given is not known."""
    if not all(isinstance(form, dict) for form in (before, edited, validated)):
        return
    for name in before.keys() - model.model_computed_fields.keys():
        if before[name] == edited.get(name) != validated.get(name):
            raise Fault(
                "invalid-output",
                f"the validators of {model.__name__} would change {name!r}, which the edit left alone",
                f"Have the guardrail return a {model.__name__}, which is not validated again.",
            )


def _typed_output(state: CrewState, node: Node, typed: TypedOutput) -> TaskOutput:
    output = text_output(state, node, typed.raw)  # later tasks get what was validated, and only that
    if node.agent_task.output_pydantic:
        output.pydantic = output._value = typed.model
    else:
        output.json_dict = output._value = typed.plain
    return output


def _source_of_edit(model: type[BaseModel], edited: Json, output: TaskOutput) -> Json:
    traits = inspect_model(model)
    if output._source is None or not traits.has_user_code:
        return edited
    return as_first_written(traits.made_afresh, edited, parse_if_json(output.raw), output._source)


async def _ask_for_review(
    state: CrewState, node: Node, output: TaskOutput, scope: Scope, number: int | str, last_edit: Json = None
) -> TaskOutput:
    question = f"Is this output of {node.name!r} right?"
    decision, value = await request_approval(scope, f"approval:{number}", "output", question, output.raw)
    if decision == "deny":
        raise AnswerRejected(
            "person", value, prompts.REJECTED.format(feedback=value), "", retries=sys.maxsize
        )
    if decision != "edit":
        return output
    edited = await read_output(state, node, to_text(value), scope, f"approval:{number}/validation", output)
    if scope.is_recorded or value == last_edit or _holds(parse_if_json(edited.raw), parse_if_json(value)):
        return edited
    # The validators changed the edit, so the person sees what became of it.
    return await _ask_for_review(state, node, edited, scope, f"{number}.1", value)


def _holds(validated: Json, typed: Json) -> bool:
    """Whether all that a person typed is in the validated answer."""
    if isinstance(validated, dict) and isinstance(typed, dict):
        return all(key in validated and _holds(validated[key], value) for key, value in typed.items())
    if isinstance(validated, list) and isinstance(typed, list):
        return len(validated) == len(typed) and all(map(_holds, validated, typed))
    return bool(validated == typed or to_text(validated) == to_text(typed))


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
        edited = _typed_output(state, node, describe_typed(value))
        edited._source = _source_of_edit(model, parse_if_json(edited.raw), output)
        return edited
    if isinstance(value, BaseModel):
        return await read_output(state, node, describe_typed(value).raw, step, "validation", output)
    if value == output.json_dict:
        return output
    plain = to_plain(value)
    edited = await read_output(state, node, to_text(plain), step, "validation", output)
    forms = output._source, parse_if_json(output.raw), plain, parse_if_json(edited.raw)
    is_done = any(above.is_recorded for above in step.ancestors() if above.span.kind == "task")
    if model and isinstance(value, dict) and not is_done and _is_converted_twice(*forms):
        raise Fault(
            "invalid-output",
            f"{step.span.name} edited a number that the validators of {model.__name__} convert, so its unit is unclear",
            f"Have the guardrail return a {model.__name__}, which is not validated again.",
        )
    return edited


def _is_converted_twice(source: Json, validated: Json, edited: Json, result: Json) -> bool:
    """Whether validation changed a number both as the model wrote it and as an edit left it."""
    forms = source, validated, edited, result
    if all(isinstance(form, dict) for form in forms):
        names = set(source).intersection(validated, edited, result)
        return any(_is_converted_twice(*(form[name] for form in forms)) for name in names)
    if all(isinstance(form, list) and len(form) == len(source) for form in forms):
        return any(map(_is_converted_twice, *forms))
    is_number = all(isinstance(form, int | float) for form in forms)
    return is_number and source != validated and edited != result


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
