"""A run's findings, each open or resolved. A span is degraded while an open finding lies beneath it."""

from __future__ import annotations

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from clearcrew._findings import Finding
from clearcrew._json import Json
from clearcrew.journal import FindingRow, RunWriter

_MOST_NOTED = 5


@dataclass(eq=False, slots=True)
class Entry:
    finding: Finding
    row: FindingRow  # has `degrades` and `resolved_by`
    spans: Sequence[str]  # the ids of the spans that it lies in
    pending: bool  # a later try may still put it right, so `strict` waits


class FindingLog:
    def __init__(self, writer: RunWriter, resolved: dict[tuple[str, str], str]) -> None:
        """`resolved` has what a finished run put right, by span and code. A later release does not reopen it."""
        self._writer, self._resolved = writer, resolved
        self._entries: dict[Finding, Entry] = {}
        self._beneath: defaultdict[str, list[Entry]] = defaultdict(list)
        self._open: defaultdict[str, dict[Finding, Entry]] = defaultdict(dict)

    def add(self, finding: Finding, spans: Sequence[str], *, degrades: bool, pending: bool = False) -> None:
        if finding in self._entries:
            return
        row = self._writer.add_finding(finding)
        row.degrades, row.resolved_by = degrades, self._resolved.get((finding.span_id, finding.code))
        self._writer.stage(row)
        entry = self._entries[finding] = Entry(finding, row, spans, pending)
        for span_id in spans:
            self._beneath[span_id].append(entry)
            if degrades and not row.resolved_by:
                self._open[span_id][finding] = entry

    def resolve(self, finding: Finding, by: str) -> None:
        entry = self._entries[finding]
        if entry.row.degrades and not entry.row.resolved_by:
            entry.row.resolved_by = by
            self._writer.stage(entry.row)
            for span_id in entry.spans:
                self._open[span_id].pop(finding, None)

    def beneath(self, span_id: str) -> Sequence[Entry]:
        """The findings of a span and of all inside it, in the order in which they were made."""
        return self._beneath.get(span_id, ())

    def describe(self, span_id: str, *, first_open: bool = False) -> dict[str, Json]:
        """The findings inside a step, for its data. A resumed run does not go in to find them again."""
        entries = self.beneath(span_id)
        if first_open:
            entries = list(itertools.islice(self._open[span_id].values(), _MOST_NOTED))
        if not entries:
            return {}
        return {
            "found": [[*dataclasses.astuple(entry.finding), entry.row.degrades] for entry in entries],
            "resolved_by": [entry.row.resolved_by for entry in entries],
            "pending": [entry.pending for entry in entries],
        }

    def open_beneath(self, span_id: str) -> list[Entry]:
        return list(self._open[span_id].values()) if span_id in self._open else []
