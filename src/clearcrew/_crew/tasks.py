"""Running tasks, each when what it waits for has had its turn."""

from __future__ import annotations

import asyncio
import itertools
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from clearcrew._agent.prompt import fill
from clearcrew._crew.batches import Batches
from clearcrew._crew.code import applies, notify, recorded
from clearcrew._crew.coworkers import hold_to_time
from clearcrew._crew.hearsay import watch
from clearcrew._crew.job import Job
from clearcrew._crew.outputs import TaskOutput
from clearcrew._crew.plan import Node
from clearcrew._crew.steps import run_step
from clearcrew._crew.task import Step, Task
from clearcrew._crew.worker import work_on
from clearcrew._json import dumps
from clearcrew._runtime.budget import Meter
from clearcrew._runtime.checks import inspect
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.together import together
from clearcrew._text import digest
from clearcrew.errors import SetupError


class Slot(NamedTuple):
    """A task's place in a process."""

    node: Node
    waits: Sequence[Node]
    sees: Sequence[Node]


async def run_slots(job: Job, slots: Sequence[Slot], scope: Scope, suffix: str = "", note: str = "") -> None:
    if all(slot.node in later.waits for slot, later in itertools.pairwise(slots)):
        for slot in slots:
            await _run_task(job, slot, scope, suffix, note)
        return
    ended = {slot.node: asyncio.Event() for slot in slots}
    stopped: set[Node] = set()
    has_failed = False

    async def branch(slot: Slot) -> None:
        nonlocal has_failed
        stopped.add(slot.node)
        try:
            for node in slot.waits:
                await ended[node].wait()
            if stopped.isdisjoint(slot.waits) and not has_failed:
                await _run_task(job, slot, scope, suffix, note)
                await scope.run.recorder.commit()  # a watcher sees it end, though its siblings work on
                stopped.remove(slot.node)
        except Exception:
            has_failed = True
            raise
        finally:
            ended[slot.node].set()

    await together(branch, slots)


async def _run_task(job: Job, slot: Slot, scope: Scope, suffix: str, note: str) -> None:
    node, work = slot.node, slot.node.work
    if not await applies(job, node, scope):
        return
    context = job.finished(slot.sees)
    agent = job.staff.agent_for(work) if isinstance(work, Task) else None
    is_again = node.name in job.outputs
    key = f"task:{node.name}{suffix if is_again else ''}"
    here = scope.child(key, "task", node.name, agent=job.staff.role(agent) if agent else None, task=node.name)
    here.asks(dumps({"inputs": node.inputs, "context": [o.name for o in context]}))
    here.span.reason = f"sent back: {note}" if is_again else None
    here.definitions = scope.definitions | {"task": work, "agent": agent}
    if work.budget:
        here.hold_to(Meter(work.budget, f"task {node.name!r}"))
    if agent:
        hold_to_time(agent, here)
    with here:
        shown = job.shown.get(node.name, {})
        job.shown[node.name] = shown | {seen.name: seen for seen in context}
        watch(job, node, context, here)
        news = [seen for seen in context if shown.get(seen.name) is not seen]
        output = await here.in_time(_perform(job, node, context, news, note, here))
        job.outputs[node.name], job.scopes[node.name] = output, here
        here.run.outputs.append(output)
        await inspect(here, output.description, output.raw)
        if agent and (agent.memory or job.crew.memory):
            from clearcrew._crew.recall import remember

            await remember(job.staff, agent, output, here)
        here.value = output
        await _deliver(job, node, output, here)
        here.finish(output.raw)


async def _perform(
    job: Job, node: Node, context: Sequence[TaskOutput], news: Sequence[TaskOutput], note: str, scope: Scope
) -> TaskOutput:
    work = node.work
    if isinstance(work, Step):
        return await run_step(job, node, work, scope)
    assert isinstance(work, Task)
    if node.each:
        return await Batches(job, node, work, context, note).run(scope)
    return await work_on(job, node, work, news, note, scope)


async def _deliver(job: Job, node: Node, output: TaskOutput, scope: Scope) -> None:
    await notify(scope, "callback", node.work.callback, output)
    await notify(scope, "task_callback", job.crew.task_callback, output)
    if path := output_path(job, node):

        def write() -> None:
            path.parent.mkdir(parents=True, exist_ok=True)
            text = (
                json.dumps(output.json_dict, ensure_ascii=False, indent=2) if output.json_dict else output.raw
            )
            path.write_text(text, encoding="utf-8", errors="replace")

        await recorded(scope.child("output_file", "code", f"writing {path}"), digest(output.raw), write)


def output_path(job: Job, node: Node) -> Path | None:
    """Where a task's output is written. An input may name a file or a subfolder, but not climb out."""
    if not node.work.output_file:
        return None
    parts = fill(str(node.work.output_file), job.inputs, "instructions")
    path = "".join(part.text for part in parts)
    if any(part.kind == "input" for part in parts):
        folder = os.path.realpath(
            os.path.expanduser(os.path.dirname(parts[0].text)) if parts[0].kind != "input" else ""
        )
        full = os.path.expanduser(path) if parts[0].kind != "input" else path
        if "\0" in path or Path(folder) not in Path(os.path.realpath(full)).parents:
            raise SetupError(
                f"task {node.name!r} would write to {path!r}, outside {folder}. Check its inputs."
            )
        return Path(full)
    return Path(path).expanduser()
