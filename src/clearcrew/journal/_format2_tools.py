"""Tool calls of format 1, put on record as that release took them, so that a resumed run takes them the same.

It knew a call by the text that the model wrote, and kept a refusal's cause only in its finding. It let more
calls put a failure right. Of several results in one turn that were each to be the task's answer, it took the first.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

from clearcrew._json import Json, parse_if_json
from clearcrew.journal._format1 import Database

_SPANS = """SELECT s.n, s.span_id, s.path, s.kind, s.status, s.digest, s.output, t.text, t.redacted
    FROM _spans s LEFT JOIN _texts t ON t.run = s.run AND t.n = s.data
    WHERE s.run = ? AND (s.kind = 'tool' OR (s.kind = 'approval' AND s.purpose = 'call'))"""


def upgrade_tool_calls(db: Database, run: int, add_json: Callable[[Json], int]) -> None:
    """`add_json` stores a value among the run's texts, and gives its number. Findings are upgraded first."""
    spans = db.execute(_SPANS, [run])
    if not spans:
        return
    findings = db.execute(
        "SELECT span_id, code, fix, resolved_by FROM _findings WHERE run = ? ORDER BY n", [run]
    )
    causes = {span_id: cause for span_id, *cause in findings}
    identities, data = [], []
    results: defaultdict[str, list[tuple[int, Json]]] = defaultdict(list)  # by turn
    for n, span_id, path, kind, status, written, output, stored, is_redacted in sorted(spans):
        if written:
            identities.append((add_json({"written": written}), run, n))
        if kind == "approval" and output is not None:
            data.append((add_json({"shown": "as written"}), run, n))
        if kind == "tool" and status == "failed" and output is not None and span_id in causes:
            code, fix, resolved_by = causes[span_id]
            failure = parse_if_json(stored) if written else {"refused": [code, fix]}
            if isinstance(failure, dict) and not is_redacted:
                data.append((add_json(failure | {"put_right_by": resolved_by}), run, n))
        if kind == "tool" and written and status == "ok" and output is not None and not is_redacted:
            results[path.rpartition("/")[0]].append((n, parse_if_json(stored) or {}))
    for siblings in results.values():
        if len(siblings) > 1:
            data += [
                (add_json(old | {"spare": True}), run, n) for n, old in siblings if isinstance(old, dict)
            ]
    db.execute_many("UPDATE _spans SET identity = ? WHERE run = ? AND n = ?", identities)
    db.execute_many("UPDATE _spans SET data = ? WHERE run = ? AND n = ?", data)
