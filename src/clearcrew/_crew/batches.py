"""A task over a list: batches run at once, and each item gets exactly one result, matched by id."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

import pydantic_core
from pydantic import BaseModel

from clearcrew._agent import words
from clearcrew._agent.loop import Conversation
from clearcrew._agent.prompt import say
from clearcrew._agent.typed import ASKED_AGAIN, Rejected, read_value
from clearcrew._crew.brief import batch_schema, instructions, item_block, material
from clearcrew._crew.coworkers import converse, material_of
from clearcrew._crew.forethought import forethought
from clearcrew._crew.job import Job
from clearcrew._crew.outputs import TaskOutput
from clearcrew._crew.plan import Node
from clearcrew._crew.task import Task
from clearcrew._crew.worker import blank_output, guarded, read_output
from clearcrew._findings import Fault
from clearcrew._json import Json, dumps, to_text
from clearcrew._runtime.calls import estimate_tokens
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.together import together
from clearcrew._text import clip
from clearcrew._types import Request

_SMALLER_MAY_HELP = {"context-overflow", "truncated", "refused", "empty-output"}
_ROOM_FOR_INPUT = 0.75  # of the model's context


class Batches:
    def __init__(self, job: Job, node: Node, task: Task, context: Sequence[TaskOutput], note: str) -> None:
        self.job, self.node, self.task = job, node, task
        self.items = job.items_for(node)
        self.results: dict[int, Any] = {}
        self.problems: dict[int, Rejected] = {}
        whole = {
            output.name: output.raw for output in context if job.plan.by_name[output.name] is not node.each
        }
        self.seen = material_of(job.inputs, node.named + node.reads, whole)
        self.schema = batch_schema(task)
        self.preamble = [*instructions(job, node, task, self.schema), *material(job, node, context)]
        self.preamble += [say(words.NOTE.format(note=note))] if node.name in job.outputs else []

    async def run(self, scope: Scope) -> TaskOutput:
        agent = self.job.staff.agent_for(self.task)
        if self.items:
            empty = converse(self.job.staff, agent, self.task, self.seen)
            self.preamble += await forethought(self.job.staff, agent, empty, self.preamble, scope)
        ids = [n for n, item in enumerate(self.items) if item is not None]  # None failed in an earlier task
        size, done = self.task.batch_size, 0

        async def batch(start: int) -> None:
            nonlocal done
            await self._batch(ids[start : start + size], scope, str(start // size))
            done += len(ids[start : start + size])
            scope.run.emit("progress", scope.span, (done, len(ids)))

        await together(batch, range(0, len(ids), size), at_once=self.task.at_once)
        self._note_failures([n for n in ids if n not in self.results], scope)
        values = [self.results.get(n) for n in range(len(self.items))]
        output = blank_output(self.job, self.node, self.task, dumps(pydantic_core.to_jsonable_python(values)))
        output.items = output._value = values
        return output

    async def _batch(self, ids: list[int], scope: Scope, number: str) -> None:
        name = (
            f"batch {number}: items {ids[0]} to {ids[-1]}"
            if len(ids) > 1
            else f"batch {number}: item {ids[0]}"
        )
        with scope.child(f"batch:{number}", "batch", name) as here:
            here.count_afresh()
            conversation = self._conversation(ids)
            too_much = (
                ids if len(ids) > 1 and not _fits(conversation) else await self._ask(conversation, ids, here)
            )
            if too_much:
                here.remark("too much for the model, so it was split")
                middle = len(too_much) // 2
                await self._batch(too_much[:middle], here, f"{number}.0")
                await self._batch(too_much[middle:], here, f"{number}.1")
            here.finish("")

    def _conversation(self, ids: Sequence[int]) -> Conversation:
        staff, source = self.job.staff, self.node.each
        assert source
        items = [part for n in ids for part in item_block(n, self.items[n], source)]
        seen = self.seen._replace(inputs=[*self.seen.inputs, *items])
        conversation = converse(staff, staff.agent_for(self.task), self.task, seen, self.schema)
        objections = [say(f"\n\n{text}")] if (text := self._objections(ids)) else []
        conversation.tell(*self.preamble, *items, *objections, images=seen.images)
        return conversation

    def _objections(self, ids: Sequence[int]) -> str:
        return "\n".join(
            words.ITEM_AGAIN.format(id=n, problem=self.problems[n].problem) for n in ids if n in self.problems
        )

    async def _ask(self, conversation: Conversation, ids: list[int], here: Scope) -> list[int]:
        """Ask until every item has a result or has had its tries. Returns those to try in smaller batches."""

        async def accept(text: str, call: Scope) -> None:
            await self._take(text, ids, call)

        tries = 0
        while True:
            tries += 1
            try:
                await conversation.answer(here, accept, f"try:{tries}/" if tries > 1 else "")
            except Fault as fault:
                if fault.code not in _SMALLER_MAY_HELP:
                    raise
                here.absorb(fault)
                if len(ids) > 1 and not conversation.used_tools:
                    return ids
                self.problems |= dict.fromkeys(ids, Rejected(fault.code, fault.message, "", fault.fix))
                return []
            if not (ids := [n for n in ids if n not in self.results and tries <= self.problems[n].retries]):
                return []
            here.remark(f"asked again for the items with ids {clip(', '.join(map(str, ids)), 80)}")
            if conversation.used_tools:  # starting afresh would run them again
                conversation.tell(say(f"{words.ONLY_THESE}\n{self._objections(ids)}"))
            else:
                conversation = self._conversation(ids)
            conversation.purpose = "correction"

    async def _take(self, text: str, ids: Sequence[int], call: Scope) -> None:
        try:
            entries = _entries(read_value(text, call), self.task._type)
        except Rejected as rejected:
            self.problems |= dict.fromkeys(ids, rejected)
            return
        times, results = Counter(n for n, _ in entries), dict(entries)
        if invented := sorted(times.keys() - set(ids)):
            call.remark(f"dropped results for items that were not asked for: {clip(str(invented), 80)}")
            if sorted(times) == list(range(min(times), min(times) + len(ids))):
                self.problems |= dict.fromkeys(
                    ids, _unmatched("the items were renumbered; use each item's own id")
                )
                return
        for n in ids:
            try:
                if times[n] != 1:
                    raise _unmatched("it had no result" if not times[n] else f"it had {times[n]} results")
                output = read_output(self.job, self.node, self.task, self._written(results[n]), call)
                self.results[n] = (await guarded(self.job, self.node, self.task, output, call, n))._value
            except Rejected as rejected:
                self.problems[n] = rejected

    def _written(self, result: Json) -> str:
        is_json = isinstance(result, str) and result.lstrip().startswith(("{", "["))
        return dumps(result) if self.task._type and not is_json else to_text(result)

    def _note_failures(self, failed: Sequence[int], scope: Scope) -> None:
        for code in dict.fromkeys(self.problems[n].code for n in failed):
            ids = [n for n in failed if self.problems[n].code == code]
            first = self.problems[ids[0]]
            which = f"{len(ids)} of {len(self.items)} items have no result ({clip(', '.join(map(str, ids)), 120)})"
            scope.note(code, f"{which}. Item {ids[0]}: {first.problem}", first.fix, degrades=True)


def _unmatched(problem: str) -> Rejected:
    return Rejected("invalid-output", problem, "", "Lower batch_size, or use a stronger model.", ASKED_AGAIN)


def _entries(value: Json, kind: type[BaseModel] | None) -> list[tuple[int, Json]]:
    """Each id with its result. A model that was not held to the schema may put the fields beside the id."""
    rows = value.get("items", [value]) if isinstance(value, dict) else value
    entries = []
    for row in rows if isinstance(rows, list) else ():
        if isinstance(row, dict) and (n := str(row.get("id"))).isdecimal() and len(n) < 20:
            is_nested = "result" in row and (len(row) == 2 or not kind or "result" not in kind.model_fields)
            result = row["result"] if is_nested else {key: field for key, field in row.items() if key != "id"}
            if result not in (None, "") and len(row) > 1:
                entries.append((int(n), result))
    return entries


def _fits(conversation: Conversation) -> bool:
    window = conversation.route.models[0].context_window
    return not window or estimate_tokens(Request(conversation.messages)) <= window * _ROOM_FOR_INPUT
