"""The Chat Completions codec."""

from __future__ import annotations

from clearcrew._values import Fault, Json, Message, Reply, Request, Stop, Tokens, ToolCall, dumps
from clearcrew.models._schemas import strict

PATH = "/chat/completions"
_STOPS: dict[str | None, Stop] = {
    None: "end",  # some compatible servers never say
    "stop": "end",
    "tool_calls": "end",
    "length": "truncated",
    "content_filter": "filtered",
}


def encode(request: Request, model: str, sampling: dict[str, Json]) -> dict[str, Json]:
    # What is fixed comes before the messages and what varies after: the journal stores only the new tail.
    body: dict[str, Json] = {"model": model, **sampling}
    if request.tools:
        body["tools"] = [{"type": "function", "function": tool._asdict()} for tool in request.tools]
    body["messages"] = [_message(message) for message in request.messages]
    if request.schema:
        closed = strict(request.schema)
        schema = {"name": "answer", "strict": closed is not None, "schema": closed or request.schema}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    if request.tools and request.must_answer:
        body["tool_choice"] = "none"
    if request.max_tokens:
        body["max_tokens"] = request.max_tokens
    return body


def _message(message: Message) -> dict[str, Json]:
    item: dict[str, Json] = {"role": message.role, "content": message.content}
    if message.answers:
        item["tool_call_id"] = message.answers.id
    if message.calls:
        item["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in message.calls
        ]
    return item


def decode(body: Json) -> Reply:
    tokens = _tokens(body.get("usage"))
    if not body.get("choices"):
        raise Fault("unavailable", "the reply has no choices", retry=True, tokens=tokens)
    choice = body["choices"][0]
    message = choice["message"]
    if message.get("refusal"):
        return Reply(message["refusal"], stop="refused", tokens=tokens)
    calls = [_call(n, call) for n, call in enumerate(message.get("tool_calls") or ())]
    stop = _STOPS.get(choice.get("finish_reason"), "unknown")
    return Reply(message.get("content") or "", calls, "tools" if calls and stop == "end" else stop, tokens)


def _call(position: int, call: Json) -> ToolCall:
    arguments = call["function"].get("arguments") or "{}"
    written = arguments if isinstance(arguments, str) else dumps(arguments)
    return ToolCall(call.get("id") or f"call_{position}", call["function"]["name"], written)


def _tokens(usage: Json) -> Tokens | None:
    if not usage or usage.get("prompt_tokens") is None:
        return None
    cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
    reasoning = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens") or 0
    return Tokens(usage["prompt_tokens"], usage.get("completion_tokens") or 0, cached, 0, reasoning)
