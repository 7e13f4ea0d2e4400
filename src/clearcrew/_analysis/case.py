"""One run, read the way the doctor's rules need it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from clearcrew._agent import words
from clearcrew._analysis.flow import Graph
from clearcrew._matching import strings
from clearcrew._values import LAYERS, Finding
from clearcrew.journal._record import RunRecord
from clearcrew.journal._rows import Span

_ENTRY = re.compile(r"- (.+?): (.*?)(?: \(tools: (.*)\))?")
_TOOLS = re.compile(r"^tools: \[(.*)\]$", re.MULTILINE)


class Coworker(NamedTuple):
    role: str
    goal: str
    tools: tuple[str, ...]


class Case:
    def __init__(self, record: RunRecord) -> None:
        self.record = record
        self._rosters: dict[str, list[Coworker]] = {}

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

    def tools(self, call: Span) -> list[str]:
        """The names of the tools that a call offered."""
        return re.findall(r"[\w.-]+", "".join(_TOOLS.findall(self.record.text(call.request))))

    def roster(self, delegator: Span) -> list[Coworker]:
        """The coworkers that its `delegate` tool offered."""
        if delegator.span_id not in self._rosters:
            self._rosters[delegator.span_id] = list(self._offered(delegator))
        return self._rosters[delegator.span_id]

    def _offered(self, delegator: Span) -> Iterator[Coworker]:
        attempts = [a for call in self.under(delegator, "call") for a in self.record.attempts_of[call.n]]
        for _, text in strings(self.record.request(attempts[0]) if attempts else ""):
            if listing := text.partition(words.DELEGATE)[2]:
                for line in listing.splitlines()[1:]:
                    if not (entry := _ENTRY.fullmatch(line)):
                        break
                    yield Coworker(entry[1], entry[2], tuple(entry[3].split(", ")) if entry[3] else ())
                return


def suspicion(span: Span, code: str, message: str, fix: str) -> Finding:
    return Finding(LAYERS[code], code, span.agent, span.task, span.span_id, message, fix, certain=False)
