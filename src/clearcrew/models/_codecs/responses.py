"""OpenAI's Responses API, with nothing stored on the server."""

from __future__ import annotations

from clearcrew._json import Json
from clearcrew._types import Message, Reply, Request, StopReason, Tokens
from clearcrew.models import _prompts
from clearcrew.models._codecs import schemas
from clearcrew.models._codecs.base import (
    Codec,
    CodecOptions,
    StreamAssembler,
    optional_text,
    result_text,
    token_count,
    tool_call,
)
from clearcrew.models._codecs.faults import classify_error
from clearcrew.models._codecs.framing import early_end_fault
from clearcrew.models._codecs.turns import alternate_roles
from clearcrew.models._images import image_parts
from clearcrew.models._typed_answer import is_object
from clearcrew.models._usage import read_count

_INCOMPLETE: dict[str | None, StopReason] = {
    **dict.fromkeys((None, "max_output_tokens", "max_messages", "reasoning_deadline_exceeded"), "truncated"),
    "content_filter": "filtered",
}
_JSON_MODE = {"type": "json_object"}
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")


class ResponsesCodec(Codec):
    API = "responses"
    PATH = "/responses"

    def encode(self, request: Request, options: CodecOptions) -> dict[str, Json]:
        body: dict[str, Json] = {"model": options.model, "store": False, **options.sampling}
        text = {}
        if body.pop("logprobs", None):
            body["include"] = ["message.output_text.logprobs"]
        if "verbosity" in body:
            text["verbosity"] = body.pop("verbosity")
        if "reasoning_effort" in body:
            body["reasoning"] = {"effort": body.pop("reasoning_effort")}
        if request.tools:
            # Strict mode is on unless refused, and would make a tool's optional arguments required.
            body["tools"] = [
                {
                    "type": "function",
                    **tool._asdict(),
                    "parameters": schemas.parameters(tool.parameters),
                    "strict": False,
                }
                for tool in request.tools
            ]
        messages = list(request.messages)
        if answer_format := _answer_format(request, options):
            text["format"] = answer_format
        # JSON mode is refused unless the prompt has the word.
        if answer_format == _JSON_MODE and not any("json" in each.content.lower() for each in messages):
            messages.append(Message("user", _prompts.JSON_MODE))
        body["input"] = [
            item
            for message in alternate_roles(messages)
            for item in self._native_turn(message, options) or _items(message)
        ]
        if text:
            body["text"] = text
        if request.tools and request.must_answer:
            body["tool_choice"] = "none"
        if request.max_tokens:
            body["max_output_tokens"] = request.max_tokens
        if request.stream:
            body["stream"] = True
        return body

    def _read_reply(self, body: dict[str, Json], options: CodecOptions) -> Reply:
        status, items = body.get("status"), body["output"]
        if status in ("failed", "cancelled"):
            raise classify_error(200, f"the response's status is {status!r}", {})
        if not isinstance(items, list):
            raise TypeError
        messages = [item for item in items if item["type"] == "message"]
        # Commentary is what the model says as it works, and is no part of a final answer beside it.
        answers = [item for item in messages if item.get("phase") != "commentary"] or messages
        parts = [part for item in answers for part in item["content"]]
        if refusals := [part["refusal"] for part in parts if part["type"] == "refusal"]:
            return Reply("".join(refusals), stop="refused")

        calls = [
            tool_call(item.get("call_id"), item["name"], item.get("arguments"), (body.get("id"), position))
            for position, item in enumerate(items)
            if item["type"] == "function_call"
        ]
        stop: StopReason = "end" if status in (None, "completed", "complete") else "unknown"
        if status == "incomplete":
            stop = _INCOMPLETE.get((body.get("incomplete_details") or {}).get("reason"), "unknown")
        elif stop == "end" and any(_is_spoken(item) and item.get("status") == "incomplete" for item in items):
            stop = "truncated"
        reply = Reply("".join([part["text"] for part in parts if part["type"] == "output_text"]), calls, stop)
        if (messages or calls) and (turn := _items_to_send_back(items)):
            reply.native = self._as_native(turn, options)
        return reply

    def _read_tokens(self, body: Json) -> Tokens:
        usage = body["usage"]
        return Tokens(
            read_count(usage["input_tokens"]),
            token_count(usage, "output_tokens"),
            token_count(usage, "input_tokens_details", "cached_tokens"),
            token_count(usage, "input_tokens_details", "cache_write_tokens"),
            token_count(usage, "output_tokens_details", "reasoning_tokens"),
        )

    def assembler(self, options: CodecOptions) -> StreamAssembler:
        return _ResponsesAssembler(self, options)


def _answer_format(request: Request, options: CodecOptions) -> dict[str, Json]:
    if not request.schema:
        own = dict(options.response_format or {})
        described: dict[str, Json] = own.pop("json_schema", {})
        return own | described
    if options.quirks.response_format == "json_schema":
        return {"type": "json_schema", **schemas.answer_format(request.schema, options.quirks)}
    return _JSON_MODE if options.quirks.response_format == "json_object" and is_object(request.schema) else {}


def _is_spoken(item: Json) -> bool:
    return item["type"] in ("message", "function_call")


def _items(message: Message) -> list[Json]:
    if message.answers:
        output = _content(result_text(message), message)
        return [{"type": "function_call_output", "call_id": message.answers.id, "output": output}]
    calls = [
        {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}
        for call in message.calls
    ]
    if calls and not message.content:
        return calls
    return [{"type": "message", "role": message.role, "content": _content(message.content, message)}, *calls]


def _content(text: str, message: Message) -> Json:
    if not message.images:
        return text
    return [{"type": "input_text", "text": text}, *image_parts(message, _image, "input_text")]


def _image(url: str) -> Json:
    return {"type": "input_image", "image_url": url, "detail": "auto"}


def _items_to_send_back(items: list[Json]) -> list[Json]:
    reasoning = [item for item in items if item["type"] == "reasoning"]
    if reasoning and all(item.get("encrypted_content") or item.get("content") for item in reasoning):
        return items
    if not any(item.get("phase") for item in items):
        return []
    # Nothing is stored, so reasoning that is only an id cannot go back, nor can the ids that depend on it.
    turn = []
    for item in items:
        if item["type"] == "function_call":
            turn.append({key: item[key] for key in ("type", "call_id", "name", "arguments")})
        elif item["type"] == "message":
            text = "".join([part.get("text", "") for part in item["content"]])
            turn.append({"type": "message", "role": "assistant", "content": text, "phase": item.get("phase")})
    return turn


class _ResponsesAssembler(StreamAssembler):
    def __init__(self, codec: Codec, options: CodecOptions) -> None:
        super().__init__(codec, options)
        self._items: list[Json] = []
        self._calls_begun = 0
        self._has_text = False

    def _add_event(self, event: Json) -> str | None:
        kind = None if event == "[DONE]" else event["type"]  # gateways add that ending
        if kind == "response.output_text.delta":
            self._has_text |= bool(event["delta"])
            return optional_text(event["delta"])
        if kind == "response.output_item.added":
            self._calls_begun += event["item"]["type"] == "function_call"
        elif kind == "response.output_item.done":
            self._items.append(event["item"])
        elif kind in _LAST_EVENTS and self._body.get("status") not in ("incomplete", "failed"):
            self._body = {"status": "completed", **event["response"]}
            if kind != "response.completed":
                self._body["status"] = kind.partition(".")[2]
            self._ended = True
        return None

    def _complete(self) -> None:
        # Some servers leave items out of the last event, and others send no event for each.
        items = self._body["output"] = max(self._body.get("output") or [], self._items, key=len)
        kinds = [item["type"] for item in items]
        lacks_item = kinds.count("function_call") < self._calls_begun or (
            self._has_text and "message" not in kinds
        )
        if lacks_item and self._body["status"] == "completed":
            raise early_end_fault()


CODEC = ResponsesCodec()
