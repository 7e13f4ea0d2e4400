"""Gemini's generateContent, as the Gemini API and Vertex AI speak it."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from clearcrew._findings import Fault
from clearcrew._json import Json
from clearcrew._text import clip
from clearcrew._types import Message, Reply, Request, StopReason, Tokens, ToolCall, ToolSpec
from clearcrew.models import _prompts
from clearcrew.models._codecs import schemas
from clearcrew.models._codecs.base import (
    Codec,
    CodecOptions,
    StreamAssembler,
    arguments_object,
    asked_schema,
    inline_image,
    join_text,
    optional_text,
    token_count,
    tool_call,
    wants_any_json,
)
from clearcrew.models._codecs.cloud_common import (
    FILLER,
    malformed_output_fault,
    not_text_fault,
    rejected_call_reply,
    untyped_image_parts,
)
from clearcrew.models._codecs.gemini_settings import (
    is_early_gemma,
    is_vertex,
    takes_schema_with_tools,
    translate_settings,
)
from clearcrew.models._images import labelled_results
from clearcrew.models._usage import read_count

_FILTERS = ("SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "ESCALATION")
_STOPS: dict[str | None, StopReason] = {
    **dict.fromkeys((None, "STOP"), "end"),
    **dict.fromkeys(("MAX_TOKENS", "CONTINUATION"), "truncated"),
    **dict.fromkeys(_FILTERS, "filtered"),
    **dict.fromkeys(
        ("MODEL_ARMOR", "IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION"), "filtered"
    ),
}
_SKIP_SIGNATURE = "skip_thought_signature_validator"  # Google's stand-in, for a call that it did not sign
_ABOUT_A_PART = frozenset({"thought", "thoughtSignature", "partMetadata"})
_MEDIA = frozenset({"inlineData", "fileData"})
_IMAGE_TYPES = {"png": "image/png", "gif": "image/gif", "webp": "image/webp"}


class GeminiCodec(Codec):
    API = "gemini"
    PATH = "/models/{model}:generateContent"
    STREAM_PATH = "/models/{model}:streamGenerateContent?alt=sse"
    KEY_HEADER = "x-goog-api-key"

    def encode(self, request: Request, options: CodecOptions) -> dict[str, Json]:
        body, config = translate_settings(options)
        if request.tools:
            body["tools"] = [{"functionDeclarations": [_declaration(tool) for tool in request.tools]}]
        messages = [message for message in request.messages if message.role != "system"]
        system = "\n\n".join([m.content for m in request.messages if m.role == "system" and m.content])
        if system and is_early_gemma(options.model):
            messages.insert(0, Message("user", system))
        elif system:
            body["systemInstruction"] = {"parts": [{"text": system}]}
        body["contents"] = self._contents(messages, options)

        if request.tools and request.must_answer:
            body["toolConfig"] = {"functionCallingConfig": {"mode": "NONE"}}
        config |= _answer_format(request, options)
        if request.max_tokens:
            config["maxOutputTokens"] = request.max_tokens
        if config:
            body["generationConfig"] = config
        return body

    def _contents(self, messages: Sequence[Message], options: CodecOptions) -> list[Json]:
        """All the results of a turn go in one content, which Vertex refuses if it holds anything else."""
        contents: list[Json] = []
        given_ids: set[str] = set()
        for role, group in groupby(messages, key=lambda message: message.role):
            run = list(group)
            if role == "assistant":
                parts = [part for message in run for part in self._model_parts(message, options)]
                given_ids = {part["functionCall"].get("id") for part in parts if "functionCall" in part}
                contents.append({"role": "model", "parts": parts})
            elif role == "tool":
                contents.append({"role": "user", "parts": [_result(message, given_ids) for message in run]})
                if images := [url for message in run for url in labelled_results(message)]:
                    shown = Message("user", _prompts.TOOL_IMAGES, images=images)
                    contents.append({"role": "user", "parts": _parts(shown)})
            else:
                contents.append({"role": "user", "parts": [part for each in run for part in _parts(each)]})
        contents = [content for content in contents if content["parts"]]
        if not contents or contents[0]["role"] != "user":
            contents.insert(0, {"role": "user", "parts": [{"text": FILLER}]})
        return contents

    def _model_parts(self, message: Message, options: CodecOptions) -> list[Json]:
        own: list[Json] = self._native_turn(message, options)
        if own:
            return own
        calls: list[Json] = [
            {"functionCall": {"name": call.name, "args": arguments_object(call)}} for call in message.calls
        ]
        for part, signature in zip(calls, _chat_signatures(message, options), strict=False):
            if signature:
                part["thoughtSignature"] = signature
        if calls:
            calls[0].setdefault("thoughtSignature", _SKIP_SIGNATURE)
        return _parts(message) + calls

    def decode(self, body: Json, options: CodecOptions) -> Reply:
        if not isinstance(body, list):
            return super().decode(body, options)
        assembler = self.assembler(options)  # a stream is one array if a gateway drops `alt=sse`
        for event in body:
            assembler.feed(event)
        return assembler.finish()

    def _read_reply(self, body: dict[str, Json], options: CodecOptions) -> Reply:
        if (feedback := body.get("promptFeedback") or {}).get("blockReason"):
            raise _blocked_fault(feedback)
        candidate = body["candidates"][0]
        reason = candidate.get("finishReason") or None
        said = ": ".join(filter(None, [reason, candidate.get("finishMessage")]))
        if fault := _failure(reason, clip(said)):
            raise fault
        parts = [part for part in _parts_of(candidate) if _has_data(part) or part.get("text") == ""]
        if not (parts or reason):
            raise ValueError
        shown = [part for part in parts if _has_data(part) and not part.get("thought")]
        text = "".join([optional_text(part.get("text")) for part in shown])
        if reason in ("MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL"):
            return rejected_call_reply(text, said)

        calls = [
            _read_call(part["functionCall"], (body.get("responseId"), position))
            for position, part in enumerate(part for part in parts if "functionCall" in part)
        ]
        reply = Reply(text, calls, _STOPS.get(reason, "unknown"))
        if reply.stop == "end":
            _require_text(shown, reply)
        kept = [part for part in parts if _has_data(part) or part.get("thoughtSignature")]
        if any(part.keys() != {"text"} for part in kept):
            reply.native = self._as_native(_parts_to_send_back(kept, calls), options)
        return reply

    def _read_tokens(self, body: Json) -> Tokens:
        usage = body["usageMetadata"]
        sent = read_count(usage["promptTokenCount"]) + token_count(usage, "toolUsePromptTokenCount")
        written, thoughts = (
            token_count(usage, "candidatesTokenCount"),
            token_count(usage, "thoughtsTokenCount"),
        )
        if token_count(usage, "totalTokenCount") != sent + written:  # else they are counted in it already
            written += thoughts
        return Tokens(sent, written, token_count(usage, "cachedContentTokenCount"), 0, thoughts)

    def assembler(self, options: CodecOptions) -> StreamAssembler:
        return _GeminiAssembler(self, options)


def _declaration(tool: ToolSpec) -> Json:
    schema = schemas.parameters(schemas.simplify(tool.parameters) or tool.parameters)
    return {"name": tool.name, "description": tool.description, "parametersJsonSchema": schema}


def _answer_format(request: Request, options: CodecOptions) -> dict[str, Json]:
    """Where a model would refuse the request's schema, the prompt's outline of it has to do."""
    schema = asked_schema(request, options)
    if not schema and not wants_any_json(request, options):
        return {}
    if request.schema:
        has_tools = request.tools or any(message.calls for message in request.messages)
        is_refused = is_early_gemma(options.model) or (
            has_tools and not takes_schema_with_tools(options.model)
        )
        if is_refused or options.quirks.response_format == "none":
            return {}
        if options.quirks.response_format == "json_object":
            schema = None
    described = {"responseJsonSchema": schemas.simplify(schema) or schema} if schema else {}
    return {"responseMimeType": "application/json", **described}


def _parts(message: Message) -> list[Json]:
    parts = untyped_image_parts(message, _image)
    return [*parts, {"text": message.content}] if message.content else parts


def _image(url: str) -> Json:
    if inline := inline_image(url):
        return {"inlineData": {"mimeType": inline[0], "data": inline[1]}}
    suffix = url.partition("#")[0].partition("?")[0].rpartition(".")[2].lower()
    return {
        "fileData": {"mimeType": _IMAGE_TYPES.get(suffix, "image/jpeg"), "fileUri": url}
    }  # it must have one


def _result(message: Message, given_ids: set[str]) -> Json:
    """A result quotes its call's id only if the API gave one. Otherwise their order pairs them."""
    call = message.answers
    if call is None:
        return {"text": message.content}
    quoted = {"id": call.id} if call.id in given_ids else {}
    response = {"error" if message.failed else "output": message.content}
    return {"functionResponse": {**quoted, "name": call.name, "response": response}}


def _chat_signatures(message: Message, options: CodecOptions) -> list[str | None]:
    """The signature of each call, if this model wrote the turn over the Gemini API's Chat route."""
    if not message.native or message.native[0] != "chat":
        return []
    native = message.native[1]
    if native["model"] != options.model or is_vertex(options):
        return []
    return [
        ((call.get("extra_content") or {}).get("google") or {}).get("thought_signature")
        for call in native["turn"].get("tool_calls", ())
    ]


def _parts_of(candidate: Json) -> list[Json]:
    parts = (candidate.get("content") or {}).get("parts") or []
    if not isinstance(parts, list):
        raise TypeError
    return [{key: value for key, value in part.items() if value is not None} for part in parts]


def _has_data(part: Json) -> bool:
    """A signature on empty text goes back. One that stands alone in its part is refused if it does."""
    return any(value != "" for key, value in part.items() if key not in _ABOUT_A_PART)


def _read_call(call: Json, where: object) -> ToolCall:
    if call.get("partialArgs") or call.get("willContinue"):
        raise ValueError  # arguments in pieces, which are never asked for
    return tool_call(call.get("id"), call["name"], call.get("args"), where)


def _require_text(shown: Sequence[Json], reply: Reply) -> None:
    """Code that Google ran, or a search that it made, may lead up to an answer. It cannot be one."""
    if any(part.keys() & _MEDIA for part in shown):
        raise not_text_fault("holds an image or another file", reply.text)
    if shown and not reply.calls and "text" not in shown[-1]:
        raise not_text_fault(f"ends with {clip(min(shown[-1].keys() - _ABOUT_A_PART))}", reply.text)


def _parts_to_send_back(parts: list[Json], calls: Sequence[ToolCall]) -> list[Json]:
    remaining_calls = iter(calls)
    kept = []
    for part in parts:
        if "functionCall" in part:
            arguments = arguments_object(next(remaining_calls))
            kept.append(part | {"functionCall": part["functionCall"] | {"args": arguments}})
        else:
            kept.append(part)
    return kept


def _blocked_fault(feedback: Json) -> Fault:
    why = ": ".join(filter(None, [feedback["blockReason"], feedback.get("blockReasonMessage")]))
    fix = "Reword the prompt, or change the filter's settings, such as LLM(safety_settings=)."
    return Fault("refused", f"the provider's filter blocked the prompt ({clip(why, 400)})", fix)


def _failure(reason: str | None, said: str) -> Fault | None:
    """The fault, if a finish reason means that there is no reply at all."""
    if reason == "MALFORMED_RESPONSE":
        return malformed_output_fault(said)
    if reason == "MISSING_THOUGHT_SIGNATURE":
        fix = "Check that no gateway or hook takes the signatures out of earlier turns."
        return Fault("bad-request", f"the model stopped with {said}", fix)
    if reason == "PUP_LIMITED_DISABLED":
        fix = "Google has limited this account under its Prohibited Use Policy. Contact Google."
        return Fault("auth", f"the model stopped with {said}", fix)
    return None


class _GeminiAssembler(StreamAssembler):
    def __init__(self, codec: Codec, options: CodecOptions) -> None:
        super().__init__(codec, options)
        self._candidate: dict[str, Json] = {}
        self._parts: list[Json] = []

    def _add_event(self, event: Json) -> str | None:
        if event == "[DONE]":  # gateways add that ending
            return None
        if isinstance(event, list):  # with no framing, an error may come in an array
            return "".join(map(self.feed, event))
        if usage := event.get("usageMetadata"):
            totals = {key: value for key, value in usage.items() if value is not None}
            self._body["usageMetadata"] = self._body.get("usageMetadata", {}) | totals
        if event.get("responseId"):
            self._body["responseId"] = event["responseId"]
        if (event.get("promptFeedback") or {}).get("blockReason"):
            self._body["promptFeedback"], self._ended = event["promptFeedback"], True
        first = next((each for each in event.get("candidates") or () if not each.get("index")), None)
        return self._add_candidate(first) if first else None

    def _add_candidate(self, candidate: Json) -> str:
        parts = _parts_of(candidate)
        self._parts += parts
        if any(map(_has_data, parts)):
            self._ended = False  # STOP also comes before code that Google runs, and the reply goes on
        if candidate.get("finishReason"):
            self._ended = True
            if _STOPS.get(self._candidate.get("finishReason")) == "end":  # a later STOP undoes no failure
                self._candidate = {key: candidate.get(key) for key in ("finishReason", "finishMessage")}
        return "".join([optional_text(part.get("text")) for part in parts if not part.get("thought")])

    def _complete(self) -> None:
        """Pieces of text are joined, but a signed part stays as it came."""
        parts: list[Json] = []
        for is_thought, group in groupby(self._parts, key=_kind_of_text):
            if is_thought is None:
                parts += group
            else:
                text = join_text([part["text"] for part in group])
                parts.append({"text": text, "thought": True} if is_thought else {"text": text})
        self._body["candidates"] = [self._candidate | {"content": {"parts": parts}}]


def _kind_of_text(part: Json) -> bool | None:
    """Whether a piece of unsigned text is a thought. None for any other part."""
    return bool(part.get("thought")) if part.keys() - {"thought"} == {"text"} else None


CODEC = GeminiCodec()
