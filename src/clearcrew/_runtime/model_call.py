"""A model call as a step, with the library's only retry loop."""

from __future__ import annotations

import asyncio
import random
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from clearcrew._exceptions import error_text
from clearcrew._findings import Fault
from clearcrew._json import Json, dumps
from clearcrew._runtime.answer import AnswerText
from clearcrew._runtime.budget import LimitExceeded, reserve_budget
from clearcrew._runtime.changes import StepRequest
from clearcrew._runtime.default_model import keep_default_model
from clearcrew._runtime.images import ImageFilter, Unseen, attach_output_images
from clearcrew._runtime.output_cap import SAFE_CAP, OutputCap
from clearcrew._runtime.pacing import Permit
from clearcrew._runtime.rate_limit import limiter_for, reserve_rate
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.step import begin_attempt, end_attempt, is_format_1, run_step
from clearcrew._runtime.throttle import Patience, WaitedTooLong, throttle_for
from clearcrew._text import clip, digest
from clearcrew._types import Message, Reply, Request, StepResult, StopReason, Tokens, ToolCall
from clearcrew.journal import LAYOUT, AttemptRow, CallPurpose, Coworker, SpanAttributes
from clearcrew.models._model import Model, ModelChain, PartRefused, RawResponse

_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 30.0
_LONGEST_HINT = 120.0
_BEFORE_FALLBACK = 2.0  # seconds for which a call waits out a rate limit, if another model can take it
_REFUSALS_AT_FULL_CAP = 3


class CallResult(NamedTuple):
    reply: Reply
    scope: Scope


async def call_model(
    scope: Scope,
    key: str,
    chain: ModelChain,
    request: Request,
    *,
    purpose: CallPurpose,
    identity: Mapping[str, str],
    check: Callable[[Reply], None],
    coworkers: Sequence[Coworker] = (),
    answer: AnswerText | None = None,
    input_tokens: int | None = None,
) -> CallResult:
    """`identity` has the fields for the user's part of `request`. Those for the model are added here.

    `check` may raise a fault for a new reply. The step then has no result, so a resumed run asks again.
    `answer` is given the reply's text as it is written. `input_tokens` replaces the estimate from `request`.
    """
    if chain.as_begun:
        chain = keep_default_model(scope, chain)
    if not is_format_1(scope) and (shown := attach_output_images(request.messages)) is not request.messages:
        request = replace(request, messages=shown)
    model, run = chain.models[0], scope.run
    call = scope.child(key, "call", model.name)
    if call.span.call is None or run.mode.is_offline:
        run.call_counts[call.span.agent] += 1
    call.span.call, call.span.purpose = call.span.call or run.call_counts[call.span.agent], purpose
    text = f"model: {model.name}\nsettings: {model.settings}"
    tools = [tool.name for tool in request.tools]
    if schemas := _format_schemas(request):
        text += f"\ntools: {schemas}"
        call.set_attributes(
            SpanAttributes(
                tools=tools, coworkers=coworkers, schema_size=len(schemas), schema_digest=digest(schemas)
            )
        )

    async def perform() -> StepResult:
        attempts = _RetryLoop(call, chain, request, answer, input_tokens or estimate_tokens(request))
        reply = await attempts.run()
        check(reply)
        dropped = [each for each in attempts.model._dropped_settings() if each not in run.dropped_settings]
        run.dropped_settings.update(dropped)
        return _encode_reply(reply, attempts.images.unseen, dropped)

    step = StepRequest(
        text, request.messages, {**_model_identity(model.name, model.settings, *tools), **identity}
    )
    result = await run_step(call, step, perform)
    for code, message, fix, degrades in (result.data or {}).get("unseen", ()):
        call.add_finding(code, message, fix, degrades=degrades)
    for message in (result.data or {}).get("dropped", ()):
        run.dropped_settings.add(message)
        call.add_finding(
            "dropped-setting", message, "Remove the setting, or choose a model that takes it.", degrades=False
        )
    return CallResult(_decode_reply(result), call)


@lru_cache(maxsize=256)
def _model_identity(name: str, settings: str, *tools: str) -> Mapping[str, str]:
    return {"layout": LAYOUT, "model": digest(name), "settings": digest(settings), "tools": digest(*tools)}


def typed_call_suffix(scope: Scope, schema: dict[str, Json]) -> str:
    """The text that stands for the schema in the key of a typed `LLM.call`."""
    return scope.run.mode.key_suffix(digest(_format_schemas(Request((), schema=schema)))) or dumps(schema)


def recorded_wording(call: Scope) -> Sequence[Message]:
    """The messages that a recorded call was sent, if a release with other prompts sent them. Else nothing."""
    record = call.run.mode.record
    old = record.span_at(call.span.path) if record else None
    if not record or not old or old.output is None or old.digest == call.span.digest:
        return ()
    return record.exact_messages(old) or ()


def _format_schemas(request: Request) -> str:
    if not request.tools and not request.schema:
        return ""
    return f"{dumps(request.tools)}\nschema: {dumps(request.schema)}"


def _encode_reply(reply: Reply, unseen: Sequence[Unseen], dropped: Sequence[str]) -> StepResult:
    data: dict[str, Json] = {"unseen": unseen} if unseen else {}
    if dropped:
        data["dropped"] = dropped
    if reply.stop != _usual_stop(reply.calls):
        data["stop"] = reply.stop
    if reply.calls:
        data["calls"] = reply.calls
    if reply._unclear:
        data["unclear"] = reply._unclear
    if reply.native:
        data["native"] = reply.native
    return StepResult(reply.text, data or None)


def _decode_reply(result: StepResult) -> Reply:
    data = result.data or {}
    calls = [ToolCall(*call) for call in data.get("calls", ())]
    return Reply(
        result.text,
        calls,
        data.get("stop", _usual_stop(calls)),
        native=data.get("native", ()),
        _unclear=data.get("unclear", ""),
    )


def _usual_stop(calls: Sequence[ToolCall]) -> StopReason:
    return "tools" if calls else "end"


class _HeldBack(Exception):
    """Another call was refused while this one queued, so it must wait for a new turn."""


class _ModelTries:
    """One model of a call's chain, and what the call has met there."""

    def __init__(self, model: Model, patience: Patience) -> None:
        self.model, self.patience = model, patience
        self.throttle, self.cap = throttle_for(model), OutputCap(model)
        self.budget_cap: int | None = None  # what a budget made of the last attempt's cap
        self.failures = 0  # other than refusals by a rate limit


class _RetryLoop:
    """The attempts of one call: each model of the chain in turn, each within the budgets and rate limits."""

    def __init__(
        self, call: Scope, chain: ModelChain, request: Request, answer: AnswerText | None, input_tokens: int
    ) -> None:
        self._call, self._chain, self._request, self._answer = call, chain, request, answer
        self._input_tokens = input_tokens
        self.images = ImageFilter(call, request)
        self.model = chain.models[0]  # of the last attempt
        self._attempts = 0

    async def run(self) -> Reply:
        chain = self._chain
        untried, cut_short = list(chain.models), list[_ModelTries]()
        while True:
            if untried:
                at_most = _BEFORE_FALLBACK if len(untried) > 1 else None
                tries = _ModelTries(untried.pop(0), Patience(chain.rate_limit_timeout, at_most))
            else:  # no fallback could answer, so a rate limit is worth the whole wait after all
                tries = cut_short.pop(0)
                tries.patience.at_most = None
            try:
                return await self._ask(tries)
            except LimitExceeded:
                raise
            except Fault as fault:
                if isinstance(fault, WaitedTooLong) and tries.patience.at_most and chain.retries:
                    cut_short.append(tries)
                if not untried and not cut_short:
                    fault.message = self._final_message(tries, fault)
                    raise
                following = untried[0] if untried else cut_short[0].model
                self._emit_retry(f"{fault.message}; trying {following.name}")

    async def _ask(self, tries: _ModelTries) -> Reply:
        model = tries.model
        while True:
            try:
                self._request = self.images.request_for(model)
                reply = await self._attempt(tries)
            except _HeldBack:
                continue
            except (LimitExceeded, WaitedTooLong):
                raise
            except Fault as fault:
                if not await self._prepare_retry(tries, fault):
                    raise
            else:
                if reply:
                    self.images.note_reply(model)
                    return reply

    async def _prepare_retry(self, tries: _ModelTries, fault: Fault) -> bool:
        """Change the request or pause, as the fault needs. False if the model is not to be tried again."""
        model, retries = tries.model, self._chain.retries
        if _is_refusal(fault):
            if not retries:
                return False
            if tries.patience.refusals == _REFUSALS_AT_FULL_CAP and not tries.cap.needs_all:
                tries.cap.highest_sent = SAFE_CAP  # some providers count the cap against a token limit
            how = f"in {fault.wait:.1f} s" if fault.wait else "when the limit allows"
        elif isinstance(fault, PartRefused):
            how = "without that"
        elif self.images.can_do_without(model, fault):
            how = "without images"
        elif tries.budget_cap and tries.cap.adapt(fault, tries.budget_cap):
            how = "without the budget's cap on the reply"
        else:
            tries.failures += 1
            if not fault.retry or tries.failures > retries or (fault.wait or 0) > _LONGEST_HINT:
                return False
            pause = _backoff(tries.failures, fault.wait)
            self._emit_retry(f"{fault.message}; trying again in {pause:.1f} s")
            await self._call.run.writer.commit()
            await asyncio.sleep(pause)
            return True
        self._emit_retry(f"{fault.message}; trying again {how}")
        return True

    def _emit_retry(self, text: str) -> None:
        self._call.run.emit("retry", self._call.span, text=text)

    def _final_message(self, tries: _ModelTries, fault: Fault) -> str:
        model, failures = tries.model, tries.failures + tries.patience.refusals
        where = f" at {model.url}" if model.url else ""
        times = f" {failures} times" if failures > 1 else ""
        message = f"{model.name}{where} failed{times}: {fault.message}"
        if fault.code == "context-overflow" and (parts := _largest_parts(self._request)):
            message += f". The largest parts, in characters: {parts}"
        return message

    async def _attempt(self, tries: _ModelTries) -> Reply | None:
        """A call that waits for its turn holds no budget and no slot, which other models' calls may need."""
        call, model, throttle = self._call, tries.model, tries.throttle
        tries.budget_cap = None
        if not model.is_ready:
            await call.run.writer.commit()  # before any long wait, so that `show` can say where the run is
            await model.prepare()
        permit = throttle.try_enter() or await throttle.enter(call, tries.patience)
        try:
            reply = await self._send_within_budget(tries, permit)
        except BaseException as error:
            if isinstance(error, Fault) and _is_refusal(error) and permit.is_sent:
                throttle.note_refused(permit, error, tries.patience)
            else:
                throttle.note_ended(permit, has_reply=False)
            raise
        throttle.note_ended(permit, has_reply=True)
        return reply

    async def _send_within_budget(self, tries: _ModelTries, permit: Permit) -> Reply | None:
        """None if the reply was cut off at a cap that the budget can raise."""
        model, writer = tries.model, self._call.run.writer
        limiter, counts = limiter_for(model), True
        reservation = await reserve_budget(self._call.trackers, model, self._input_tokens, tries.cap)
        if reservation.limited_by and not model.max_tokens:
            tries.budget_cap = reservation.max_tokens
        try:
            if not limiter.try_acquire(model.concurrency):
                writer.commit_soon()
                await limiter.acquire(model.concurrency, writer.row.run)
            try:
                reply = await self._send_within_rate(tries, permit, reservation.max_tokens)
            finally:
                limiter.release()
        except Fault as fault:
            counts = fault.code != "rate-limit"
            raise
        finally:
            reservation.release(counts=counts and permit.is_sent)
        if reply.stop != "truncated" or not reservation.limited_by:
            return reply
        cut = f"cut off at {reservation.max_tokens} tokens"
        if not reservation.could_be_more:
            # The step is left unfinished, so a resume with a higher budget asks again.
            raise reservation.limited_by.exhausted(f": the last reply was {cut}")
        tries.cap.needs_all, tries.cap.highest_sent = True, None
        self._emit_retry(f"the reply was {cut}; asking again with all that the budget has left")
        return None

    async def _send_within_rate(self, tries: _ModelTries, permit: Permit, max_tokens: int | None) -> Reply:
        call, model = self._call, tries.model

        def check() -> None:
            call.check_limits()
            if not tries.throttle.is_valid(permit):
                raise _HeldBack

        rate = None
        if self._chain.rpm or model.rpm or model.tpm:
            rate = await reserve_rate(call, model, self._chain.rpm, self._input_tokens, check)
        used = 0
        try:
            check()
            tries.throttle.note_sent(permit)
            used = rate.tokens if rate else 0  # stands if the reply is lost, since all of it may be written
            reply = await self._send(model, max_tokens)
            if reply.tokens:
                used = reply.tokens.input + reply.tokens.output
            return reply
        finally:
            if rate:
                rate.settle(used)

    async def _send(self, model: Model, max_tokens: int | None) -> Reply:
        call, run, response = self._call, self._call.run, RawResponse()
        streams = bool(self._answer) or (run.overrides.streams and not call.holds_text)
        request = _request_for(model, self._request, max_tokens, streams)
        body = model.encode(request)
        self.model = model
        if self._answer or (run.listeners and not call.holds_text):
            response.on_text = self._emit_text
        attempt = begin_attempt(call, self._attempts)
        self._attempts += 1
        attempt.model, attempt.url = model.name, model.url
        run.writer.attach_body(attempt, call.span, body, request.messages)
        try:
            await run.writer.commit()
            reply = await model.send(body, request, response)
        except BaseException as error:
            fault = (
                error
                if isinstance(error, Fault)
                else Fault("interrupted", clip(f"{type(error).__name__}: {error_text(error)}"))
            )
            if self._answer:
                self._answer.end_attempt(is_whole=False)
            self._record_response(attempt, response, None)
            self._charge(attempt, model, fault.tokens, None)
            end_attempt(call, attempt, fault.code, fault.message)
            raise
        if self._answer:
            self._answer.end_attempt(is_whole=reply.stop == "end")
        message = reply.message
        self._record_response(attempt, response, message)
        if call.run.listeners:
            call.run.writer.attach_reply(attempt, reply, response.body)
        attempt.repairs = "; ".join(reply.repairs) or None
        estimate = Tokens(self._input_tokens, len(message.transcript) // 4)
        self._charge(attempt, model, reply.tokens, estimate, reply._usd)
        end_attempt(call, attempt, "ok")
        return reply

    def _emit_text(self, text: str) -> None:
        if text:
            self._call.run.emit("text", self._call.span, text=text)
            if self._answer:
                self._answer.add(text)

    def _record_response(self, attempt: AttemptRow, response: RawResponse, reply: Message | None) -> None:
        attempt.http_status = response.status
        if response.body:
            attempt.reply = self._call.run.writer.add_reply_body(response.body, reply)

    def _charge(
        self,
        attempt: AttemptRow,
        model: Model,
        billed: Tokens | None,
        estimate: Tokens | None,
        usd: float | None = None,
    ) -> None:
        """Unknown usage stays unknown in the journal, but a budget is charged the estimate of a good reply."""
        tokens = billed or estimate
        if usd is None and tokens:
            usd = model.price(tokens)
        for tracker in self._call.trackers:
            tracker.spend(tokens, usd, ok=estimate is not None, reported=billed is not None)
        if billed:
            attempt.input_tokens, attempt.output_tokens, attempt.usd = billed.input, billed.output, usd
            attempt.cached_tokens, attempt.cache_written_tokens = billed.cached, billed.cache_written
            attempt.reasoning_tokens = billed.reasoning


def _is_refusal(fault: Fault) -> bool:
    return fault.code == "rate-limit" and fault.retry


def _backoff(failures: int, hint: float | None) -> float:
    if hint is not None:
        return hint * random.uniform(1, 1.1)
    return min(_FIRST_PAUSE * 2.0 ** min(failures - 1, 16), _LONGEST_PAUSE) * random.uniform(0.5, 1)


def _request_for(model: Model, request: Request, max_tokens: int | None, streams: bool) -> Request:
    # Where a schema would shut out tool calls, the prompt's outline of the schema has to do.
    can_enforce = not request.tools or request.must_answer or model.schema_with_tools
    schema = request.schema if can_enforce else None
    return replace(request, schema=schema, max_tokens=max_tokens, stream=streams and not request.schema)


def _largest_parts(request: Request) -> str:
    sizes = Counter({"tool schemas": len(dumps(request.tools)) if request.tools else 0})
    for message in request.messages:
        if message.answers:
            sizes[f"results of {message.answers.name}"] += len(message.content)
        elif not message.parts:
            sizes[f"{message.role} messages"] += len(message.transcript)
        else:
            for kind, text, source in message.parts:
                if kind in ("input", "context"):
                    sizes[f"{kind} {source!r}"] += len(text)
                else:
                    sizes["role" if kind == "role" else "instructions"] += len(text)
    return ", ".join(f"{name} {size:,}" for name, size in (+sizes).most_common(3))


def estimate_tokens(request: Request) -> int:
    """Four bytes a token, which also suits scripts whose characters are a token each."""
    size = len(dumps(request.tools)) if request.tools else 0
    for message in request.messages:
        text = message.transcript
        size += len(text) if text.isascii() else len(text.encode(errors="replace"))
        size += 16 + 4000 * len(message.images)
    return size // 4
