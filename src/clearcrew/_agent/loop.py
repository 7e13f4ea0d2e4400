"""The agent loop. Workers, managers, judges and coworkers all run on it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from clearcrew._agent import words
from clearcrew._agent.compaction import compact
from clearcrew._agent.prompt import say, trimmed
from clearcrew._agent.toolbox import Toolbox
from clearcrew._agent.typed import Rejected
from clearcrew._findings import Fault
from clearcrew._json import Json
from clearcrew._runtime.calls import Called, call_model, check_stop
from clearcrew._runtime.hooks import HOOKS, before_model, model_context, run_hooks
from clearcrew._runtime.scope import Scope
from clearcrew._text import clip
from clearcrew._types import Message, Part, Reply, Request
from clearcrew.models._model import ModelChain

T = TypeVar("T")
Accept = Callable[[str, Scope], Awaitable[T]]
"""Turns an answer's text into its value, or raises `Rejected`. The scope is the call's."""


async def as_text(text: str, _: Scope) -> str:
    return text


@dataclass(slots=True)
class Conversation:
    """It only grows: a correction is a further message, so no tool runs twice and caches keep hitting."""

    route: ModelChain
    messages: list[Message]
    purpose: str = "work"
    toolbox: Toolbox = field(default_factory=Toolbox)
    schema: dict[str, Json] | None = None
    max_iter: int = 25
    on_turn: Callable[[Reply, Scope], Awaitable[None]] | None = None
    may_compact: bool = True
    _compacted: Sequence[Message] = ()

    @property
    def used_tools(self) -> bool:
        return bool(self._compacted) or any(message.calls for message in self.messages)

    def tell(self, *parts: Part, images: Sequence[str] = ()) -> None:
        self.messages.append(message := Message.of("user", trimmed(list(parts))))
        message.images = images

    async def answer(self, scope: Scope, accept: Accept[T], prefix: str = "") -> T:
        """Take turns until the model gives an answer that `accept` takes.

        `prefix` keeps the turns' keys apart where one scope holds several exchanges.
        """
        rejections: dict[str, int] = {}
        turn, turns_left = 0, self.max_iter
        while True:
            turn += 1
            must_answer = not turns_left or "invalid-output" in rejections
            try:
                reply, call = await self._take_turn(
                    scope, f"{prefix}turn:{turn}", must_answer, bool(rejections)
                )
            except Fault as fault:
                self._make_room(fault, scope, f"{prefix}compaction:{turn}")
                continue
            text: str | None = reply.text
            if reply.calls:
                if not turns_left:
                    raise call.fault("iteration-limit", "the agent would not stop calling tools", _MORE_TURNS)
                text, turns_left = await self._use_tools(reply, scope, f"{prefix}turn:{turn}", turns_left - 1)
            if self.on_turn:
                await self.on_turn(reply, call)
            if text is None:
                continue
            try:
                value = await accept(text if reply.calls else _not_empty(text), call)
            except Rejected as rejected:
                rejections[rejected.code] = rejections.get(rejected.code, 0) + 1
                self._ask_again(rejected, rejections[rejected.code], call)
            else:
                self.toolbox.close(scope)
                return value

    async def _take_turn(self, scope: Scope, key: str, must_answer: bool, is_correction: bool) -> Called:
        if HOOKS["before model"]:
            self.messages = await before_model(self.messages, scope)
        request = Request(tuple(self.messages), self.toolbox.specs, self.schema, must_answer)
        called = await call_model(
            scope, key, self.route, request, "correction" if is_correction else self.purpose
        )
        check_stop(called, whole=self.schema is not None)
        if HOOKS["after model"] and not called.reply.calls:
            context = model_context(self.messages, scope, called.reply.text)
            await run_hooks("after model", context, scope)
            if context.response != called.reply.text:
                called.scope.remark("a hook replaced the reply")
                called = called._replace(reply=Reply(context.response or ""))
        if called.reply.calls or called.reply.text.strip():  # providers refuse an empty turn in the history
            self.messages.append(called.reply.message)
        return called

    async def _use_tools(
        self, reply: Reply, scope: Scope, turn: str, turns_left: int
    ) -> tuple[str | None, int]:
        """The task's answer if a tool gave it, and how many more turns may call tools."""
        results, outcomes = await self.toolbox.answer(reply.calls, scope, turn)
        self.messages += results
        if answers := [outcome.text for outcome in outcomes if outcome.is_answer]:
            return answers[0], turns_left
        if any(outcome.is_loop for outcome in outcomes):
            turns_left = 0
        elif not turns_left:
            message = f"the agent used all {self.max_iter} of its turns, and had to answer with what it had"
            scope.note("iteration-limit", message, _MORE_TURNS, degrades=True)
        if not turns_left:
            self.tell(say(words.LAST_TURN))
        return None, turns_left

    def _make_room(self, fault: Fault, scope: Scope, key: str) -> None:
        may = fault.code == "context-overflow" and self.may_compact
        if not may or not (compacted := compact(self.messages, self._compacted)):
            raise fault
        finding = scope.absorb(fault)
        if compacted.cut_unseen:
            scope.run.degraded_by.append(finding)
        self.messages, self._compacted = compacted.messages, compacted.results
        with scope.child(key, "compaction", f"cut {compacted.cut:,} characters of tool results") as here:
            here.finish("")

    def _ask_again(self, rejected: Rejected, times: int, call: Scope) -> None:
        if times > rejected.retries:
            tries = f", after {times} tries" if times > 1 else ""
            raise call.fault(rejected.code, f"{clip(rejected.problem, 500)}{tries}", rejected.fix) from None
        call.remark(f"asked again: {clip(rejected.problem)}")
        self.tell(say(rejected.feedback))


_MORE_TURNS = "Raise the agent's max_iter, or split the task."


def _not_empty(text: str) -> str:
    if not text.strip():
        fix = "Check that the prompt fits the model's context, or use another model."
        raise Rejected("empty-output", "the reply was empty", words.EMPTY, fix, retries=1)
    return text
