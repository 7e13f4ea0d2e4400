"""Making a task's output from an answer, or from an edit of one."""

from __future__ import annotations

from pydantic import BaseModel

from clearcrew._agent.parts import fill_text
from clearcrew._agent.structured_output import parse_reply
from clearcrew._agent.typed_edits import as_first_written, check_not_converted_again, validate_edit
from clearcrew._agent.typed_output import TypedOutput
from clearcrew._crew.outputs import TaskOutput
from clearcrew._crew.plan import Node
from clearcrew._crew.state import CrewState
from clearcrew._json import Json, parse_if_json, schema_of
from clearcrew._runtime.scope import Scope
from clearcrew._values import inspect_model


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
        _value=raw,
    )


def typed_output(state: CrewState, node: Node, typed: TypedOutput) -> TaskOutput:
    output = text_output(state, node, typed.raw)  # later tasks get what was validated, and only that
    if node.agent_task.output_pydantic:
        output.pydantic = output._value = typed.model
    else:
        output.json_dict = output._value = typed.plain
    return output


async def read_output(
    state: CrewState, node: Node, text: str, call: Scope, key: str, edit_of: TaskOutput | None = None
) -> TaskOutput:
    """Raises `AnswerRejected` if the text does not fit the task's type. `key` is for the validation's step."""
    model = node.agent_task._output_type
    if not model:
        return text_output(state, node, text)
    value = parse_reply(text, call, schema_of(model), model)
    source = source_of_edit(model, value, edit_of) if edit_of else value
    before = parse_if_json(edit_of.raw) if edit_of else None
    typed, source = await validate_edit(model, before, value, source, call, key)
    if edit_of and edit_of._source is None:
        check_not_converted_again(model, before, value, parse_if_json(typed.raw))
    output = typed_output(state, node, typed)
    output._source = source
    return output


def source_of_edit(model: type[BaseModel], edited: Json, output: TaskOutput) -> Json:
    traits = inspect_model(model)
    if output._source is None or not traits.has_user_code:
        return edited
    return as_first_written(traits.made_afresh, edited, parse_if_json(output.raw), output._source)
