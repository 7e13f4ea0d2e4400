"""An agent doing a task: its conversation, and a person's review of its answer."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Sequence

import clearcrew._prompts as prompts
from clearcrew._agent.loop import Conversation
from clearcrew._agent.parts import library
from clearcrew._agent.structured_output import AnswerRejected
from clearcrew._agent.typed_edits import holds_edit
from clearcrew._agent.typed_output import describe_typed
from clearcrew._crew.coworkers import build_conversation, delegation_context
from clearcrew._crew.definitions import TaskDefinition
from clearcrew._crew.delegation import DelegationContext
from clearcrew._crew.guardrails import apply_guardrails
from clearcrew._crew.output_file import check_answer_format, check_answer_holds, written_by_agent
from clearcrew._crew.outputs import TaskOutput
from clearcrew._crew.plan import Node
from clearcrew._crew.planning import augment_prompt, plan_block
from clearcrew._crew.state import CrewState
from clearcrew._crew.task_output import read_output, typed_output
from clearcrew._crew.task_prompt import answer_schema, output_blocks, task_parts, user_schema
from clearcrew._json import Json, parse_if_json, to_text
from clearcrew._runtime.hooks import HOOKS
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.step import is_format_1, request_approval
from clearcrew._text import clip
from clearcrew.tools._coerce import input_schema


async def run_agent_task(
    state: CrewState, node: Node, context: Sequence[TaskOutput], note: str, scope: Scope
) -> TaskOutput:
    """`context` holds the outputs that this task has not been given before, and `note` is the manager's."""
    conversation = state.conversations.get(node.name)
    if conversation:  # the task was sent back: the conversation goes on, so that no tool has to run again
        conversation.add_user_message(library(prompts.SENT_BACK.format(note=note)), *output_blocks(context))
    else:
        conversation = await _start_conversation(state, node, context, scope)
    is_guarded, was_held = _may_be_rejected(node.agent_task), scope.holds_text
    scope.holds_text = was_held or is_guarded
    conversation.answer_text = state.answer_text if _will_stand(state, node, conversation, scope) else None
    answers = itertools.count(1)
    # Once an answer has held the text of the agent's file, later answers may revise it.
    answered = {"", written_by_agent(state, node, conversation.calls_made)}

    async def accept(text: str, call: Scope) -> TaskOutput:
        number = next(answers)
        written = written_by_agent(state, node, conversation.calls_made)
        if written not in answered and not is_format_1(scope):
            check_answer_holds(state, node, written, text)
            answered.add(written)
        if call.value is None:
            output = await read_output(state, node, text, call, "validation")
        else:
            output = typed_output(state, node, describe_typed(call.value))
        output = await apply_guardrails(state, node, output, scope, number)
        check_answer_format(state, node, output, scope)
        if node.agent_task.human_input or scope.has_recorded(f"approval:{number}"):  # a question stands
            output = await _ask_for_review(state, node, output, scope, number)
        if is_guarded and not was_held and not call.is_recorded and scope.run.overrides.streams:
            scope.run.emit("text", call.span, text=output.raw)
        return output

    output = await conversation.answer(scope, accept)
    output.messages = [
        {"role": message.role, "content": message.transcript} for message in conversation.messages
    ]
    return output


def _may_be_rejected(task: TaskDefinition) -> bool:
    return bool(task.guardrail or task.guardrails or task.human_input or HOOKS["after model"])


def _will_stand(state: CrewState, node: Node, conversation: Conversation, scope: Scope) -> bool:
    """Whether a reply of the task's agent is the answer from its first word. With tools, it may end in a call."""
    if node is not state.last_task or not state.answer_text or scope.holds_text:
        return False
    crew, task = state.crew, node.agent_task
    is_read_first = conversation.toolbox.specs or conversation.schema or task.output_file
    may_be_edited = task.callback or crew.task_callback or crew.after_kickoff_callbacks
    return not (is_read_first or may_be_edited or scope.checks or crew.strict)


async def _start_conversation(
    state: CrewState, node: Node, context: Sequence[TaskOutput], scope: Scope
) -> Conversation:
    given = delegation_context(state.inputs, node.inputs, context)
    if node.inputs:
        images, history = [*given.images, *state.history.images], state.history.for_reader(node.inputs)
        given = given._replace(images=images, history=history)
    conversation = task_conversation(state, node, given)
    conversation.messages[0] = state.history.with_instructions(conversation.messages[0])
    prompt = task_parts(state, node, context)
    if own := state.own_words.get(node.name):
        prompt = [own if (part.kind, part.source) == ("input", own.source) else part for part in prompt]
        scope.annotate(f"given only its own part of {own.source!r}")
    if node.name in state.plans:
        prompt += plan_block(state.plans[node.name], "planning")
    prompt += await augment_prompt(
        state.team, state.team.agent_for(node.agent_task), conversation, prompt, scope
    )
    conversation.add_user_message(*prompt, *state.briefings.get(node.name, ()), images=given.images)
    if state.is_managed:
        state.conversations[node.name] = conversation
    return conversation


def task_conversation(state: CrewState, node: Node, context: DelegationContext) -> Conversation:
    task = node.agent_task
    conversation = build_conversation(state.team, state.team.agent_for(task), task, context)
    conversation.schema, conversation.user_schema = answer_schema(node), user_schema(task)
    conversation.needed_tools = dict.fromkeys(task.must_use, True)
    return conversation


async def _ask_for_review(
    state: CrewState,
    node: Node,
    output: TaskOutput,
    scope: Scope,
    number: int | str,
    last_edit: Json = None,
    remark: str = "",
) -> TaskOutput:
    question = f"{remark}Is this output of {node.name!r} right?"
    schema = input_schema(model) if (model := node.agent_task._output_type) else None
    decision, value = await request_approval(
        scope, f"approval:{number}", "output", question, output.raw, schema=schema
    )
    if decision == "deny":
        raise AnswerRejected(
            "person", value, prompts.REJECTED.format(feedback=value), "", retries=sys.maxsize
        )
    if decision != "edit":
        return output
    try:
        edited = await read_output(
            state, node, to_text(value), scope, f"approval:{number}/validation", output
        )
    except AnswerRejected as rejected:
        if _went_to_model(scope, number):
            raise
        remark = f"The edit was not used. {clip(rejected.problem)}. "
        return await _ask_for_review(state, node, output, scope, f"{number}.1", last_edit, remark)
    if scope.is_recorded or value == last_edit or holds_edit(parse_if_json(edited.raw), parse_if_json(value)):
        return edited
    # The validators changed the edit, so the person sees what became of it.
    return await _ask_for_review(state, node, edited, scope, f"{number}.1", value)


def _went_to_model(task: Scope, number: int | str) -> bool:
    """Whether the record shows that the model was asked to mend a bad edit. A resumed run goes the same way."""
    asked = task.record and task.record.span_at(task.path_of(f"approval:{number}"))
    if not task.record or not asked or task.has_recorded(f"approval:{number}.1"):
        return False
    return any(span.kind == "call" and span.n > asked.n for span in task.record.children[task.span.span_id])
