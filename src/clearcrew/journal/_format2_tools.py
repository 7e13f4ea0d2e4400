"""Tool calls of format 1, put on record as that release took them, so that a resumed run takes them the same.

It knew a call by the text that the model wrote, and kept a refusal's cause only in its finding. It let more
calls put a failure right. Of several results in one turn that were each to be the task's answer, it took the first.
It let a reworded brief put a failed delegation right, and took two briefs that differ in case for one.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable

from clearcrew._json import Json, parse_if_json
from clearcrew.journal._format1 import Database

_SPANS = """SELECT s.n, s.span_id, s.path, s.kind, s.status, s.digest, s.output, t.text, t.redacted
    FROM _spans s LEFT JOIN _texts t ON t.run = s.run AND t.n = s.data
    WHERE s.run = ? AND (s.kind = 'tool' OR (s.kind = 'approval' AND s.purpose = 'call'))"""
_DELEGATIONS = """SELECT s.n, s.span_id, s.parent_id, s.path, s.status, s.reason, t.text
    FROM _spans s JOIN _texts t ON t.run = s.run AND t.n = s.request
    WHERE s.run = ? AND s.kind = 'delegation' ORDER BY s.n"""
_ASKED_BEFORE = re.compile(r"; asked before, so (r\d+) stands$")


def upgrade_tool_calls(db: Database, run: int, add_json: Callable[[Json], int]) -> None:
    """`add_json` stores a value among the run's texts, and gives its number. Findings are upgraded first."""
    _upgrade_delegations(db, run, add_json)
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


def _upgrade_delegations(db: Database, run: int, add_json: Callable[[Json], int]) -> None:
    spans = db.execute(_DELEGATIONS, [run])
    if not spans:
        return
    declined = db.execute("SELECT span_id FROM _findings WHERE run = ? AND code = 'role-mismatch'", [run])
    declined_ids = {span_id for (span_id,) in declined}
    failures: dict[str, list[tuple[str, str, list[str]]]] = defaultdict(list)  # by the delegator's span
    data = []
    for n, span_id, parent_id, path, status, reason, request in spans:
        turn, given = path.rpartition("/")[0], parse_if_json(request)
        brief = str(given.get("brief", "")) if isinstance(given, dict) else ""
        words = re.findall(r"\w+", brief.partition("\n\nExpected output: ")[0].casefold())
        if status == "failed":
            failures[parent_id].append((span_id, turn, words))
        elif status == "ok" and (earlier := _ASKED_BEFORE.search(reason or "")):
            data.append((add_json({"stands": earlier[1]}), run, n))
        elif status == "ok":
            mended = [
                failed_id
                for failed_id, failed_turn, asked in failures[parent_id]
                if failed_turn != turn and _asks_for(words, asked, was_declined=failed_id in declined_ids)
            ]
            data += [(add_json({"puts_right": mended}), run, n)] if mended else []
    db.execute_many("UPDATE _spans SET data = ? WHERE run = ? AND n = ?", data)


def _asks_for(later: list[str], failed: list[str], *, was_declined: bool) -> bool:
    if was_declined:
        return 2 * len({*later} & {*failed}) >= len({*later, *failed})
    return f" {' '.join(failed)} " in f" {' '.join(later)} "
