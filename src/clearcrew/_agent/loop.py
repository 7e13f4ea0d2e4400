"""The agent loop. Agents, managers, judges and coworkers all run on it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, TypeVar

import clearcrew._prompts as prompts
from clearcrew._agent.parts import json_only, library
from clearcrew._agent.required_tools import require_tools, tools_wanted
from clearcrew._agent.stop_reasons import stop_fault
from clearcrew._agent.structured_output import AnswerRejected, M, parse_typed_reply, require_clear
from clearcrew._agent.tool_calls import Toolbox, ToolOutcome
from clearcrew._findings import Fault, Finding
from clearcrew._json import Json, dumps, schema_of
from clearcrew._keys import scrub
from clearcrew._runtime.accept import OF_A_REPLY, gets_new_tries, offer_accept
from clearcrew._runtime.answer import AnswerText
from clearcrew._runtime.hooks import HOOKS, run_after_model_hooks, run_before_model_hooks
from clearcrew._runtime.model_call import CallResult, call_model, recorded_wording
from clearcrew._runtime.scope import Scope
from clearcrew._text import clip, digest, shorten
from clearcrew._types import Message, Part, Reply, Request, ToolCall
from clearcrew.journal import CallPurpose, Identity, identify_messages
from clearcrew.models._images import labelled_results
from clearcrew.models._model import ModelChain
from clearcrew.models._written import calls_made

T = TypeVar("T")
Accept = Callable[[str, Scope], Awaitable[T]]
"""Turns an answer's text into its value, or raises `AnswerRejected`. The scope is the model call's.

If a tool gave the answer as an instance of the task's type, that is the scope's `value`.
"""

_WOULD_NOT_STOP = "the agent would not stop calling tools"
_MORE_TURNS = "Raise the agent's max_iter, or split the task."
_IF_EMPTY = "Check that the prompt fits the model's context, or use another model."
_SHORTEST_RESULT = 200  # characters that compaction leaves of any tool result


async def accept_text(text: str, _: Scope) -> str:
    return text


@dataclass(slots=True)
class Conversation:
    """A conversation only grows: a correction is a further message, so no tool runs twice and caches keep hitting."""

    chain: ModelChain
    messages: list[Message]
    purpose: CallPurpose = "work"
    toolbox: Toolbox = field(default_factory=Toolbox)
    schema: dict[str, Json] | None = None  # of the answer
    user_schema: dict[str, Json] | None = None  # the part of `schema` that the user wrote
    max_iter: int = 25
    on_turn: Callable[[Reply, Scope], Awaitable[None]] | None = None
    may_compact: bool = True
    may_shorten: bool = True  # a text that is cut off is asked for once more, in fewer words
    accepted: Sequence[str] = ()  # findings' codes, besides those of the scope
    needed_tools: dict[str, bool] = field(default_factory=dict)  # as in `Scope`
    answer_text: AnswerText | None = None  # is given each reply as it is written, as nothing will reject it
    _compaction: _Compaction | None = None
    _made: list[ToolCall] = field(default_factory=list)  # as in `Request`
    _last_call: tuple[Scope, Sequence[Message]] | None = None
    _old_wording: dict[str, Message] = field(default_factory=dict)  # by the digest of today's message

    @property
    def has_used_tools(self) -> bool:
        return self._compaction is not None or any(message.calls for message in self.messages)

    @property
    def calls_made(self) -> Sequence[ToolCall]:
        """The calls of users' tools that have succeeded, with their validated arguments."""
        return self._made

    def add_user_message(self, *parts: Part, images: Sequence[str] = ()) -> None:
        self.toolbox.settle()
        if parts and parts[0].kind == "library":  # nothing comes before the first block, so it needs no gap
            parts = (parts[0]._replace(text=parts[0].text.lstrip("\n")), *parts[1:])
        message = Message.of("user", parts)
        message.images = images
        self.messages.append(message)

    async def answer(self, scope: Scope, accept: Accept[T], prefix: str = "") -> T:
        """Take turns until the model gives an answer that `accept` takes.

        `prefix` keeps the turns' keys apart where one scope holds several exchanges.
        """
        rejections: Counter[str] = Counter()
        cut_off: list[Finding] = []  # of answers that were rejected or lost, and so are not the result
        turn, turns_left, lost = 0, self.max_iter, None
        early: ToolOutcome | None = None  # a tool's answer, given while `must_use` waited for another
        if self.needed_tools:
            scope.needed_tools = self.needed_tools
        while True:
            turn += 1
            key = f"{prefix}turn:{turn}"
            must_answer = not turns_left or "invalid-output" in rejections
            try:
                reply, call = await self._take_turn(scope, key, must_answer, rejections)
            except Fault as fault:
                if "truncated" not in rejections and self._ask_for_less(fault, scope):
                    rejections["truncated"] = 1
                    cut_off.append(scope.absorb(fault))
                    lost = fault.partial
                else:
                    fault.partial = fault.partial or lost
                    self._compact_or_raise(fault, scope, f"{prefix}compaction:{turn}")
                continue
            text: str | None = reply.text
            if reply.calls:
                if not turns_left:
                    raise call.fault("iteration-limit", _WOULD_NOT_STOP, _MORE_TURNS)
                given, turns_left = await self._run_tools(reply, scope, key, turns_left - 1)
                rejections.pop("tool-arguments", None)  # it has made itself clear
                if given and self.needed_tools:
                    early = given
                text, call.value = (given.text, given.typed) if given else (None, None)
            elif early and not self.needed_tools:
                text, call.value, early = early.text, early.typed, None
            if reply._unclear:
                self.toolbox.note_unmade_calls(reply, self._request(self.messages), call)
                if reply.calls and text is None and turns_left:
                    self.add_user_message(library(reply._unclear))
            if self.on_turn:
                await self.on_turn(reply, call)
            if text is None:
                continue
            try:
                if reply._unclear and not reply.calls and not turns_left:
                    raise AnswerRejected("iteration-limit", _WOULD_NOT_STOP, reply._unclear, _MORE_TURNS)
                require_clear(reply, has_tools=bool(self.toolbox.specs))
                if self.needed_tools:
                    require_tools(self.needed_tools, call, rejections["tool-unused"])
                if not reply.calls and not text.strip():
                    self._reject_empty(call, is_second="empty-output" in rejections)
                value = await accept(text, call)
            except AnswerRejected as rejected:
                self._ask_again(rejected, rejections, call, f"{prefix}turn:{turn + 1}")
                cut_off += [finding for finding in call.open_findings if finding.code in OF_A_REPLY]
            else:
                call.resolve(*cut_off)
                self.toolbox.resolve_quoted_calls(text, call)
                self.toolbox.close(scope)
                return value

    async def _take_turn(
        self, scope: Scope, key: str, must_answer: bool, rejections: Counter[str]
    ) -> CallResult:
        if HOOKS["before model"]:
            self.messages = await run_before_model_hooks(self.messages, scope, key)
        messages = tuple(self.messages)
        request = self._request(self._as_first_sent(messages, scope, key), must_answer=must_answer)
        if self.chain.is_small and request.tools and not must_answer:
            request._must_call = self.toolbox.next_needed(tools_wanted(scope))
        result = await call_model(
            scope,
            key,
            self.chain,
            request,
            purpose="correction" if rejections else self.purpose,
            identity=self._identity(),
            check=partial(self._require_whole, scope, "empty-output" in rejections),
            coworkers=self.toolbox.coworkers,
            answer=self.answer_text,
        )
        self._last_call = result.scope, messages
        if fault := stop_fault(result.reply):
            self._report_kept(fault, result.scope)
        if HOOKS["after model"] and not result.reply.calls and not result.reply._unclear:
            text = await run_after_model_hooks(self.messages, result.reply.text, scope, key)
            if text != result.reply.text:
                result.scope.annotate("a hook replaced the reply")
                result = result._replace(reply=Reply(text))
        if result.reply.calls or result.reply.text.strip():  # providers refuse an empty turn in the history
            self.messages.append(result.reply.message)
        return result

    def _accepts(self, code: str, scope: Scope) -> bool:
        """Half a typed value is no value, whatever the user accepts."""
        return self.schema is None and code in OF_A_REPLY and code in (*self.accepted, *scope.accepted)

    def _require_whole(self, scope: Scope, was_empty: bool, reply: Reply) -> None:
        """Fail the call of a new reply that is incomplete, before a hook, a callback or a listener gets it."""
        fault = stop_fault(reply)
        has_form = bool(fault and fault.partial)  # in which it could be accepted
        is_empty = not (reply.text.strip() or reply.calls or reply._unclear or HOOKS["after model"])
        if not fault and was_empty and is_empty:
            fault, has_form = Fault("empty-output", "the reply was empty, after 2 tries", _IF_EMPTY), True
        if fault and not (has_form and self._accepts(fault.code, scope)):
            raise (
                offer_accept(fault) if has_form and not self.schema and fault.code in OF_A_REPLY else fault
            )

    def _report_kept(self, fault: Fault, call: Scope) -> None:
        """An incomplete reply is its call's result if it was accepted. A cut text that is on record stands."""
        stands = fault.code == "truncated" and self.schema is None
        if not (fault.partial and (stands or self._accepts(fault.code, call))):
            fault.finding = call.fault(fault.code, fault.message, fault.fix).finding
            raise fault
        call.add_finding(fault.code, fault.message, fault.fix, degrades=True)

    def _reject_empty(self, call: Scope, *, is_second: bool) -> None:
        if not (is_second and self._accepts("empty-output", call)):
            raise AnswerRejected("empty-output", "the reply was empty", prompts.EMPTY, _IF_EMPTY, retries=1)
        call.add_finding("empty-output", "the reply was empty, after 2 tries", _IF_EMPTY, degrades=True)

    def _ask_for_less(self, fault: Fault, scope: Scope) -> bool:
        """Whether a cut text is asked for again. It is never continued: the seam would be a guess."""
        call = scope.run.failed_steps.get(fault)
        if not (
            call and fault.code == "truncated" and fault.partial and self.may_shorten and not self.schema
        ):
            return False
        scope.run.emit("retry", call, text=f"{fault.message}; asking again")
        self.add_user_message(library(prompts.CUT_OFF))
        return True

    def _request(self, messages: Sequence[Message], *, must_answer: bool = False) -> Request:
        return Request(messages, self.toolbox.specs, self.schema, must_answer, _made=self._made)

    def _identity(self) -> Identity:
        identity = identify_messages(self.messages) | self.toolbox.identity
        if self.user_schema:
            identity["schema"] = digest(dumps(self.user_schema))
        return identity

    def _as_first_sent(self, messages: Sequence[Message], scope: Scope, key: str) -> Sequence[Message]:
        """A conversation that an earlier release began keeps its wording, as providers refuse edited history."""
        if self._last_call and not scope.recorded_result(key):
            call, sent = self._last_call
            for today, then in zip(sent, recorded_wording(call), strict=False):
                if today.role == then.role != "assistant":
                    self._old_wording[today.digest] = replace(today, content=then.content, parts=then.parts)
        if not self._old_wording:
            return messages
        return tuple(self._old_wording.get(message.digest, message) for message in messages)

    async def _run_tools(
        self, reply: Reply, scope: Scope, turn: str, turns_left: int
    ) -> tuple[ToolOutcome | None, int]:
        """Return the task's answer if a tool gave it, and how many more turns may call tools."""
        outcomes, answer = await self.toolbox.run_calls(reply.calls, scope, turn)
        for call, outcome in zip(reply.calls, outcomes, strict=True):
            told = scrub(outcome.text) if outcome.is_answer else outcome.text  # only an answer keeps its keys
            self.messages.append(
                Message("tool", told, outcome.parts, outcome.images, answers=call, failed=outcome.failed)
            )
            if outcome.arguments and not outcome.failed:
                self._made.append(call._replace(arguments=outcome.arguments))
        if answer:
            return answer, turns_left
        if any(outcome.is_loop for outcome in outcomes):
            turns_left = 0
        elif not turns_left:
            message = f"the agent used all {self.max_iter} of its turns, and had to answer with what it had"
            scope.add_finding("iteration-limit", message, _MORE_TURNS, degrades=True)
        if not turns_left:
            self.add_user_message(library(prompts.LAST_TURN, option="max_iter"))
        return None, turns_left

    def _compact_or_raise(self, fault: Fault, scope: Scope, key: str) -> None:
        if fault.code != "context-overflow" or not self.may_compact:
            raise fault
        compaction = _compact(self.messages, self._compaction)
        if compaction is None:
            raise fault
        finding = scope.absorb(fault)
        self._made = calls_made(self._request(self.messages))
        self.toolbox.settle()
        self.messages, self._compaction = list(compaction.messages), compaction
        recorded = scope.recorded_result(key)
        with scope.child(key, "compaction", f"cut {compaction.cut:,} characters of tool results") as span:
            if recorded and not recorded.data and not compaction.cut_unseen:  # format 1 took this for no loss
                span.resolve(finding)
            span.finish("", {"lost": True})

    def _ask_again(
        self, rejected: AnswerRejected, rejections: Counter[str], call: Scope, next_key: str
    ) -> None:
        times = rejections[rejected.code] = rejections[rejected.code] + 1
        if times > rejected.retries:
            if rejected.code in OF_A_REPLY or not gets_new_tries(call, next_key):
                tries = f", after {times} tries" if times > 1 else ""
                raise call.fault(
                    rejected.code, f"{clip(rejected.problem, 500)}{tries}", rejected.fix
                ) from None
            rejections[rejected.code] = 0
        call.annotate(f"asked again: {clip(rejected.problem)}")
        self.add_user_message(library(rejected.feedback))


async def ask_structured(
    scope: Scope,
    chain: ModelChain,
    purpose: CallPurpose,
    question: Sequence[Part],
    answer_type: type[M],
    check: Callable[[M], None] | None = None,
) -> M:
    """Put one of the library's own questions to a model. `check` may raise `AnswerRejected`."""

    async def accept(text: str, call: Scope) -> M:
        answer = parse_typed_reply(answer_type, text, call)
        if check:
            check(answer)
        return answer

    schema = schema_of(answer_type)
    conversation = Conversation(chain, [], purpose, schema=schema)
    conversation.add_user_message(*question, json_only(schema))
    return await conversation.answer(scope, accept)


class _Compaction(NamedTuple):
    messages: Sequence[Message]  # the new conversation, whose last message lists the tool results
    results: Sequence[Message]  # as they now stand, should there be a next time
    cut: int  # characters
    cut_unseen: bool  # whether a result was cut before the model had read it


def _was_told(message: Message) -> bool:
    if message.role == "assistant":
        return any(part.kind == "history" for part in message.parts)
    return message.role != "tool" and not message.content.startswith(prompts.SO_FAR)


def _compact(messages: Sequence[Message], earlier: _Compaction | None) -> _Compaction | None:
    """A new conversation: all that the agent was told, and then its tool results at half their size.

    The oldest results are cut first. It needs no model, and so cannot invent. None if nothing can be cut.
    """
    results = [
        *(earlier.results if earlier else ()),
        *(message for message in messages if message.role == "tool"),
    ]
    to_cut = sum(len(result.content) for result in results) // 2
    shortened, cut = [], 0
    for result in results:
        keep = max(len(result.content) - (to_cut - cut), _SHORTEST_RESULT)
        if keep + len(prompts.CUT) < len(result.content):
            cut += len(result.content) - keep
            result = Message("tool", shorten(result.content, keep) + prompts.CUT, answers=result.answers)
        shortened.append(result)
    if not cut:
        return None
    told = [message for message in messages if _was_told(message)]
    log = "".join(
        f"\n\n{r.answers.name}({clip(r.answers.arguments)}):\n{r.content}" for r in shortened if r.answers
    )
    last_reply = max((n for n, message in enumerate(messages) if message.role == "assistant"), default=-1)
    unseen = [message for message in messages[last_reply + 1 :] if message.role == "tool"]
    cut_unseen = any(not any(message is kept for kept in shortened) for message in unseen)
    so_far = Message.of("user", [library(prompts.SO_FAR + log)])
    so_far.images = [image for message in unseen for image in labelled_results(message)]
    return _Compaction([*told, so_far], shortened, cut, cut_unseen)
