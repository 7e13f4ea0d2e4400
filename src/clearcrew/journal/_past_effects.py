"""The side effects of a conversation's other turns that a turn must not repeat unasked.

An effect is open to a turn if the user had not been told of it when that turn began. This does not change when
either turn is resumed, so neither does an idempotency key that depends on it.
"""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from clearcrew._json import parse_if_json
from clearcrew._own_names import may_be_same_tool, own_name
from clearcrew._text import digest
from clearcrew.journal._reader import RunReader
from clearcrew.journal._rows import FINISHED
from clearcrew.journal._texts import read_text

_IN_CONVERSATION = "r.session = ?1 AND r.name = ?2"
_TROUBLE = f"""SELECT 1 FROM _runs r WHERE {_IN_CONVERSATION} AND r.run != ?3
    AND (r.status NOT IN ('ok', 'queued') OR r.parent IS NOT NULL) LIMIT 1"""
_RUNS = f"""SELECT r.run_id, r.parent, r.status, t.number, t.inputs,
    (SELECT min(started) FROM _attempts WHERE run = r.run), (SELECT max(started) FROM _attempts WHERE run = r.run)
    FROM _runs r LEFT JOIN _turns t ON t.run = r.run AND NOT t.is_answer WHERE {_IN_CONVERSATION} ORDER BY r.run"""
_EFFECTS = f"""SELECT r.run, r.run_id, s.span_id, s.path, s.kind, s.name, s.digest, s.request, s.once,
    s.output IS NULL OR a.status = 'tool-timeout', s.status = 'ok', s.identity
    FROM _runs r JOIN _spans s ON s.run = r.run JOIN _attempts a ON a.run = s.run AND a.span = s.n
    WHERE {_IN_CONVERSATION} AND (s.kind = 'tool' OR s.path LIKE '%/code') ORDER BY a.started, a.n"""


class Deed(NamedTuple):
    kind: str
    name: str
    request: str = ""  # a digest, which redaction does not change. Empty for any

    def may_be(self, other: Deed) -> bool:
        return (self.kind, self.request) == (other.kind, other.request) and may_be_same_tool(
            self.name, other.name
        )


class KeyOwner(NamedTuple):
    """The step from which an idempotency key is made."""

    span_id: str
    path: str
    run_id: str


class PastEffects(NamedTuple):
    need_approval: set[Deed]
    keys: dict[Deed, KeyOwner]


class _TurnRun(NamedTuple):
    """A turn, or a rerun of one."""

    turn: int
    inputs: str
    status: str
    began: float
    replied: float  # a rerun's reply never reaches the user


class _Effect(NamedTuple):
    run: int
    run_id: str
    span_id: str
    path: str
    kind: str
    name: str
    digest: str
    request: int | None
    is_once: bool
    is_in_doubt: bool
    has_succeeded: bool
    identity: int | None


def exact_deed(kind: str, name: str, request_digest: str) -> Deed:
    """A Step's request does not hold its inputs. Those of the turn tell it from others."""
    return Deed(kind, name, request_digest if kind == "tool" else "")


def loose_deed(kind: str, name: str, request: str) -> Deed:
    """The same for calls that differ only in case, spacing or the order of their arguments."""
    text = json.dumps(parse_if_json(request), sort_keys=True, ensure_ascii=False)
    return exact_deed(kind, name, digest("loose", "".join(text.casefold().split())))


def past_effects(record: RunReader) -> PastEffects:
    """They are the same for a turn and for its reruns, which have a guard of their own against each other."""
    store, row, none = record._store, record.row, PastEffects(set(), {})
    conversation = [row.session, row.name]
    if not row.session or not (row.attributes.turn or row.parent):
        return none
    is_resumed = record.has_begun or row.status in ("failed", "cancelled")
    if not (is_resumed or store.query(_TROUBLE, [*conversation, row.run])):
        return none
    runs = _read_runs(store.query(_RUNS, conversation))
    if not (own := runs.get(row.run_id)):
        return none
    effects = [
        (effect, run)
        for effect in map(_Effect._make, store.query(_EFFECTS, conversation))
        if (run := runs.get(effect.run_id)) and (effect.kind == "tool" or run.inputs == own.inputs)
    ]
    return PastEffects(_needing_approval(record, effects, own), dict(_passed_keys(effects, own)))


def _read_runs(rows: Sequence[Sequence[Any]]) -> dict[str, _TurnRun]:
    runs: dict[str, _TurnRun] = {}
    for run_id, parent, status, turn, inputs, first, last in rows:
        if turn:
            replied = last if last and status in FINISHED else math.inf
            runs[run_id] = _TurnRun(turn, inputs, status, first or math.inf, replied)
        elif parent in runs:
            runs[run_id] = runs[parent]._replace(status=status, replied=math.inf)
    return runs


def _is_open(effect: _Effect, run: _TurnRun, to: _TurnRun) -> bool:
    is_unknown = effect.is_in_doubt and run.status != "ok"
    return is_unknown or run.turn > to.turn or run.replied == math.inf or run.replied > to.began


def _needing_approval(
    record: RunReader, effects: Sequence[tuple[_Effect, _TurnRun]], own: _TurnRun
) -> set[Deed]:
    """An effect no longer counts once a person has let it be made again, and the user has been told."""
    found: set[Deed] = set()
    for effect, run in effects:
        if run.turn == own.turn or not (effect.is_once and (effect.has_succeeded or effect.is_in_doubt)):
            continue
        is_open = _is_open(effect, run, own)
        if not (is_open or found):
            continue
        request = read_text(record._store, effect.run, effect.request)[0]
        identity = parse_if_json(read_text(record._store, effect.run, effect.identity)[0])
        name = own_name(effect.name, identity if isinstance(identity, dict) else None)
        any_call = Deed(effect.kind, name)
        deeds = {exact_deed(effect.kind, name, effect.digest), loose_deed(effect.kind, name, request)}
        if is_open:
            found |= {*deeds, any_call} if effect.is_in_doubt else deeds
        elif not effect.is_in_doubt:
            found = {old for old in found if not any(map(old.may_be, (*deeds, any_call)))}
    return found


def _passed_keys(
    effects: Sequence[tuple[_Effect, _TurnRun]], own: _TurnRun
) -> Iterator[tuple[Deed, KeyOwner]]:
    """A turn's first such step takes the key of the latest one before it, if that one is open to the turn."""
    latest: dict[Deed, tuple[_Effect, _TurnRun]] = {}
    owners: dict[Deed, dict[int, tuple[KeyOwner, int]]] = {}  # by turn: the owner, and its turn

    def owner_for(deed: Deed, run: _TurnRun) -> tuple[KeyOwner, int] | None:
        by_turn, (effect, its_run) = owners[deed], latest[deed]
        return by_turn.get(run.turn) or (by_turn[its_run.turn] if _is_open(effect, its_run, run) else None)

    for effect, run in effects:
        if not effect.is_once:
            deed = exact_deed(effect.kind, effect.name, effect.digest)
            passed = owner_for(deed, run) if deed in latest else None
            itself = KeyOwner(effect.span_id, effect.path, effect.run_id), run.turn
            owners.setdefault(deed, {})[run.turn], latest[deed] = passed or itself, (effect, run)
    for deed in latest:
        if (owner := owner_for(deed, own)) and owner[1] != own.turn:
            yield deed, owner[0]
