"""A task's prompt. `check` and the run both build it here, so they cannot disagree."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pydantic_core

from clearcrew._agent import words
from clearcrew._agent.prompt import block, fill, input_block, output_block, say
from clearcrew._crew.job import Job
from clearcrew._crew.outputs import TaskOutput
from clearcrew._crew.plan import Node
from clearcrew._crew.task import Task
from clearcrew._json import Json, outline_schema, schema_of, to_text
from clearcrew._types import Part


def instructions(job: Job, node: Node, task: Task, schema: dict[str, Json] | None) -> list[Part]:
    parts = fill(task.description.strip(), job.inputs, "instructions")
    parts += [say(words.EXPECTED), *fill(task.expected_output.strip(), job.inputs, "instructions")]
    if node.each:  # a placeholder for the list itself would put all of it in every batch
        parts = [say(words.THE_ITEMS) if part.source == node.each else part for part in parts]
        parts.append(say(words.EACH_ITEM))
    if schema:
        parts.append(say(words.SHAPE.format(shape=outline_schema(schema))))
    elif task.markdown:
        parts.append(say(words.MARKDOWN))
    return parts


def material(job: Job, node: Node, context: Sequence[TaskOutput]) -> list[Part]:
    whole = [output for output in context if job.plan.by_name[output.name] is not node.each]
    return [part for name in node.reads for part in input_block(name, job.inputs[name])] + labelled(whole)


def item_block(position: int, item: Any, source: str | Node) -> list[Part]:
    """A record's fields go on lines of their own, where JSON would escape their quotes and line breaks."""
    item = pydantic_core.to_jsonable_python(item)
    text = (
        "\n".join(f"{k}: {to_text(v)}" for k, v in item.items()) if isinstance(item, dict) else to_text(item)
    )
    part = Part("input", text, source) if isinstance(source, str) else Part("context", text, source.name)
    return block("item", part, f' id="{position}"')


def batch_schema(task: Task) -> dict[str, Json]:
    result = dict(schema_of(task._type)) if task._type else {"type": "string"}
    definitions = {"$defs": result.pop("$defs")} if "$defs" in result else {}
    entry = {
        "type": "object",
        "properties": {"id": {"type": "integer"}, "result": result},
        "required": ["id", "result"],
    }
    items = {"type": "array", "items": entry}
    return {"type": "object", "properties": {"items": items}, "required": ["items"], **definitions}


def labelled(outputs: Sequence[TaskOutput]) -> list[Part]:
    return [part for output in outputs for part in output_block(output.name, output.raw)]
