"""One run, in the pieces that the page asks for."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from clearcrew._analysis.cost import cost
from clearcrew._analysis.doctor import doctor
from clearcrew._analysis.flow import flow
from clearcrew._analysis.follow import follow
from clearcrew._analysis.tree import tree
from clearcrew._text import clip
from clearcrew._types import Message, Part
from clearcrew.errors import SetupError
from clearcrew.journal import RunReader, SpanRow

ROWS = 200  # spans in a page of the tree
MESSAGES = 20  # in a page of a conversation
CHUNK = 8000  # characters of a text
_MOST_LISTED = 100


class RunView:
    """Each public method is an address of the API. A text is cut to `chunk`, with the address of the rest."""

    def __init__(self, record: RunReader, chunk: int | None = CHUNK) -> None:
        self.record = record
        self._chunk = chunk

    def head(self) -> dict[str, Any]:
        root, row, diagnosis = self._rows[0], self.record.row, self._diagnosis
        origin = diagnosis["origin"]
        return {
            **{
                name: root[name] for name in ("status", "calls", "input_tokens", "output_tokens", "usd", "ms")
            },
            "run_id": row.run_id,
            "name": row.name,
            "started": row.started,
            "spans": len(self._rows),
            "extent": max(span["start"] + (span["ms"] or 0) for span in self._rows),
            "first": origin["span_id"] if origin else root["span_id"],
            "watch": self.record.row.attributes.watch,
            **{name: diagnosis[name] for name in ("statement", "origin", "outcome")},
        }

    def rows(self, page: str) -> dict[str, Any]:
        start = int(page) * ROWS
        return {
            "start": start,
            "size": ROWS,
            "rows": [_brief(row) for row in self._rows[start : start + ROWS]],
        }

    def span(self, id: str) -> dict[str, Any]:
        span = self._span(id)
        position = self._positions[id]
        attempts = self.record.attempts_of[span.n]
        return self._rows[position] | {
            "page": position // ROWS,
            "texts": [
                self._text(id, name, text) | {"label": name}
                for name, text in self._texts(span).items()
                if text
            ],
            "attempts": [
                row | {"n": a.n} for row, a in zip(self._rows[position]["attempts"], attempts, strict=True)
            ],
            "skipped": self._skipped_by(span),
            "conversation": span.conversation,
            "length": span.message_count,
            "page_size": MESSAGES,
        }

    def messages(self, conversation: str, page: str) -> list[dict[str, Any]]:
        call, start = self._longest[int(conversation)], int(page) * MESSAGES
        return [
            {
                "position": position,
                "role": message.role,
                "parts": [
                    self._text(call.span_id, f"m{position}.{n}", part.text)
                    | {"kind": part.kind, "source": part.source}
                    for n, part in enumerate(_parts(message))
                ],
            }
            for position, message in enumerate(self.record.messages(call, start, start + MESSAGES), start)
        ]

    def raw(self, id: str, attempt: str) -> list[dict[str, Any]]:
        return [
            self._text(id, f"{side}:{attempt}", self._whole(id, f"{side}:{attempt}"))
            for side in ("sent", "got")
        ]

    def text(self, id: str, name: str, offset: str) -> dict[str, Any]:
        return self._text(id, name, self._whole(id, name), int(offset))

    def flow(self) -> dict[str, Any]:
        graph = flow(self.record)
        shown = graph["hand_offs"][:_MOST_LISTED]
        ids = {work["id"] for work in shown}
        kinds = {source["id"]: source["kind"] for source in graph["sources"]}
        edges = [
            edge
            for edge in graph["edges"]
            if edge["to"] in ids and kinds.get(edge["from"]) in (None, "input")
        ]
        for work in shown:  # a delegation gives its result to whoever asked
            span = self.record.by_id[work["id"]]
            if span.kind in ("delegation", "crew") and (asker := self._holder(span, ids)):
                edges.append({"from": work["id"], "to": asker})
        sources = [source for source in graph["sources"] if source["kind"] == "input"][:_MOST_LISTED]
        return {"sources": sources, "hand_offs": shown, "edges": edges, "total": len(graph["hand_offs"])}

    def follow(self, phrase: str) -> dict[str, Any]:
        trail = follow(self.record, phrase)
        return {
            "inputs": [entry["name"] for entry in trail["entered"] if entry["kind"] == "input"],
            "fates": {work["id"]: work["fate"] for work in trail["hand_offs"][:_MOST_LISTED]},
            "calls": trail["calls"][:_MOST_LISTED],
            "seen_by": len(trail["calls"]),
            "in_answer": trail["in_answer"],
        }

    def cost(self) -> dict[str, Any]:
        return {
            name: value[:_MOST_LISTED] if isinstance(value, list) else value
            for name, value in cost([self.record]).items()
        }

    @cached_property
    def _diagnosis(self) -> dict[str, Any]:
        return doctor(self.record)

    @cached_property
    def _rows(self) -> list[dict[str, Any]]:
        findings: dict[str, list[dict[str, Any]]] = {}
        for standing in ("facts", "suspicions", "recovered"):
            for finding in self._diagnosis[standing]:
                findings.setdefault(finding["span_id"], []).append(finding | {"standing": standing})

        def flat(node: dict[str, Any], level: int) -> Iterator[dict[str, Any]]:
            start = (self.record.by_id[node["span_id"]].started - self.record.spans[0].started) * 1000
            own = {name: value for name, value in node.items() if name not in ("children", "output")}
            yield own | {
                "level": level,
                "start": start,
                "findings": findings.get(node["span_id"], []),
                "arguments": clip(node["arguments"] or "", 80),
                "reason": clip(node["reason"] or "", 2000),
            }
            for child in node["children"]:
                yield from flat(child, level + 1)

        return list(flat(tree(self.record), 0))

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {row["span_id"]: position for position, row in enumerate(self._rows)}

    @cached_property
    def _longest(self) -> dict[int | None, SpanRow]:
        return {
            call.conversation: call
            for call in sorted(self.record.calls, key=lambda call: call.message_count or 0)
        }

    def _span(self, id: str) -> SpanRow:
        if id not in self.record.by_id:
            raise SetupError(f"Run {self.record.run_id} has no span {id!r}.")
        return self.record.by_id[id]

    def _holder(self, span: SpanRow, ids: set[str]) -> str | None:
        while span.parent_id and span.parent_id not in ids:
            span = self.record.by_id[span.parent_id]
        return span.parent_id

    def _skipped_by(self, span: SpanRow) -> list[dict[str, str]]:
        siblings = self.record.children[span.parent_id] if span.kind == "decision" else []
        return [
            {"span_id": s.span_id, "name": s.name}
            for s in siblings
            if s.status == "skipped" and s.kind == "task"
        ]

    def _texts(self, span: SpanRow) -> dict[str, str]:
        record = self.record
        if span.kind == "call":
            return {"Reply": record.reply(span)}
        request, output = record.text(span.request), record.text(span.output)
        if span.kind in ("run", "crew"):
            given = json.loads(request or "{}")
            inputs = {
                f"Input: {name}": v if isinstance(v, str) else json.dumps(v, indent=1, ensure_ascii=False)
                for name, v in given.items()
            }
            return {"Error": record.row.error or "" if span.kind == "run" else "", "Answer": output} | inputs
        if span.kind == "delegation":
            return {"Brief": request, "Result": output}
        if span.kind in ("tool", "approval"):
            return {"Arguments" if span.kind == "tool" else "Subject": request, "Result": output}
        return {"Decision" if span.kind == "decision" else "Output": output}

    def _whole(self, id: str, name: str) -> str:
        span, (side, _, attempt) = self._span(id), name.partition(":")
        if side in ("sent", "got"):
            row = self.record.attempts[int(attempt)]
            return self.record.request(row) if side == "sent" else self.record.document(row.reply)
        if name[0] == "m":
            position, part = map(int, name[1:].split("."))
            return _parts(self.record.messages(span, position, position + 1)[0])[part].text
        return self._texts(span)[name]

    def _text(self, id: str, name: str, text: str, offset: int = 0) -> dict[str, Any]:
        end = len(text) if self._chunk is None else offset + self._chunk * (10 if offset else 1)
        more = {"id": id, "name": name, "offset": end} if end < len(text) else None
        return {"text": text[offset:end], "left": max(len(text) - end, 0), "more": more}


def _brief(row: dict[str, Any]) -> dict[str, Any]:
    retries = max(len(row["attempts"]) - 1, 0)
    findings = [{"code": f["code"], "standing": f["standing"]} for f in row["findings"][:3]]
    return row | {
        "attempts": None,
        "retries": retries,
        "findings": findings,
        "reason": clip(row["reason"], 160),
    }


def _parts(message: Message) -> list[Part]:
    """Neighbours of one origin are joined. A message without parts is marked by its role."""
    parts: list[Any] = []
    for part in message.parts or [Part(message.role, message.transcript)]:  # type: ignore[arg-type]
        if part.kind in ("library", "instructions", "role"):
            part = Part("role" if part.kind == "role" else "instructions", part.text)
        if parts and (parts[-1].kind, parts[-1].source) == (part.kind, part.source):
            parts[-1] = part._replace(text=parts[-1].text + part.text)
        else:
            parts.append(part)
    return parts
