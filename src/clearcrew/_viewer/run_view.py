"""One run as JSON, in the pieces that the page asks for."""

from __future__ import annotations

import dataclasses
import json
from collections import defaultdict
from collections.abc import Iterator

from clearcrew._analysis.conversations import Conversations, parts_by_origin, users_answer
from clearcrew._analysis.cost import measure_cost
from clearcrew._analysis.doctor import Diagnosis, diagnose
from clearcrew._analysis.follow import follow_text
from clearcrew._analysis.graph import DataFlowGraph
from clearcrew._display.tree import SpanNode, build_tree
from clearcrew._forks import cached_property
from clearcrew._json import Json
from clearcrew._matching import Term
from clearcrew._text import clip
from clearcrew._types import Message
from clearcrew.errors import SetupError
from clearcrew.journal import RunReader, SpanRow

ROWS_PER_PAGE = 200
MESSAGES_PER_PAGE = 20
_CHUNK_CHARACTERS = 8000
_MOST_LISTED = 100
_ROW_FIELDS = [field.name for field in dataclasses.fields(SpanNode) if field.name != "children"]


class RunView:
    """Each public method is an address of the API, and its parameters are those of the query string.

    A long text is cut to `chunk` characters, and comes with the address of the rest.
    """

    def __init__(self, record: RunReader, chunk: int | None = _CHUNK_CHARACTERS) -> None:
        self.record = record
        self._chunk = chunk

    def head(self) -> dict[str, Json]:
        root, row, origin = self._tree, self.record.row, self._diagnosis.origin
        return {
            "status": root.status,
            "calls": root.calls,
            "input_tokens": root.input_tokens,
            "output_tokens": root.output_tokens,
            "usd": root.usd,
            "ms": root.ms,
            "run_id": row.run_id,
            "name": row.name,
            "started": row.started,
            "session": row.session,
            "turn": row.attributes.turn,
            "spans": len(self._rows),
            "extent": max(self._start_ms(node) + (node.ms or 0) for node, _ in self._rows),
            "first": origin.span_id if origin else root.span_id,
            "watch": row.attributes.watch,
            "statement": self._diagnosis.statement,
            "origin": dataclasses.asdict(origin) if origin else None,
            "outcome": self._diagnosis.outcome,
        }

    def rows(self, page: str) -> dict[str, Json]:
        """A page of the tree. Each row has only what one line can show."""
        start = int(page) * ROWS_PER_PAGE
        rows = []
        for node, level in self._rows[start : start + ROWS_PER_PAGE]:
            findings = self._findings[node.span_id][:3]
            shortened = {
                "attempts": None,
                "retries": max(len(node.attempts) - 1, 0),
                "findings": [
                    {"code": finding["code"], "standing": finding["standing"]} for finding in findings
                ],
                "reason": clip(node.reason or "", 160),
            }
            rows.append(self._row(node, level) | shortened)
        return {"start": start, "size": ROWS_PER_PAGE, "rows": rows}

    def span(self, id: str) -> dict[str, Json]:
        span, position = self._find_span(id), self._positions[id]
        node, level = self._rows[position]
        attempts = zip(node.attempts, self.record.attempts_of[span.n], strict=True)
        texts = self._span_texts(span)
        return self._row(node, level) | {
            "page": position // ROWS_PER_PAGE,
            "texts": [
                self._chunk_of(id, name, text) | {"label": name} for name, text in texts.items() if text
            ],
            "attempts": [dataclasses.asdict(summary) | {"n": row.n} for summary, row in attempts],
            "skipped": [{"span_id": task.span_id, "name": task.name} for task in self._skipped_by(span)],
            "conversation": span.conversation,
            "length": span.message_count,
            "page_size": MESSAGES_PER_PAGE,
        }

    def messages(self, conversation: str, page: str) -> list[dict[str, Json]]:
        call = self._conversations.longest_call(int(conversation))
        start = int(page) * MESSAGES_PER_PAGE
        shown = []
        for position, message in enumerate(
            self.record.messages(call, start, start + MESSAGES_PER_PAGE), start
        ):
            parts = [
                self._chunk_of(call.span_id, f"m{position}.{n}", text) | {"kind": kind, "source": source}
                for n, (kind, text, source) in enumerate(_shown_parts(message))
            ]
            shown.append({"position": position, "role": message.role, "parts": parts})
        return shown

    def raw(self, id: str, attempt: str) -> list[dict[str, Json]]:
        """An attempt's request and reply bodies."""
        return [self.text(id, f"{side}:{attempt}", "0") for side in ("sent", "got")]

    def text(self, id: str, name: str, offset: str) -> dict[str, Json]:
        return self._chunk_of(id, name, self._whole_text(id, name), int(offset))

    def flow(self) -> dict[str, Json]:
        """The inputs, earlier turns and hand-offs. Briefs, prompts and tools' results are left out."""
        graph = self._graph
        shown = graph.hand_offs[:_MOST_LISTED]
        shown_ids = {hand_off.span.span_id for hand_off in shown}
        edges = [
            {"from": source.id, "to": hand_off.span.span_id}
            for hand_off in shown
            for source in hand_off.given
            if source.kind in ("input", "history", "output")
        ]
        for hand_off in shown:
            if hand_off.span.kind in ("delegation", "crew"):  # its result goes back to whoever asked
                above = (span.span_id for span in self.record.ancestors(hand_off.span))
                if asker := next((span_id for span_id in above if span_id in shown_ids), None):
                    edges.append({"from": hand_off.span.span_id, "to": asker})
        sources = [*graph.inputs, *(source for hand_off in graph.hand_offs for source in hand_off.sources)]
        entering = [*(source for source in sources if source.kind == "input"), *graph.histories]
        inputs = {source.id: {"id": source.id, "kind": "input", "name": source.name} for source in entering}
        return {
            "sources": list(inputs.values())[:_MOST_LISTED],
            "hand_offs": [
                dataclasses.asdict(hand_off.label)
                | {"status": hand_off.span.status, "calls": len(hand_off.calls), "redone": hand_off.redone}
                for hand_off in shown
            ],
            "edges": edges,
            "total": len(graph.hand_offs),
        }

    def follow(self, phrase: str) -> dict[str, Json]:
        trail = follow_text(self.record, phrase)
        blamed = {vanishing.hand_off.id for vanishing in trail.vanished}
        fates: dict[str, str] = {}
        for each in trail.hand_offs[:_MOST_LISTED]:
            is_excused = each.fate == "dropped" and each.gave_label and each.hand_off.id not in blamed
            fates[each.hand_off.id] = "labelled" if is_excused else each.fate
        histories = [each.name for each in self._graph.histories if Term(phrase).is_in(each.value)]
        return {
            "inputs": [entry.name for entry in trail.entered if entry.kind == "input"] + histories,
            "fates": fates,
            "quote": trail.entered[0].quote if trail.entered else None,
            "near_miss": dataclasses.asdict(trail.near_miss) if trail.near_miss else None,
            "calls": [dataclasses.asdict(call) for call in trail.calls[:_MOST_LISTED]],
            "seen_by": len(trail.calls),
            "in_answer": trail.in_answer,
        }

    def cost(self) -> dict[str, Json]:
        report = dataclasses.asdict(measure_cost([self.record]))
        return {name: v[:_MOST_LISTED] if isinstance(v, list) else v for name, v in report.items()}

    # The tree

    @cached_property
    def _tree(self) -> SpanNode:
        return build_tree(self.record)

    @cached_property
    def _rows(self) -> list[tuple[SpanNode, int]]:
        return list(_flatten(self._tree, level=0))

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {node.span_id: position for position, (node, _) in enumerate(self._rows)}

    @cached_property
    def _graph(self) -> DataFlowGraph:
        return DataFlowGraph(self.record)

    @cached_property
    def _diagnosis(self) -> Diagnosis:
        return diagnose(self.record)

    @cached_property
    def _findings(self) -> defaultdict[str, list[dict[str, Json]]]:
        """The doctor's findings, by span."""
        diagnosis = self._diagnosis
        standings = {
            "facts": diagnosis.facts,
            "suspicions": diagnosis.suspicions,
            "recovered": diagnosis.recovered,
        }
        by_span = defaultdict(list)
        for standing, findings in standings.items():
            for finding in findings:
                by_span[finding.span_id].append(dataclasses.asdict(finding) | {"standing": standing})
        return by_span

    def _row(self, node: SpanNode, level: int) -> dict[str, Json]:
        row = {name: getattr(node, name) for name in _ROW_FIELDS}
        if node is self._tree:
            row |= {"run_id": self.record.run_id, "error": self.record.row.error}
        return row | {
            "level": level,
            "start": self._start_ms(node),
            "findings": self._findings[node.span_id],
            "arguments": clip(node.arguments or "", 80),
            "reason": clip(node.reason or "", 2000),
        }

    def _start_ms(self, node: SpanNode) -> float:
        return (self.record.by_id[node.span_id].started - self.record.spans[0].started) * 1000

    def _find_span(self, id: str) -> SpanRow:
        if id not in self.record.by_id:
            raise SetupError(f"Run {self.record.run_id} has no span {id!r}.")
        return self.record.by_id[id]

    def _skipped_by(self, span: SpanRow) -> list[SpanRow]:
        if span.kind != "decision":
            return []
        siblings = self.record.children[span.parent_id]
        return [task for task in siblings if task.kind == "task" and task.status == "skipped"]

    # Texts

    @cached_property
    def _conversations(self) -> Conversations:
        return Conversations(self.record)

    def _span_texts(self, span: SpanRow) -> dict[str, str]:
        """By the heading that the page gives each."""
        record = self.record
        if span.kind == "call":
            return {"Reply": record.reply(span)}
        request, output = record.text(span.request), record.text(span.output)
        if span.kind == "run":
            return {"Error": record.row.error or "", "Answer": output} | _input_texts(request)
        if span.kind == "crew":
            return {"Answer": output} | _input_texts(request)
        if span.kind == "delegation":
            return {"Brief": request, "Result": output}
        if span.kind == "tool":
            return {"Arguments": request, "Result": output}
        if span.purpose == "question":
            return {"Question": request, "Answer": users_answer(record, span) or ""}
        if span.kind == "approval":
            return {"Subject": request, "Result": output}
        if span.kind == "decision":
            return {"Decision": output}
        return {"Output": output}

    def _whole_text(self, id: str, name: str) -> str:
        """`name` is "sent:ATTEMPT", "got:ATTEMPT", "mPOSITION.PART", or a heading from `_span_texts`."""
        span = self._find_span(id)
        side, _, attempt = name.partition(":")
        if side == "sent":
            return self.record.request(self.record.attempts[int(attempt)])
        if side == "got":
            return self.record.document(self.record.attempts[int(attempt)].reply)
        if name.startswith("m"):
            position, part = map(int, name[1:].split("."))
            [message] = self.record.messages(span, position, position + 1)
            _, text, _ = _shown_parts(message)[part]
            return text
        return self._span_texts(span)[name]

    def _chunk_of(self, id: str, name: str, text: str, offset: int = 0) -> dict[str, Json]:
        if self._chunk is None:
            end = len(text)
        elif offset:  # a reader who asks for more wants much more
            end = offset + self._chunk * 10
        else:
            end = self._chunk
        more = {"id": id, "name": name, "offset": end} if end < len(text) else None
        return {"text": text[offset:end], "left": max(len(text) - end, 0), "more": more}


def _flatten(node: SpanNode, level: int) -> Iterator[tuple[SpanNode, int]]:
    yield node, level
    for child in node.children:
        yield from _flatten(child, level + 1)


def _input_texts(inputs_json: str) -> dict[str, str]:
    return {
        f"Input: {name}": value if isinstance(value, str) else json.dumps(value, indent=1, ensure_ascii=False)
        for name, value in json.loads(inputs_json or "{}").items()
    }


def _shown_parts(message: Message) -> list[tuple[str, str, str]]:
    """The kind, text and source of each part. A message without parts is one part, whose kind is the role."""
    if not message.parts:
        return [(message.role, message.transcript, "")]
    return list(parts_by_origin(message))
