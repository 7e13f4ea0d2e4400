"""Format 1 did not store which findings were put right. This works it out, by the rules of that release."""

from __future__ import annotations

import itertools
from collections import defaultdict
from typing import NamedTuple

from clearcrew.journal._format1 import Database

_HARMLESS = "unused-output", "tool-result"
_SPANS = """SELECT s.span_id, s.parent_id, s.kind, s.name, s.status, s.digest, t.text LIKE '%"of_input":true%'
    FROM _spans s LEFT JOIN _texts t ON t.run = s.run AND t.n = s.data AND s.kind = 'tool'
    WHERE s.run = ? ORDER BY s.n"""


class _StoredSpan(NamedTuple):
    span_id: str
    parent_id: str | None
    kind: str
    name: str
    status: str
    digest: str | None
    objected_to_input: bool | None


def upgrade_findings(db: Database, run: int) -> None:
    findings = db.execute("SELECT n, code, span_id, certain FROM _findings WHERE run = ?", [run])
    if not findings:
        return
    [(status,)] = db.execute("SELECT status FROM _runs WHERE run = ?", [run])
    absorbers = {span_id for _, code, span_id, _ in findings if code == "absorbed-failure"}
    tree = _Tree([_StoredSpan(*row) for row in db.execute(_SPANS, [run])], absorbers)
    resolvers = {}
    for n, code, span_id, certain in findings:
        if certain and code not in _HARMLESS:
            # Any fact that still stood would have degraded the run.
            resolvers[n] = tree.resolver(span_id, code) or (span_id if status == "ok" else None)
    if status == "degraded" and all(resolvers.values()):  # the run knew better
        resolvers = dict.fromkeys(resolvers)
    db.execute_many(
        "UPDATE _findings SET degrades = ?, resolved_by = ? WHERE run = ? AND n = ?",
        [(n in resolvers, resolvers.get(n), run, n) for n, *_ in findings],
    )


class _Tree:
    def __init__(self, spans: list[_StoredSpan], absorbers: set[str]) -> None:
        self._by_id: dict[str | None, _StoredSpan] = {span.span_id: span for span in spans}
        self._absorbers = absorbers  # the spans whose answer was written over a failed delegation
        self._children: defaultdict[str | None, list[_StoredSpan]] = defaultdict(list)
        for span in spans:
            self._children[span.parent_id].append(span)

    def resolver(self, span_id: str, code: str) -> str | None:
        """The id of the span that put a finding right."""
        failed = above = self._by_id.get(span_id)
        while above:
            parent = self._by_id.get(above.parent_id)
            is_failed_delegation = above.kind == "delegation" and above.status == "failed"
            if (
                is_failed_delegation
                and parent
                and parent.status == "ok"
                and parent.span_id not in self._absorbers
            ):
                return parent.span_id
            above = parent
        if failed is None:
            return None
        siblings = self._children[failed.parent_id]
        later = siblings[siblings.index(failed) + 1 :]
        if code == "context-overflow":
            return next((span.span_id for span in later if span.kind == "compaction"), None)
        later_turns = itertools.dropwhile(lambda span: span.kind != "call", later)
        return next((span.span_id for span in later_turns if self._mends(span, failed, code)), None)

    def _mends(self, later: _StoredSpan, failed: _StoredSpan, code: str) -> bool:
        if failed.kind != "tool" or later.kind not in ("tool", "delegation") or later.status != "ok":
            return False
        if code == "tool-unavailable":  # any tool made up for a wrong name, but not for one that was used up
            return not any(
                span.name == failed.name and span.digest for span in self._children[failed.parent_id]
            )
        if code == "tool-arguments":
            return later.name == failed.name or (later.kind, failed.name) == ("delegation", "delegate")
        if code not in ("tool-error", "tool-timeout") or later.name != failed.name:
            return False
        return bool(failed.objected_to_input) or later.digest == failed.digest
