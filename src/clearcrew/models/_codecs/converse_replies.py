"""Converse's replies, whole and streamed."""

from __future__ import annotations

import re
from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Sequence

from clearcrew._json import Json
from clearcrew._json_syntax import load_plain
from clearcrew._text import clip
from clearcrew._tool_names import wire_name
from clearcrew._types import Reply, StopReason, ToolCall
from clearcrew.models._codecs.base import (
    Codec,
    CodecOptions,
    StreamAssembler,
    arguments_object,
    join_text,
    optional_text,
    tool_call,
)
from clearcrew.models._codecs.cloud_common import malformed_output_fault, not_text_fault, rejected_call_reply
from clearcrew.models._codecs.converse_settings import ModelFamily

_STOPS: dict[str | None, StopReason] = {
    **dict.fromkeys(("end_turn", "stop_sequence"), "end"),
    "tool_use": "tools",
    **dict.fromkeys(("max_tokens", "model_context_window_exceeded"), "truncated"),
    **dict.fromkeys(("guardrail_intervened", "content_filtered"), "filtered"),
    "refusal": "refused",
}
_KNOWN_BLOCKS = frozenset({"text", "citationsContent", "reasoningContent", "toolUse", "toolResult"})
_VALID_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}").fullmatch


def read_reply(body: Json, family: ModelFamily) -> tuple[Reply, list[Json]]:
    """The reply, and its blocks as they must go back, if its text and calls do not say all."""
    reason = body["stopReason"]
    if reason == "malformed_model_output":
        raise malformed_output_fault(reason)
    stop = _STOPS.get(reason, "unknown")
    is_whole = stop in ("end", "tools")
    message = body["output"]["message"] if is_whole else (body.get("output") or {}).get("message") or {}
    if not isinstance(content := message.get("content") or [], list):
        raise TypeError
    blocks = [{kind: value for kind, value in block.items() if value is not None} for block in content]
    text = "".join(map(_text_of, blocks))
    if reason == "malformed_tool_use":
        return rejected_call_reply(text, reason), []
    if is_whole and (others := [block for block in blocks if block and not block.keys() & _KNOWN_BLOCKS]):
        raise not_text_fault(f"holds a block of the kind {clip(min(others[0]), 40)!r}", text)

    uses = [block["toolUse"] for block in blocks if _is_call(block)]
    calls = [tool_call(use.get("toolUseId"), use["name"], use.get("input"), n) for n, use in enumerate(uses)]
    turn = _blocks_to_send_back(blocks, calls, family)
    is_plain = all("text" in block or _is_call(block) for block in turn)
    return Reply(text, calls, stop), [] if is_plain else turn


def past_name(name: str) -> str:
    """A model may call a tool by a name that the API refuses when it is sent back."""
    return name if _VALID_NAME(name) else wire_name(name)


def _text_of(block: Json) -> str:
    cited = (block.get("citationsContent") or {}).get("content") or ()
    return "".join([optional_text(each.get("text")) for each in (block, *cited)])


def _is_call(block: Json) -> bool:
    """Bedrock runs its own tools, such as Nova's search, and has put their results in the same reply."""
    return "toolUse" in block and block["toolUse"].get("type") != "server_tool_use"


def _blocks_to_send_back(blocks: list[Json], calls: Sequence[ToolCall], family: ModelFamily) -> list[Json]:
    remaining_calls = iter(calls)
    kept: list[Json] = []
    for block in blocks:
        if _is_call(block):
            call = next(remaining_calls)
            use = {"toolUseId": call.id, "name": past_name(call.name), "input": arguments_object(call)}
            kept.append({"toolUse": use})
        elif "toolUse" in block:
            kept.append(block)
        elif result := block.get("toolResult"):  # the API refuses the empty one that it writes
            kept.append({"toolResult": result | {"content": result.get("content") or [{"json": None}]}})
        elif reasoning := block.get("reasoningContent"):
            written = reasoning.get("reasoningText") or {}
            is_signed = reasoning.get("redactedContent") or written.get("signature")
            if is_signed or (family.takes_unsigned_reasoning and written.get("text")):
                kept.append(block)
        elif (text := _text_of(block)).strip():
            kept.append({"text": text})
    return kept


class _StreamedBlock:
    def __init__(self, kind: str, head: Json) -> None:
        self.kind = kind
        self._head = dict(head)
        self._pieces: defaultdict[str, list[Json]] = defaultdict(list)

    def add(self, delta: Json) -> None:
        if self.kind in ("toolUse", "reasoningContent"):
            for key in delta.keys() & {"input", "text", "signature", "redactedContent"}:
                self._pieces[key].append(optional_text(delta[key]))
        elif self.kind in ("text", "toolResult"):
            self._pieces[self.kind].append(delta)

    def whole(self) -> Json:
        if self.kind == "text":
            return {"text": self._joined("text")}
        if self.kind == "toolResult":
            content = [item for piece in self._pieces["toolResult"] for item in piece]
            return {"toolResult": self._head | {"content": content}}
        if self.kind == "toolUse":
            return {"toolUse": self._head | {"input": self._input()}}
        if self.kind == "reasoningContent":
            return {"reasoningContent": self._reasoning()}
        return {self.kind: self._head}

    def _joined(self, key: str) -> str:
        return join_text(self._pieces[key])

    def _input(self) -> Json:
        written = self._joined("input")
        try:
            return load_plain(written) if written.strip() else self._head.get("input", {})
        except ValueError:
            return written  # as it was written, for the tool's own check

    def _reasoning(self) -> Json:
        if redacted := self._pieces["redactedContent"]:  # each piece is base64 by itself
            return {"redactedContent": b64encode(b"".join(map(b64decode, redacted))).decode()}
        signed = {"signature": self._joined("signature")} if self._pieces["signature"] else {}
        return {"reasoningText": {"text": self._joined("text"), **signed}}


class ConverseAssembler(StreamAssembler):
    def __init__(self, codec: Codec, options: CodecOptions) -> None:
        super().__init__(codec, options)
        self._blocks: list[_StreamedBlock] = []
        self._open: dict[tuple[Json, str], _StreamedBlock] = {}  # by the stream's index, and the kind

    def _add_event(self, event: Json) -> str | None:
        ((name, fields),) = event.items()
        if name == "contentBlockStart":
            for kind, head in fields["start"].items():
                self._start(fields.get("contentBlockIndex"), kind, head)
        elif name == "contentBlockDelta":
            return self._add_delta(fields.get("contentBlockIndex"), fields["delta"])
        elif name == "contentBlockStop":
            index = fields.get("contentBlockIndex")
            self._open = {key: block for key, block in self._open.items() if key[0] != index}
        elif name == "messageStart" and self._blocks:
            raise ValueError  # a second reply
        elif name == "messageStop":
            if _STOPS.get(self._body.get("stopReason", "end_turn")) == "end":  # a later one undoes no failure
                self._body["stopReason"] = fields["stopReason"]
            self._ended = True
        elif name == "metadata" and fields.get("usage"):
            self._body["usage"] = fields["usage"]
        return None

    def _start(self, index: Json, kind: str, head: Json) -> None:
        self._blocks.append(_StreamedBlock(kind, head))
        self._open[index, kind] = self._blocks[-1]

    def _add_delta(self, index: Json, delta: Json) -> str:
        for kind, piece in delta.items():
            if kind == "citation" or not piece:
                continue
            if (index, kind) not in self._open:
                if kind == "toolUse":
                    raise ValueError  # arguments of a call that has no name
                self._start(index, kind, {})  # text and reasoning have no start of their own
            self._open[index, kind].add(piece)
            self._ended = False
        return optional_text(delta.get("text"))

    def _complete(self) -> None:
        self._body["output"] = {"message": {"content": [block.whole() for block in self._blocks]}}
