"""A model call as a step, with the library's only retry loop."""

from __future__ import annotations

import asyncio
import random
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from clearcrew._findings import Fault
from clearcrew._json import dumps
from clearcrew._runtime.budget import Limit, reserve
from clearcrew._runtime.gate import gate_of
from clearcrew._runtime.rates import book
from clearcrew._runtime.scope import Scope
from clearcrew._text import clip
from clearcrew._types import Reply, Request, StepResult, StopReason, Tokens, ToolCall
from clearcrew.journal._fold import strings_of
from clearcrew.journal._rows import Attempt
from clearcrew.models._model import Model, ModelChain, RawResponse

_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 30.0
_LONGEST_HINT = 120.0


class Called(NamedTuple):
    reply: Reply
    scope: Scope


async def call_model(scope: Scope, key: str, route: ModelChain, request: Request, purpose: str) -> Called:
    first = route.models[0]
    here = scope.child(key, "call", first.name)
    run, span = here.run, here.span
    if span.call is None or (run.past and run.past.offline):
        run.calls[span.agent] += 1
    span.call, span.purpose = span.call or run.calls[span.agent], purpose

    async def perform() -> StepResult:
        reply = await _until_answered(here, route, request)
        stop = reply.stop != _usual_stop(reply.calls) and reply.stop
        rest = {"stop": stop, "calls": reply.calls, "native": reply.native}
        return StepResult(reply.text, {name: value for name, value in rest.items() if value} or None)

    asked = f"model: {first.name}\nsettings: {first.settings}"
    if request.tools or request.schema:
        asked += f"\ntools: {dumps(request.tools)}\nschema: {dumps(request.schema)}"
    text, rest = await here.step(asked, perform, messages=request.messages)
    rest = rest or {}
    calls = [ToolCall(*call) for call in rest.get("calls", ())]
    return Called(
        Reply(text, calls, rest.get("stop", _usual_stop(calls)), native=rest.get("native", ())), here
    )


def _usual_stop(calls: Sequence[ToolCall]) -> StopReason:
    return "tools" if calls else "end"


async def _until_answered(here: Scope, route: ModelChain, request: Request) -> Reply:
    position = failures = 0
    while True:
        model = route.models[position]
        try:
            return await _attempt(here, model, request, route.rpm)
        except Limit:
            raise
        except Fault as fault:
            failures += 1
            if fault.retry and failures <= route.retries and (fault.wait or 0) <= _LONGEST_HINT:
                pause = _pause(failures, fault.wait)
                here.run.emit("retry", here.span, f"{fault.message}; trying again in {pause:.1f} s")
                await here.run.recorder.commit()
                await asyncio.sleep(pause)
            elif position + 1 < len(route.models):
                position, failures = position + 1, 0
                here.run.emit("retry", here.span, f"{fault.message}; trying {route.models[position].name}")
            else:
                where = f" at {model.url}" if model.url else ""
                tries = f" {failures} times" if failures > 1 else ""
                fault.message = f"{model.name}{where} failed{tries}: {fault.message}"
                if fault.code == "context-overflow":
                    fault.message += f". The largest parts, in characters: {_largest(request)}"
                raise


def _pause(failures: int, hint: float | None) -> float:
    if hint is not None:
        return hint * random.uniform(1, 1.1)
    return min(_FIRST_PAUSE * 2.0 ** min(failures - 1, 16), _LONGEST_PAUSE) * random.uniform(0.5, 1)


def _largest(request: Request) -> str:
    sizes = Counter({"tool schemas": len(dumps(request.tools)) if request.tools else 0})
    for message in request.messages:
        for kind, text, source in message.parts:
            sizes[{"input": f"input {source!r}", "context": f"context {source!r}"}.get(kind, kind)] += len(
                text
            )
        if not message.parts:
            sizes[
                f"results of {message.answers.name}" if message.answers else f"{message.role} messages"
            ] += len(message.transcript)
    return ", ".join(f"{name} {size:,}" for name, size in (+sizes).most_common(3))


async def _attempt(here: Scope, model: Model, request: Request, rpm: int | None) -> Reply:
    run, gate = here.run, gate_of(model)
    if not model.is_ready:
        await run.recorder.commit()  # before any long wait, so that `show` can say where the run is
        await model.prepare()
    input_tokens = estimate_tokens(request)
    hold = await reserve(here.meters, model, input_tokens)
    try:
        if not gate.try_enter(model.concurrency):
            run.recorder.commit_soon()
            await gate.enter(model.concurrency, run.recorder.row.run)
        booking = reply = None
        try:
            if rpm or model.rpm or model.tpm:
                booking = await book(here, model, rpm, input_tokens, hold.max_tokens)
            here.check_limits()
            reply = await _send(
                here, model, _as_sent(request, model, hold.max_tokens, run.streams), input_tokens
            )
        finally:
            gate.leave()
            if booking:
                used = reply.tokens if reply else None  # one that was cut off may have been written whole
                booking.settle(used.input + used.output if used else booking.tokens)
    finally:
        hold.release()
    if reply.stop == "truncated" and hold.squeezed_by:  # left unfinished, so that a higher budget asks again
        raise hold.squeezed_by.spent(f": the last reply was cut off at {hold.max_tokens} tokens")
    return reply


def _as_sent(request: Request, model: Model, max_tokens: int | None, streams: bool) -> Request:
    # Where a schema would shut out tool calls, the prompt's outline of it has to do.
    enforceable = not request.tools or request.must_answer or model.schema_with_tools
    schema = request.schema if enforceable else None
    return Request(
        request.messages,
        request.tools,
        schema,
        request.must_answer,
        max_tokens,
        streams and not request.schema,
    )


async def _send(here: Scope, model: Model, request: Request, input_tokens: int) -> Reply:
    recorder, wire, body = here.run.recorder, RawResponse(), model.encode(request)
    if here.run.listeners:
        wire.on_text = lambda text: here.run.emit("text", here.span, text) if text else None
    attempt = here.attempt()
    attempt.model, attempt.url = model.name, model.url
    recorder.body(attempt, here.span, body, request.messages)
    reply = None
    try:
        await recorder.commit()
        reply = await model.send(body, request, wire)
    except BaseException as error:
        fault = error if isinstance(error, Fault) else Fault("interrupted", clip(repr(error)))
        attempt.http_status = wire.status
        _settle(here, attempt, model, fault.tokens, None)
        here.attempted(attempt, fault.code, fault.message)
        raise
    finally:
        said = strings_of(reply.message) if reply else ()
        attempt.reply = recorder.document(wire.body, said) if wire.body else None
    attempt.http_status = wire.status
    attempt.repairs = "; ".join(reply.repairs) or None
    _settle(here, attempt, model, reply.tokens, Tokens(input_tokens, len(reply.message.transcript) // 4))
    here.attempted(attempt, "ok")
    return reply


def _settle(here: Scope, attempt: Attempt, model: Model, billed: Tokens | None, guess: Tokens | None) -> None:
    """Unknown usage stays unknown in the journal, but a budget is charged the estimate."""
    tokens = billed or guess
    usd = model.price(tokens) if tokens else None
    for meter in here.meters:
        meter.spend(tokens, usd, ok=guess is not None, reported=billed is not None)
    if billed:
        attempt.input_tokens, attempt.output_tokens, attempt.usd = billed.input, billed.output, usd
        attempt.cached_tokens, attempt.reasoning_tokens = billed.cached, billed.reasoning


def estimate_tokens(request: Request) -> int:
    """Four bytes a token, which also suits scripts whose characters are a token each."""
    size = len(dumps(request.tools)) if request.tools else 0
    for message in request.messages:
        text = message.transcript
        size += (
            16
            + 4000 * len(message.images)
            + (len(text) if text.isascii() else len(text.encode(errors="replace")))
        )
    return size // 4


def check_stop(called: Called, *, whole: bool) -> None:
    """Name a reply that did not end normally. Half a text degrades the run; half of a value fails it."""
    reply, here = called
    if reply.stop in ("refused", "filtered"):
        who = "the model refused" if reply.stop == "refused" else "the provider's filter blocked the reply"
        message = f"{who}: {clip(reply.text)}" if reply.text else who
        raise here.fault("refused", message, "Reword the task or its input, or use another model.")
    if reply.stop == "unknown":
        message = "the provider ended the reply for a reason that is not known to mean success"
        raise here.fault("invalid-output", message, "`clearcrew saw --raw` shows the reply.")
    if reply.stop == "truncated":
        message = f"the reply was cut off at the output limit, after {len(reply.text)} characters"
        fix = "Raise LLM(max_tokens=) or the budget, or ask for less."
        if whole or reply.calls or not reply.text.strip():
            raise here.fault("truncated", message, fix)
        here.note("truncated", message, fix, degrades=True)
