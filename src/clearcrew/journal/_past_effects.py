"""The side effects of a conversation's other turns that a turn must not repeat unasked."""

from __future__ import annotations

from typing import NamedTuple

from clearcrew._text import digest
from clearcrew.journal._reader import RunReader
from clearcrew.journal._rows import FINISHED

_TURNS = "FROM _turns t JOIN _runs r ON r.run = t.run"
_IN_CONVERSATION = "t.session = ?1 AND t.crew = ?2 AND NOT t.is_answer"
_FIRST_TROUBLE = (
    f"SELECT min(t.number) {_TURNS} WHERE {_IN_CONVERSATION} AND t.number < ?3 AND r.status != 'ok'"
)
_EFFECTS = f"""SELECT t.number, r.status, t.inputs, s.kind, s.name, s.digest,
    s.output IS NULL OR a.status = 'tool-timeout'
    {_TURNS} JOIN _spans s ON s.run = r.run JOIN _attempts a ON a.run = s.run AND a.span = s.n
    WHERE {_IN_CONVERSATION} AND t.number >= ?3 AND s.once AND (s.kind = 'tool' OR s.path LIKE '%/code')
    AND (s.output IS NULL OR s.status = 'ok' OR a.status = 'tool-timeout') ORDER BY t.number, a.n"""


class PastEffect(NamedTuple):
    kind: str
    name: str
    request: str = ""  # its digest, which redaction does not change. Empty for any


def past_effects(turn: RunReader) -> set[PastEffect]:
    """What an earlier turn did without the user being told, and what a later turn has done in this one's place.

    A Step runs in every turn, so it counts only for a turn with the same inputs. An effect no longer counts once a
    person has let it be made again.
    """
    store, row, own = turn._store, turn.row, turn.row.attributes.turn or 0
    conversation = [row.session, digest(row.name)]
    [(first,)] = store.query(_FIRST_TROUBLE, [*conversation, own]) if own > 1 else [(None,)]
    if first is None and not (turn.has_begun or row.status in ("failed", "cancelled")):
        return set()
    found: set[PastEffect] = set()
    for number, status, inputs, kind, name, request, is_in_doubt in store.query(
        _EFFECTS, [*conversation, first or own]
    ):
        if number == own or (kind != "tool" and inputs != row.attributes.submitted):
            continue
        any_call = PastEffect(kind, name)
        effect = any_call if is_in_doubt or kind != "tool" else PastEffect(kind, name, request)
        if number > own or status not in FINISHED or (is_in_doubt and status != "ok"):
            found.add(effect)
        elif not is_in_doubt:
            found -= {effect, any_call}
    return found
