"""What the user has been told of each turn, where the library can speak only in reply to a message.

`_turns.told` is NULL for a turn whose caller sees to that. Otherwise it is empty at first, and then has a mark of the
questions or of the reply that the user was last given.
"""

from __future__ import annotations

from clearcrew._text import digest
from clearcrew.journal._reader import RunReader
from clearcrew.journal._resolve import pending_questions
from clearcrew.journal._rows import RunRow
from clearcrew.journal._turns import open_turns_before

_OWN_ROW = "run = ? AND NOT is_answer"
_REPLY = "reply:"


def note_questions_told(record: RunReader) -> None:
    _mark(record, _questions_mark(record))


def note_user_is_away(record: RunReader) -> None:
    """For a turn that goes on with nobody waiting for it."""
    record._store.query(f"UPDATE _turns SET told = '' WHERE {_OWN_ROW}", [record.row.run])


def note_reply_told(record: RunReader) -> None:
    _mark(record, _REPLY)


def has_untold_question(record: RunReader) -> bool:
    """Whether a turn asked its question while the user was away, so that no message can be its answer yet."""
    told = record._store.query(
        f"SELECT told FROM _turns WHERE {_OWN_ROW} AND told IS NOT NULL", [record.row.run]
    )
    return any(mark != _questions_mark(record) for (mark,) in told)


def _questions_mark(record: RunReader) -> str:
    return digest(*sorted(each.span_id for each in pending_questions(record) if each.waits_for == "answer"))


def take_untold_turns(record: RunReader, request: str, *, is_repeated: bool) -> list[RunReader]:
    """The earlier turns that ended while the user was away. Each goes to one request, and to its repeats."""
    store, row, mark = record._store, record.row, _REPLY + request
    still_open = ", ".join(f"{turn.run:d}" for turn in open_turns_before(store, row)) or "0"
    taken = store.query(
        f"""UPDATE _turns SET told = ? WHERE session = ? AND crew = ? AND number < ? AND run NOT IN ({still_open})
        AND (told NOT LIKE ? OR told = ?) RETURNING number, run""",
        [mark, row.session, digest(row.name), row.attributes.turn, f"{_REPLY}%", mark if is_repeated else ""],
    )
    rows = (row for _, run in sorted(taken) for row in store.select(RunRow, "WHERE run = ?", run))
    return [RunReader(store, row) for row in rows]


def _mark(record: RunReader, mark: str) -> None:
    change = f"UPDATE _turns SET told = ? WHERE {_OWN_ROW} AND told IS NOT NULL"
    record._store.query(change, [mark, record.row.run])
