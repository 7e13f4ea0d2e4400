"""Format 2's changes for servers and workers."""

from __future__ import annotations

from functools import partial

from clearcrew._json import dumps, parse_if_json
from clearcrew.journal._dedup import unfold
from clearcrew.journal._format1 import Database, stored_text

_RESULTS = """SELECT s.data FROM _spans s JOIN _texts t ON t.run = s.run AND t.n = s.data
    WHERE s.run = ? AND s.parent_id IS NULL AND t.text LIKE '%"values":%' """


def add_crashes_and_heartbeats(db: Database) -> None:
    for column in ("crashes", "progress"):
        db.execute(f"ALTER TABLE _queue ADD COLUMN {column} {db.types['integer']} DEFAULT 0")
    if db.dialect == "postgres":
        db.execute(
            "CREATE TABLE _heartbeats (token text PRIMARY KEY, process text, seen timestamptz, pooled boolean)"
        )


def upgrade_result(db: Database, run: int) -> None:
    """Format 1 stored the values of a submitted crew's tasks beside its result. They move into the tasks' outputs."""
    read = partial(stored_text, db, run)
    for (number,) in db.execute(_RESULTS, [run]):
        result = parse_if_json(unfold(read(number), read))
        try:
            values, outputs = result.pop("values"), result["typed"]["value"]["tasks_output"]
            if isinstance(values, list):  # else they could not be recorded
                for output, value in zip(outputs, values, strict=True):
                    output["value"]["_value"] = value
        except (AttributeError, LookupError, TypeError, ValueError):  # a flow's result, or a redacted one
            continue
        db.execute("UPDATE _texts SET text = ? WHERE run = ? AND n = ?", [dumps(result), run, number])
