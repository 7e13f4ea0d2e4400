"""A task's prompt. `check` and the run both build it here, so they cannot disagree."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import pydantic_core

import clearcrew._prompts as prompts
from clearcrew._agent.parts import block, fill_parts, input_block, json_only, library, output_block
from clearcrew._crew.definitions import OPEN_ANSWER, TaskDefinition
from clearcrew._crew.outputs import TaskOutput
from clearcrew._crew.plan import Node
from clearcrew._crew.state import CrewState
from clearcrew._json import Json, schema_of, to_text
from clearcrew._types import Part
from clearcrew._values import Illustrated, Unrecordable, detach_images, image_objects, to_plain


class Choice(NamedTuple):
    field: str
    options: list[str]


def task_parts(
    state: CrewState, node: Node, context: Sequence[TaskOutput], *, for_one_item: bool = False
) -> list[Part]:
    """The instructions, then the inputs that the task reads, then earlier outputs. A batch's items follow."""
    parts = _instructions(state, node, for_one_item)
    for name in node.reads:
        parts += input_block(name, state.inputs[name])
    outputs = whole_outputs(state, node, context)
    is_briefing = outputs and all(state.plan.by_name[output.name].task.internal for output in outputs)
    if is_briefing and not node.each and state.team.chain(state.team.agent_for(node.agent_task)).is_small:
        return [*output_blocks(outputs), library("\n\n"), *parts]  # it would copy out a block that came last
    return parts + output_blocks(outputs)


def _instructions(state: CrewState, node: Node, for_one_item: bool) -> list[Part]:
    task = node.agent_task
    parts = fill_parts(task.description.strip(), state.inputs, "instructions", "description")
    parts.append(library(prompts.EXPECTED))
    if task.expected_output == OPEN_ANSWER:
        parts.append(library(prompts.ANY_ANSWER))
    else:
        parts += fill_parts(task.expected_output.strip(), state.inputs, "instructions", "expected_output")
    if task.must_use:
        delegates = state.team.coworkers(state.team.agent_for(task), task)
        wording = prompts.MUST_HAVE_USED if delegates else prompts.MUST_USE
        parts.append(library(wording.format(tools=", ".join(task.must_use))))
    if node.each:  # a placeholder for the list itself would put all of it in every batch
        instead = library(prompts.THE_ITEM if for_one_item else prompts.THE_ITEMS)
        parts = [instead if (p.kind, p.source) == ("input", node.each) else p for p in parts]
        if not for_one_item:
            parts.append(library(prompts.EACH_ITEM))
    if for_one_item and (choice := sole_choice(task)):
        if not all(option in task.expected_output for option in choice.options):
            parts.append(library(prompts.ONE_OF.format(options=", ".join(choice.options))))
    elif schema := user_schema(task) if for_one_item else answer_schema(node):
        parts.append(json_only(schema))
    elif task.markdown:
        parts.append(library(prompts.MARKDOWN, option="markdown"))
    return parts


def whole_outputs(state: CrewState, node: Node, context: Sequence[TaskOutput]) -> list[TaskOutput]:
    """A task's context, without the list that it gets batch by batch."""
    return [output for output in context if state.plan.by_name[output.name] is not node.each]


def output_blocks(outputs: Sequence[TaskOutput]) -> list[Part]:
    return [part for output in outputs for part in output_block(output.name, output.raw)]


def illustrate_item(state: CrewState, node: Node, position: int, item: Any) -> Illustrated:
    """An item of a task's list with its images taken out. One that has none is left as it is."""
    name = f"item {position}"
    if isinstance(node.each, str):
        return state.inputs.detach(node.each, item, name)
    try:
        illustrated = detach_images(to_plain(item), image_objects(item), name, "result")
    except Unrecordable:
        return Illustrated(item)
    return illustrated if illustrated.images else Illustrated(item)


def item_block(position: int | None, item: Any, source: str | Node) -> list[Part]:
    """A record's fields go on lines of their own, where JSON would escape their quotes and line breaks."""
    item = pydantic_core.to_jsonable_python(item)
    text = (
        "\n".join(f"{k}: {to_text(v)}" for k, v in item.items()) if isinstance(item, dict) else to_text(item)
    )
    part = Part("input", text, source) if isinstance(source, str) else Part("context", text, source.name)
    return block("item", part, "" if position is None else f' id="{position}"')


def user_schema(task: TaskDefinition) -> dict[str, Json] | None:
    return schema_of(task._output_type) if task._output_type else None


def sole_choice(task: TaskDefinition) -> Choice | None:
    """A task's type, if it is one choice among words. A small model chooses better with no JSON around the word."""
    schema = user_schema(task) or {}
    if len(fields := schema.get("properties", {})) != 1:
        return None
    [(name, field)] = fields.items()
    options = field.get("enum") or []
    is_bare = field.keys() <= {"enum", "type", "title"}
    return Choice(name, options) if options and is_bare and all(isinstance(o, str) for o in options) else None


def answer_schema(node: Node) -> dict[str, Json] | None:
    """The schema of a task's reply. With `for_each`, it is a list of ids, each with its result."""
    schema = user_schema(node.agent_task)
    if not node.each:
        return schema
    result = dict(schema or {"type": "string"})
    definitions = {"$defs": result.pop("$defs")} if "$defs" in result else {}
    entry = {
        "type": "object",
        "properties": {"id": {"type": "integer"}, "result": result},
        "required": ["id", "result"],
    }
    items = {"type": "array", "items": entry}
    return {"type": "object", "properties": {"items": items}, "required": ["items"], **definitions}
