"""A task's prompt. `check` and the run both build it here, so they cannot disagree."""

from __future__ import annotations

from collections.abc import Sequence

from clearcrew._agent import words
from clearcrew._agent.prompt import fill, input_block, output_block, say
from clearcrew._crew.job import Job
from clearcrew._crew.outputs import TaskOutput
from clearcrew._crew.plan import Node
from clearcrew._crew.task import Task
from clearcrew._json import outline
from clearcrew._values import Json, Part


def instructions(job: Job, task: Task, schema: dict[str, Json] | None) -> list[Part]:
    parts = fill(task.description.strip(), job.inputs, "instructions")
    parts += [say(words.EXPECTED), *fill(task.expected_output.strip(), job.inputs, "instructions")]
    if schema:
        parts.append(say(words.SHAPE.format(shape=outline(schema))))
    elif task.markdown:
        parts.append(say(words.MARKDOWN))
    return parts


def material(job: Job, node: Node, context: Sequence[TaskOutput]) -> list[Part]:
    return [part for name in node.reads for part in input_block(name, job.inputs[name])] + labelled(context)


def labelled(outputs: Sequence[TaskOutput]) -> list[Part]:
    return [part for output in outputs for part in output_block(output.name, output.raw)]
