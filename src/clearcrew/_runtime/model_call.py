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
from clearcrew._runtime.images import ImageFilter, Unseen, attach_output_images
from clearcrew._runtime.rate_limit import limiter_for, reserve_rate
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.step import begin_attempt, end_attempt, is_format_1, run_step
from clearcrew._text import clip, digest
from clearcrew._types import Message, Reply, Request, StepResult, StopReason, Tokens, ToolCall
from clearcrew.journal import LAYOUT, AttemptRow, CallPurpose, Coworker, SpanAttributes
from clearcrew.models._model import Model, ModelChain, RawResponse

_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 30.0
_LONGEST_HINT = 120.0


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
) -> CallResult:
    """`identity` has the fields for the user's part of `request`. Those for the model are added here.

    `check` may raise a fault for a new reply. The step then has no result, so a resumed run asks again.
    `answer` is given the reply's text as it is written.
    """
    if chain.in_format_1 and is_format_1(scope):
        chain = chain.in_format_1()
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
        attempts = _RetryLoop(call, chain, request, answer)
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


class _RetryLoop:
    """The attempts of one call: each model of the chain in turn, each within the budgets and rate limits."""

    def __init__(self, call: Scope, chain: ModelChain, request: Request, answer: AnswerText | None) -> None:
        self._call, self._chain, self._request, self._answer = call, chain, request, answer
        self._input_tokens = estimate_tokens(request)
        self.images = ImageFilter(call, request)
        self.model = chain.models[0]  # of the last attempt
        self._body = ""
        self._attempts = 0

    async def run(self) -> Reply:
        run, span, models = self._call.run, self._call.span, self._chain.models
        position = failures = 0
        while True:
            try:
                self._request = self.images.request_for(models[position])
                reply = await self._attempt(models[position])
                self.images.note_reply(models[position])
                return reply
            except LimitExceeded:
                raise
            except Fault as fault:
                if self.images.can_do_without(models[position], fault):
                    run.emit("retry", span, text=f"{fault.message}; trying again without images")
                    continue
                if models[position]._drop_refused_setting(fault, self._body):
                    run.emit("retry", span, text=f"{fault.message}; trying again without that setting")
                    continue
                failures += 1
                if fault.retry and failures <= self._chain.retries and (fault.wait or 0) <= _LONGEST_HINT:
                    pause = _backoff(failures, fault.wait)
                    run.emit("retry", span, text=f"{fault.message}; trying again in {pause:.1f} s")
                    await run.writer.commit()
                    await asyncio.sleep(pause)
                elif position + 1 < len(models):
                    position, failures = position + 1, 0
                    run.emit("retry", span, text=f"{fault.message}; trying {models[position].name}")
                else:
                    fault.message = self._final_message(models[position], fault, failures)
                    raise

    def _final_message(self, model: Model, fault: Fault, failures: int) -> str:
        where = f" at {model.url}" if model.url else ""
        times = f" {failures} times" if failures > 1 else ""
        message = f"{model.name}{where} failed{times}: {fault.message}"
        if fault.code == "context-overflow":
            message += f". The largest parts, in characters: {_largest_parts(self._request)}"
        return message

    async def _attempt(self, model: Model) -> Reply:
        writer, limiter = self._call.run.writer, limiter_for(model)
        if not model.is_ready:
            await writer.commit()  # before any long wait, so that `show` can say where the run is
            await model.prepare()
        reservation = await reserve_budget(self._call.trackers, model, self._input_tokens)
        try:
            if not limiter.try_acquire(model.concurrency):
                writer.commit_soon()
                await limiter.acquire(model.concurrency, writer.row.run)
            try:
                reply = await self._send_within_rate(model, reservation.max_tokens)
            finally:
                limiter.release()
        finally:
            reservation.release()
        if reply.stop == "truncated" and reservation.limited_by:
            # The step is left unfinished, so a resume with a higher budget asks again.
            raise reservation.limited_by.exhausted(
                f": the last reply was cut off at {reservation.max_tokens} tokens"
            )
        return reply

    async def _send_within_rate(self, model: Model, max_tokens: int | None) -> Reply:
        if not (self._chain.rpm or model.rpm or model.tpm):
            return await self._send(model, max_tokens)
        rate = await reserve_rate(self._call, model, self._chain.rpm, self._input_tokens, max_tokens)
        used = rate.tokens  # stands if the reply is lost, since the provider may have written all of it
        try:
            reply = await self._send(model, max_tokens)
            if reply.tokens:
                used = reply.tokens.input + reply.tokens.output
            return reply
        finally:
            rate.settle(used)

    async def _send(self, model: Model, max_tokens: int | None) -> Reply:
        call, run, response = self._call, self._call.run, RawResponse()
        call.check_limits()
        streams = bool(self._answer) or (run.overrides.streams and not call.holds_text)
        request = _request_for(model, self._request, max_tokens, streams)
        body = model.encode(request)
        self.model, self._body = model, body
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
