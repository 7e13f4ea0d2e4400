"""One run, read the way the doctor's rules need it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from clearcrew._agent import words
from clearcrew._analysis.flow import Graph
from clearcrew._findings import LAYERS, Finding
from clearcrew.journal._record import RunRecord
from clearcrew.journal._rows import Span

_ENTRY = re.compile(r"- (.+?): (.*?)(?: \(tools: (.*)\))?")
_TOOLS = re.compile(r"^tools: (.*)$", re.MULTILINE)


class Coworker(NamedTuple):
    role: str
    goal: str
    tools: tuple[str, ...]


class Case:
    def __init__(self, record: RunRecord) -> None:
        self.record = record

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.record)

    @cached_property
    def delegators(self) -> list[Span]:
        ids = dict.fromkeys(span.parent_id for span in self.record.spans if span.kind == "delegation")
        return [self.record.by_id[span_id] for span_id in ids if span_id]

    def under(self, span: Span, *kinds: str) -> list[Span]:
        return [child for child in self.record.children[span.span_id] if child.kind in kinds]

    def within(self, span: Span) -> Iterator[Span]:
        for child in self.record.children[span.span_id]:
            yield child
            yield from self.within(child)

    def upwards(self, span: Span) -> Iterator[Span]:
        """The span, and then each one that holds it."""
        yield span
        while span.parent_id in self.record.by_id:
            yield (span := self.record.by_id[span.parent_id])

    def output(self, span: Span) -> str:
        return self.record.text(span.output)

    def brief(self, delegation: Span) -> str:
        return str(json.loads(self.record.text(delegation.request) or "{}").get("brief", ""))

    def briefed(self, delegator: Span) -> list[Span]:
        """Its delegations to agents. A crew gets inputs, not a brief."""
        return [span for span in self.under(delegator, "delegation") if self.under(span, "call")]

    def prompt(self, span: Span) -> str:
        """What an agent was first told, without its role."""
        calls = self.under(span, "call")[:1]
        return "\n".join(m.content for call in calls for m in self.record.messages(call) if m.role == "user")

    def tools(self, span: Span) -> dict[str, str]:
        """The tools that an agent was offered, each with its description."""
        calls = self.under(span, "call")
        listing = _TOOLS.search(self.record.text(calls[0].request)) if calls else None
        try:
            return {name: description for name, description, _ in json.loads(listing[1])} if listing else {}
        except ValueError:  # a redact hook has rewritten it
            return {}

    def roster(self, delegator: Span) -> list[Coworker]:
        """The coworkers that its `delegate` tool offered."""
        listing = self.tools(delegator).get("delegate", "").partition(words.DELEGATE)[2]
        entries = filter(None, map(_ENTRY.fullmatch, listing.splitlines()))
        return [Coworker(e[1], e[2], tuple(e[3].split(", ")) if e[3] else ()) for e in entries]


def suspicion(span: Span, code: str, message: str, fix: str) -> Finding:
    return Finding(LAYERS[code], code, span.agent, span.task, span.span_id, message, fix, certain=False)
