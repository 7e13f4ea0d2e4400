"""One run, read the way the doctor's rules need it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

from clearcrew._analysis.flow import Graph
from clearcrew._findings import LAYERS, Finding
from clearcrew.journal import Brief, Coworker, RunReader, SpanRow


class Case:
    def __init__(self, record: RunReader) -> None:
        self.record = record

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.record)

    @cached_property
    def delegators(self) -> list[SpanRow]:
        ids = dict.fromkeys(span.parent_id for span in self.record.spans if span.kind == "delegation")
        return [self.record.by_id[span_id] for span_id in ids if span_id]

    def under(self, span: SpanRow, *kinds: str) -> list[SpanRow]:
        return [child for child in self.record.children[span.span_id] if child.kind in kinds]

    def within(self, span: SpanRow) -> Iterator[SpanRow]:
        for child in self.record.children[span.span_id]:
            yield child
            yield from self.within(child)

    def upwards(self, span: SpanRow) -> Iterator[SpanRow]:
        """The span, and then each one that holds it."""
        yield span
        while span.parent_id in self.record.by_id:
            yield (span := self.record.by_id[span.parent_id])

    def output(self, span: SpanRow) -> str:
        return self.record.text(span.output)

    def brief(self, delegation: SpanRow) -> Brief:
        return self.record.attributes_of(delegation).brief or Brief("")

    def briefed(self, delegator: SpanRow) -> list[SpanRow]:
        """Its delegations to agents. A crew gets inputs, not a brief."""
        return [span for span in self.under(delegator, "delegation") if self.under(span, "call")]

    def prompt(self, span: SpanRow) -> str:
        """What an agent was first told, without its role."""
        calls = self.under(span, "call")[:1]
        return "\n".join(m.content for call in calls for m in self.record.messages(call) if m.role == "user")

    def tools(self, span: SpanRow) -> Sequence[str]:
        """The tools that an agent was offered."""
        return [
            tool for call in self.under(span, "call")[:1] for tool in self.record.attributes_of(call).tools
        ]

    def roster(self, delegator: SpanRow) -> list[Coworker]:
        """The coworkers that its `delegate` tool offered."""
        calls = self.under(delegator, "call")[:1]
        return [coworker for call in calls for coworker in self.record.attributes_of(call).coworkers]


def suspicion(span: SpanRow, code: str, message: str, fix: str) -> Finding:
    return Finding(LAYERS[code], code, span.agent, span.task, span.span_id, message, fix, certain=False)
