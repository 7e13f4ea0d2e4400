"""An agent doing a task: its conversation, and the checks on its answer."""

from __future__ import annotations

import dataclasses
import itertools
import sys
from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any

from pydantic import BaseModel

from clearcrew._agent import words
from clearcrew._agent.loop import Conversation
from clearcrew._agent.prompt import filled, output_block, say
from clearcrew._agent.typed import Rejected, read_value, validated
from clearcrew._crew.brief import instructions, labelled, material
from clearcrew._crew.code import name_of, recorded
from clearcrew._crew.coworkers import converse, material_of
from clearcrew._crew.forethought import forethought, plan_block
from clearcrew._crew.job import Job
from clearcrew._crew.outputs import TaskOutput
from clearcrew._crew.plan import Node
from clearcrew._crew.task import Task
from clearcrew._json import outline_schema, schema_of, to_text
from clearcrew._runtime.people import ask_person
from clearcrew._runtime.scope import Scope
from clearcrew._text import digest
from clearcrew._threads import call_user


async def work_on(
    job: Job, node: Node, task: Task, context: Sequence[TaskOutput], note: str, scope: Scope
) -> TaskOutput:
    """`context` holds the outputs that this task has not been given before."""
    if conversation := job.conversations.get(node.name):  # sent back: it goes on, so no tool has to run again
        conversation.tell(say(words.SENT_BACK.format(note=note)), *labelled(context))
    else:
        schema = schema_of(task._type) if task._type else None
        seen = material_of(job.inputs, node.inputs, {output.name: output.raw for output in context})
        conversation = converse(job.staff, job.staff.agent_for(task), task, seen, schema)
        prompt = [*instructions(job, node, task, schema), *material(job, node, context)]
        prompt += plan_block(job.plans[node.name], "planning") if node.name in job.plans else []
        prompt += await forethought(job.staff, job.staff.agent_for(task), conversation, prompt, scope)
        conversation.tell(*prompt, images=seen.images)
        if job.is_managed:
            job.conversations[node.name] = conversation
    checks = itertools.count(1)

    async def accept(text: str, call: Scope) -> TaskOutput:
        check = next(checks)
        output = await guarded(job, node, task, read_output(job, node, task, text, call), scope, check)
        return await _reviewed(job, node, task, output, scope, check) if task.human_input else output

    output = await conversation.answer(scope, accept)
    output.messages = [
        {"role": message.role, "content": message.transcript} for message in conversation.messages
    ]
    return output


async def _reviewed(
    job: Job, node: Node, task: Task, output: TaskOutput, scope: Scope, check: int
) -> TaskOutput:
    question = f"Is this output of {node.name!r} right?"
    decision, value = await ask_person(scope, f"approval:{check}", "output", question, output.raw)
    if decision == "deny":
        raise Rejected("person", value, words.REJECTED.format(feedback=value), "", retries=sys.maxsize)
    return read_output(job, node, task, to_text(value), scope) if decision == "edit" else output


def blank_output(job: Job, node: Node, task: Task, raw: str) -> TaskOutput:
    return TaskOutput(
        raw=raw,
        name=node.name,
        description=filled(task.description, job.inputs),
        expected_output=filled(task.expected_output, job.inputs),
        agent=job.staff.role(job.staff.agent_for(task)),
        _work=task,
        _value=raw,
    )


def read_output(job: Job, node: Node, task: Task, text: str, call: Scope) -> TaskOutput:
    output = blank_output(job, node, task, text)
    if task._type:
        typed = validated(task._type, read_value(text, call))
        output.raw = typed.model_dump_json(by_alias=True)  # later tasks get what was validated, and only that
        if task.output_pydantic:
            output.pydantic = output._value = typed
        else:
            output.json_dict = output._value = typed.model_dump(mode="json")
    return output


async def guarded(
    job: Job, node: Node, task: Task, output: TaskOutput, scope: Scope, check: int
) -> TaskOutput:
    """The output as the task's guardrails leave it. Raises `Rejected` with the first one's objection."""
    for position, guardrail in enumerate(filter(None, [task.guardrail, *(task.guardrails or ())])):
        name = "guardrail" if isinstance(guardrail, str) else name_of(guardrail)
        here = scope.child(f"guardrail:{check}.{position}", "guardrail", name)
        if isinstance(guardrail, str):
            passed, value = await _judged(job, task, guardrail, output, here)
        else:
            passed, value = await _checked(guardrail, output, here)
        if not passed:
            fix = "Tell the agent the rule in its task, or loosen the guardrail."
            feedback = words.REJECTED.format(feedback=value)
            raise Rejected(
                "guardrail", f"{name} rejected it: {value}", feedback, fix, task.guardrail_max_retries
            )
        if value is not None and value != output.raw:
            text = value.model_dump_json(by_alias=True) if isinstance(value, BaseModel) else to_text(value)
            output = read_output(job, node, task, text, here)
    return output


async def _checked(guardrail: Callable[..., Any], output: TaskOutput, here: Scope) -> tuple[bool, Any]:
    async def verdict() -> tuple[bool, Any]:
        own = dataclasses.replace(
            output, pydantic=deepcopy(output.pydantic), json_dict=deepcopy(output.json_dict)
        )
        answer = await call_user(guardrail, own)
        if not isinstance(answer, tuple) or len(answer) != 2:
            raise TypeError(f"a guardrail returns (True, value) or (False, feedback), not {answer!r}")
        passed, value = answer
        if isinstance(value, TaskOutput):  # whichever of its forms was edited is the one that counts
            forms = [
                (value.pydantic, output.pydantic),
                (value.json_dict, output.json_dict),
                (value.raw, output.raw),
            ]
            value = next((new for new, old in forms if new is not None and new != old), None)
        return bool(passed), value

    passed, value = await recorded(here, digest(output.raw), verdict)
    return passed, value


class _Verdict(BaseModel, defer_build=True):
    feedback: str
    passed: bool


async def _judged(job: Job, task: Task, rule: str, output: TaskOutput, here: Scope) -> tuple[bool, Any]:
    async def accept(text: str, call: Scope) -> _Verdict:
        return validated(_Verdict, read_value(text, call))

    schema = schema_of(_Verdict)
    judge = Conversation(job.staff.route(job.staff.agent_for(task)), [], "guardrail", schema=schema)
    question = words.JUDGE.format(rule=rule) + words.SHAPE.format(shape=outline_schema(schema))
    judge.tell(say(question), *output_block(output.name, output.raw))
    with here:
        verdict = await judge.answer(here, accept)
        here.finish(verdict.model_dump_json())
    return verdict.passed, None if verdict.passed else verdict.feedback
