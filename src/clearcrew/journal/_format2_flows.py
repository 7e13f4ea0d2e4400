"""Format 2 for flows: states as commits of edits, and the table of saved states.

Format 1 kept each changed field whole, with the changes that methods still under way had made ("half_done"),
and took those back on resume, by subtraction if need be. The commits' format is in `flow/_commits.py`.
"""

from __future__ import annotations

import json
from collections import defaultdict
from functools import partial
from typing import Any, NamedTuple

from clearcrew._json import Json, dumps
from clearcrew.journal._dedup import unfold
from clearcrew.journal._format1 import Database, highest_number, stored_text

_TABLE = "CREATE TABLE _flow_states (key {text} PRIMARY KEY, claim {text}, waits_for {text}, runs {text})"
_STEPS = """
SELECT s.n, s.output, s.data, CASE WHEN s.parent_id = f.parent_id THEN NULL ELSE task.path END
FROM _spans f JOIN _spans task ON task.run = f.run AND task.parent_id = f.parent_id
JOIN _spans s ON s.run = f.run AND s.kind = 'code'
    AND ((s.n = f.n AND task.n = f.n) OR (task.kind = 'task' AND s.parent_id = task.span_id))
WHERE f.run = ? AND f.n = ? ORDER BY s.n"""
_TAG = "$type"
_LOST = {_TAG: "unrecorded"}
_UNSET = "$unset:"  # before the name of a model's field that still has its default
_ABSENT = object()
_Fields = dict[str, Any]


class _FlowStep(NamedTuple):
    n: int
    output: int | None
    data: int | None
    task_path: str | None  # None for the first state


class _CannotRevert(Exception):
    pass


def upgrade_flows(db: Database) -> None:
    """It runs when the runs have their new attributes."""
    db.execute(_TABLE.format_map(db.types))
    savers = defaultdict(list)
    for run, attributes in db.execute("SELECT run, attributes FROM _runs"):
        for key in json.loads(attributes).get("saved_states", ()):
            savers[key].append(run)
    rows = [(key, dumps(runs)) for key, runs in savers.items()]
    db.execute_many("INSERT INTO _flow_states (key, runs) VALUES (?, ?)", rows)
    # By its path, as a redaction hook may have changed its name.
    first_states = "kind = 'code' AND (path = 'state' OR path LIKE '%/state') AND output IS NOT NULL"
    for run, n in db.execute(f"SELECT run, n FROM _spans WHERE {first_states}"):
        _FlowUpgrade(db, run).apply([_FlowStep(*row) for row in db.execute(_STEPS, [run, n])])


class _FlowUpgrade:
    """Rewrites the data of one kickoff's steps. Their outputs, which the public views show, stay as they are."""

    def __init__(self, db: Database, run: int) -> None:
        self._db, self._run = db, run
        self._text = partial(stored_text, db, run)
        self._fields: _Fields = {}
        self._last_node = 1
        self._new: dict[str, Json] = {}
        self._fills: dict[str, Json] = {}

    def apply(self, steps: list[_FlowStep]) -> None:
        entries = {step: self._read(step.data) for step in steps if step.output is not None and step.data}
        ordered = [step for step, entry in entries.items() if isinstance(entry.get("set"), dict)]
        ordered.sort(key=lambda step: entries[step].get("turn", 0) if not self._is_redacted(step) else 0)
        unfinished = {step.task_path: step.n for step in steps if step.output is None}
        for number, step in enumerate(ordered):
            if self._is_redacted(step):  # the run cannot be resumed, and the text may be anything
                continue
            entry = entries[step]
            data = {key: entry[key] for key in entry.keys() - {"set", "gone", "half_done", "saved"}}
            gone = [*entry.get("gone", ()), *(_UNSET + name for name in entry["set"])]
            turns = [self._turn(entry["set"] | dict.fromkeys(gone, _ABSENT))]
            if step.task_path is not None:
                data["member"] = self._member(json.loads(self._text(step.output)))
                turns.append(self._turn({}))
            if step is ordered[-1]:
                pending = [change for change in entry.get("half_done", ()) if change[0] in unfinished]
                turns += self._half_done_turns([(unfinished[path], old, new) for path, old, new in pending])
            data["state"] = {"commit": number, "new": self._new, "turns": [turn for turn in turns if turn]}
            self._new = {}
            self._write(step, data)

    def _half_done_turns(self, pending: list[tuple[int, _Fields, _Fields]]) -> list[Json]:
        """Take back each change that nothing overwrote. An overwritten one becomes a turn of its method's.

        On resume the method then sees the value from before, and must make the same change again.
        """
        now = dict(self._fields)
        overwritten: defaultdict[int, _Fields] = defaultdict(dict)
        contested: set[str] = set()
        for position, (_, before, after) in reversed(list(enumerate(pending))):
            for name in before | after:
                old, new = before.get(name, _ABSENT), after.get(name, _ABSENT)
                try:
                    if name not in contested:
                        now[name] = _reverted(now.get(name, _ABSENT), old, new)
                        continue
                except _CannotRevert:
                    contested.add(name)
                if isinstance(new, dict | list):
                    now[name] = _LOST
                else:
                    overwritten[position][name] = old, new
        turns = [
            self._turn({name: value for name, value in now.items() if value is not self._fields.get(name)})
        ]
        for position, changes in sorted(overwritten.items()):
            turns.append(self._turn({name: old for name, (old, _) in changes.items()}))
            made = self._turn({name: new for name, (_, new) in changes.items()})
            turns.append(made | {"by": [pending[position][0], 0, None]})
        return [*turns, self._turn({name: now.get(name, _ABSENT) for name in contested})]

    def _turn(self, fields: _Fields) -> dict[str, Json]:
        """A turn that sets fields of the state, and fills the nodes that have been made since the last one."""
        given = {name: self._member(value) for name, value in fields.items() if value is not _ABSENT}
        dropped = [name for name in fields if name not in given]
        self._fields = {name: v for name, v in (self._fields | fields).items() if v is not _ABSENT}
        turn = {"fills": self._fills, "changes": {"0": {"set": given, "drop": dropped}} if fields else {}}
        self._fills = {}
        return {key: value for key, value in turn.items() if value}

    def _member(self, value: Json) -> Json:
        if isinstance(value, list):
            return self._node([], {"items": list(map(self._member, value))})
        if not isinstance(value, dict):
            return value
        tag, inner = value.get(_TAG), value.get("value", ())
        if tag is None:
            return self._node({}, {"set": {key: self._member(member) for key, member in value.items()}})
        if tag == _LOST[_TAG]:
            return self._node("object", {})
        if tag == "dict":
            return self._node({}, {"set": [[key, self._member(member)] for key, member in inner]})
        if tag == "set":
            return self._node({_TAG: tag, "value": []}, {"set": [[key, None] for key in inner]})
        if tag == "tuple" and any(isinstance(member, dict | list) for member in inner):
            return self._node({_TAG: tag, "value": []}, {"items": list(map(self._member, inner))})
        if isinstance(inner, dict) and _TAG not in inner:  # a dataclass or a pydantic model
            members = {name: self._member(member) for name, member in inner.items()}
            return self._node({_TAG: tag, "value": dict.fromkeys(inner)}, {"set": members})
        return value

    def _node(self, shell: Json, fill: Json) -> Json:
        self._last_node += 1
        self._new[str(self._last_node)], self._fills[str(self._last_node)] = shell, fill
        return [self._last_node]

    def _is_redacted(self, step: _FlowStep) -> bool:
        query = "SELECT 1 FROM _texts WHERE run = ? AND n IN (?, ?) AND redacted"
        return bool(self._db.execute(query, [self._run, step.output, step.data]))

    def _read(self, number: int) -> dict[str, Any]:
        try:
            return dict(json.loads(unfold(self._text(number), self._text)))
        except (ValueError, TypeError):  # a redaction hook failed on it
            return {}

    def _write(self, step: _FlowStep, data: Json) -> None:
        """As a new text, since two steps may share the old one."""
        db, run = self._db, self._run
        number = highest_number(db, run) + 1
        db.execute(
            "INSERT INTO _texts (run, n, text, redacted) VALUES (?, ?, ?, ?)",
            [run, number, dumps(data), False],
        )
        db.execute("UPDATE _spans SET data = ? WHERE run = ? AND n = ?", [number, run, step.n])


def _reverted(now: Any, before: Any, after: Any) -> Any:
    """`now` without the change from `before` to `after`, if what other methods did since stands apart from it."""
    if now == after:
        return before
    if before == after:
        return now
    kinds = {type(now), type(before), type(after)}
    if kinds == {dict} and now.get(_TAG) == before.get(_TAG) == after.get(_TAG):
        if now.get(_TAG) == "set":  # adding to it again, or discarding, does no harm
            return now
        reverted = {
            key: _reverted(*(each.get(key, _ABSENT) for each in (now, before, after))) for key in now | before
        }
        return {key: value for key, value in reverted.items() if value is not _ABSENT}
    if kinds == {list} and after[: len(before)] == before and now[: len(after)] == after:
        return before + now[len(after) :]
    raise _CannotRevert
