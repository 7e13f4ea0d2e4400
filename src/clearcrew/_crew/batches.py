"""A task over a list: batches run at once, and each item gets exactly one result, matched by id."""

from __future__ import annotations

import itertools
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import BaseModel

import clearcrew._prompts as prompts
from clearcrew._agent.loop import Conversation
from clearcrew._agent.parts import library
from clearcrew._agent.structured_output import AnswerRejected, parse_reply, read_option
from clearcrew._crew.coworkers import delegation_context
from clearcrew._crew.delivery import has_been_delivered
from clearcrew._crew.guardrails import apply_guardrails
from clearcrew._crew.images import read_files
from clearcrew._crew.inputs import with_files
from clearcrew._crew.outputs import TaskOutput
from clearcrew._crew.plan import Node
from clearcrew._crew.planning import augment_prompt
from clearcrew._crew.run_task import task_conversation
from clearcrew._crew.state import CrewState
from clearcrew._crew.task_output import read_output, text_output
from clearcrew._crew.task_prompt import (
    answer_schema,
    illustrate_item,
    item_block,
    sole_choice,
    task_parts,
    whole_outputs,
)
from clearcrew._findings import Fault, Finding
from clearcrew._json import Json, dumps, to_text
from clearcrew._runtime.accept import fail_until_resumed
from clearcrew._runtime.concurrency import gather_limited
from clearcrew._runtime.images import attach_output_images
from clearcrew._runtime.model_call import estimate_tokens
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.step import is_format_1
from clearcrew._text import clip
from clearcrew._types import Request
from clearcrew._values import MAX_IMAGES, image_size

_SMALLER_MAY_HELP = {"context-overflow", "truncated", "refused", "empty-output"}
_ROOM_FOR_INPUT = 0.75  # of the model's context
_ROOM_FOR_IMAGES = 20_000_000  # bytes. With base64's third, that is near what providers take in a request


@dataclass(eq=False, slots=True)
class _Asking:
    """A conversation in which some items were asked for."""

    conversation: Conversation
    gave_up: Finding | None = None  # the fault that ended it


class BatchedTask:
    """One run of a task with `for_each`. An item's id is its position in the list."""

    def __init__(
        self, state: CrewState, node: Node, context: Sequence[TaskOutput], note: str, scope: Scope
    ) -> None:
        self._state, self._node, self._task = state, node, node.agent_task
        self._items = state.items_for(node)
        self._shown: dict[int, tuple[Any, list[str]]] = {}  # each item under way, and its images
        self._results: dict[int, TaskOutput] = {}
        self._problems: dict[int, AnswerRejected] = {}  # each item's latest
        self._last_asked: dict[int, _Asking] = {}  # of each item that has no result yet
        self._given = delegation_context(
            state.inputs, node.named + node.reads, whole_outputs(state, node, context)
        )
        is_small = state.team.chain(state.team.agent_for(self._task)).is_small and not is_format_1(scope)
        # A small model mixes up the items of a batch, and heeds a question best when it comes after the text.
        self._one_by_one = is_small and "batch_size" not in self._task.model_fields_set
        self._choice = sole_choice(self._task) if self._one_by_one else None
        self._preamble = task_parts(state, node, context, for_one_item=self._one_by_one)
        if node.name in state.outputs:  # it was sent back
            self._preamble.append(library(prompts.NOTE.format(note=note)))
        else:
            self._preamble += state.briefings.get(node.name, ())

    async def run(self, scope: Scope) -> TaskOutput:
        team = self._state.team
        if self._items:
            empty = task_conversation(self._state, self._node, self._given)
            self._preamble += await augment_prompt(
                team, team.agent_for(self._task), empty, self._preamble, scope
            )
        ids = [n for n, item in enumerate(self._items) if item is not None]  # None failed in an earlier task
        size, done = 1 if self._one_by_one else self._task.batch_size, 0

        async def run_from(start: int) -> None:
            nonlocal done
            await self._run_batch(ids[start : start + size], scope, str(start // size))
            done += len(ids[start : start + size])
            scope.run.emit("progress", scope.span, progress=(done, len(ids)))

        await gather_limited(run_from, range(0, len(ids), size), at_once=self._task.at_once)
        await self._require_every_item(ids, scope)
        results = [self._results.get(n) for n in range(len(self._items))]
        output = text_output(self._state, self._node, dumps(list(map(_as_json, results))))
        output.items = output._value = self._values()
        return output

    def _values(self) -> list[Any]:
        return [self._results[n]._value if n in self._results else None for n in range(len(self._items))]

    async def _require_every_item(self, ids: Sequence[int], scope: Scope) -> None:
        """Fail if an item has no result. Each resume of the failed run asks again for those items."""
        for number in itertools.count(1):
            faults, key = (
                self._describe_missing([n for n in ids if n not in self._results]),
                f"missing:{number}",
            )
            refused = [fault for fault in faults if fault.code not in scope.accepted]
            if not scope.recorded_result(key) and (not refused or has_been_delivered(scope)):
                break
            fault = (refused or faults)[0]
            fault.fix += (
                f" Resume to ask again, or take the rest with accept={[each.code for each in faults]}."
            )
            fault.partial = self._values()
            await fail_until_resumed(scope, key, "items with no result", fault)
            batches: dict[_Asking, list[int]] = {}
            for n, batch in sorted(self._last_asked.items()):
                batches.setdefault(batch, []).append(n)
            await gather_limited(
                partial(self._retry, scope, number), list(batches.items()), at_once=self._task.at_once
            )
        for fault in faults:
            scope.add_finding(fault.code, fault.message, fault.fix, degrades=True)

    async def _retry(self, task: Scope, number: int, unfinished: tuple[_Asking, list[int]]) -> None:
        batch, ids = unfinished
        conversation = self._conversation_again(batch.conversation, ids)
        await self._run_batch(ids, task, f"again-{number}-{ids[0]}", conversation)
        if batch.gave_up:
            task.resolve(batch.gave_up)  # the new batch answers for these items

    async def _run_batch(
        self, ids: list[int], parent: Scope, number: str, again: Conversation | None = None
    ) -> None:
        which = f"items {ids[0]} to {ids[-1]}" if len(ids) > 1 else f"item {ids[0]}"
        with parent.child(f"batch:{number}", "batch", f"batch {number}: {which}") as scope:
            scope.reset_counter()
            await self._take_out_images([n for n in ids if n not in self._shown], scope)
            conversation = again or self._build_conversation(ids)
            if len(ids) > 1 and not conversation.has_used_tools and _is_too_long(conversation, scope, number):
                to_split = ids
            else:
                to_split = await self._ask(conversation, ids, scope)
            if to_split:
                scope.annotate("too much for the model, so it was split")
                scope.resolve(*scope.open_findings)  # each half answers for its own items
                middle = len(to_split) // 2
                await self._run_batch(to_split[:middle], scope, f"{number}.0")
                await self._run_batch(to_split[middle:], scope, f"{number}.1")
            scope.finish("")

    async def _take_out_images(self, ids: Sequence[int], scope: Scope) -> None:
        if is_format_1(scope):  # such a run sent them as text
            self._shown |= {n: (self._items[n], []) for n in ids}
            return
        items = {n: illustrate_item(self._state, self._node, n, self._items[n]) for n in ids}
        found = [image for item in items.values() for image in item.images]
        files = await read_files(scope, found, self._state.inputs.carried)
        self._shown |= {n: (item.plain, with_files(item.images, files)) for n, item in items.items()}

    def _build_conversation(self, ids: Sequence[int]) -> Conversation:
        assert self._node.each
        each, is_alone = self._node.each, self._one_by_one
        items = [part for n in ids for part in item_block(None if is_alone else n, self._shown[n][0], each)]
        images = [*self._given.images, *(image for n in ids for image in self._shown[n][1])]
        given = self._given._replace(inputs=[*self._given.inputs, *items], images=images)
        parts = [*items, library("\n\n"), *self._preamble] if is_alone else [*self._preamble, *items]
        if objections := self._objections(ids):
            parts.append(library(f"\n\n{objections}"))
        conversation = task_conversation(self._state, self._node, given)
        if is_alone:
            conversation.schema = {"enum": self._choice.options} if self._choice else conversation.user_schema
        conversation.add_user_message(*parts, images=given.images)
        return conversation

    def _objections(self, ids: Sequence[int]) -> str:
        return "\n".join(
            prompts.ITEM_AGAIN.format(id=n, problem=self._problems[n].problem)
            for n in ids
            if n in self._problems
        )

    async def _ask(self, conversation: Conversation, ids: list[int], scope: Scope) -> list[int]:
        """Ask until every item has a result or has had its tries. Return those to try in smaller batches."""

        async def accept(text: str, call: Scope) -> None:
            await self._read_results(text, ids, call)

        tries, batch = 0, _Asking(conversation)
        while True:
            tries += 1
            batch = batch if batch.conversation is conversation else _Asking(conversation)
            self._last_asked |= dict.fromkeys(ids, batch)
            try:
                await conversation.answer(scope, accept, f"try:{tries}/" if tries > 1 else "")
            except Fault as fault:
                if fault.code not in _SMALLER_MAY_HELP:
                    raise
                batch.gave_up = scope.absorb(fault)
                if len(ids) > 1 and not conversation.has_used_tools:
                    return ids
                self._problems |= dict.fromkeys(ids, AnswerRejected(fault.code, fault.message, "", fault.fix))
                return []
            ids = [n for n in ids if n not in self._results and tries <= self._problems[n].retries]
            if not ids:
                return []
            scope.annotate(f"asked again for the items with ids {clip(', '.join(map(str, ids)), 80)}")
            conversation = self._conversation_again(conversation, ids)

    def _conversation_again(self, conversation: Conversation, ids: Sequence[int]) -> Conversation:
        if conversation.has_used_tools:  # starting afresh would run the tools again
            conversation.add_user_message(library(f"{prompts.ONLY_THESE}\n{self._objections(ids)}"))
        else:
            conversation = self._build_conversation(ids)
        conversation.purpose = "correction"
        return conversation

    async def _read_results(self, text: str, ids: Sequence[int], call: Scope) -> None:
        entries: list[tuple[int, Json]] = [(ids[0], text)]
        try:
            if self._choice:
                field, options = self._choice
                entries = [(ids[0], {field: read_option(text, options)})]
            elif not self._one_by_one:
                reply = parse_reply(text, call, answer_schema(self._node))
                entries = _read_entries(reply, self._task._output_type)
        except AnswerRejected as rejected:
            self._problems |= dict.fromkeys(ids, rejected)
            return
        if not is_format_1(call):  # such a run took a blank for a result
            entries = [(n, result) for n, result in entries if not isinstance(result, str) or result.strip()]
        times, results = Counter(n for n, _ in entries), dict(entries)
        if invented := sorted(times.keys() - set(ids)):
            call.annotate(f"dropped results for items that were not asked for: {clip(str(invented), 80)}")
            if _is_renumbered(set(times), ids, call):
                self._problems |= dict.fromkeys(
                    ids, _mismatch("the items were renumbered; use each item's own id")
                )
                return
        for n in ids:
            try:
                if times[n] != 1:
                    raise _mismatch(f"it had {times[n]} results" if times[n] else "it had no result")
                output = await read_output(
                    self._state, self._node, self._as_reply(results[n]), call, f"validation:{n}"
                )
                self._results[n] = await apply_guardrails(self._state, self._node, output, call, n)
                del self._last_asked[n], self._shown[n]
            except AnswerRejected as rejected:
                self._problems[n] = rejected

    def _as_reply(self, result: Json) -> str:
        """One item's result, as if it were a whole reply."""
        is_json_text = isinstance(result, str) and result.lstrip().startswith(("{", "["))
        return dumps(result) if self._task._output_type and not is_json_text else to_text(result)

    def _describe_missing(self, missing: Sequence[int]) -> list[Fault]:
        faults = []
        for code in dict.fromkeys(self._problems[n].code for n in missing):
            ids = [n for n in missing if self._problems[n].code == code]
            first = self._problems[ids[0]]
            which = f"{len(ids)} of {len(self._items)} items have no result ({clip(', '.join(map(str, ids)), 120)})"
            faults.append(Fault(code, f"{which}. Item {ids[0]}: {first.problem}", first.fix))
        return faults


def _as_json(result: TaskOutput | None) -> Json:
    """A model is not written again, as a computed field may give another value each time."""
    if result is None:
        return None
    return result._value if result.pydantic is None else json.loads(result.raw)


def _is_renumbered(written: set[int], ids: Sequence[int], call: Scope) -> bool:
    """Whether a reply with an unknown id may have counted in its own way, so that its known ids are wrong too."""
    if sorted(written) == list(range(min(written), min(written) + len(ids))):
        return True
    counts = [{n + 1 for n in ids}, set(range(len(ids) + 1))]
    is_shifted = not written.issuperset(ids) and any(written <= count for count in counts)
    # One item may have become two.
    is_split = call.span.purpose != "correction" and written == {*ids, ids[-1] + 1}
    if not call.is_recorded and (is_shifted or is_split):
        call.add_data(renumbered=True)  # on record, so that a resumed run goes the same way in any release
    return "renumbered" in (call.data or {})


def _mismatch(problem: str) -> AnswerRejected:
    return AnswerRejected("invalid-output", problem, "", "Lower batch_size, or use a stronger model.")


def _read_entries(value: Json, output_type: type[BaseModel] | None) -> list[tuple[int, Json]]:
    """Each id with its result. A model that was not held to the schema may put the fields beside the id."""
    rows = value.get("items", [value]) if isinstance(value, dict) else value
    if not isinstance(rows, list):
        return []
    has_result_field = output_type is not None and "result" in output_type.model_fields
    entries = []
    for row in rows:
        written_id = str(row.get("id")) if isinstance(row, dict) else ""
        if not written_id.isdecimal() or len(written_id) >= 20 or len(row) == 1:
            continue
        if "result" in row and (len(row) == 2 or not has_result_field):
            result = row["result"]
        else:
            result = {key: field for key, field in row.items() if key != "id"}
        if result not in (None, ""):
            entries.append((int(written_id), result))
    return entries


def _is_too_long(conversation: Conversation, scope: Scope, number: str) -> bool:
    """The length depends on the library's wording, so what a run has already done stands."""
    if scope.has_recorded("turn:1"):
        return False
    if scope.has_recorded(f"batch:{number}.0"):
        return True
    messages = attach_output_images(conversation.messages)
    images = [image for message in messages for image in message.images]
    if len(images) > MAX_IMAGES or sum(map(image_size, images)) > _ROOM_FOR_IMAGES:
        return True
    window = conversation.chain.models[0].context_window
    return bool(window and estimate_tokens(Request(messages)) > window * _ROOM_FOR_INPUT)
