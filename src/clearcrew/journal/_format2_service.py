"""Format 2's additions for servers and workers: a queued run's crashes, and the heartbeats of runs' owners."""

from __future__ import annotations

from clearcrew.journal._format1 import Database


def add_crashes_and_heartbeats(db: Database) -> None:
    for column in ("crashes", "progress"):
        db.execute(f"ALTER TABLE _queue ADD COLUMN {column} {db.types['integer']} DEFAULT 0")
    if db.dialect == "postgres":
        db.execute("CREATE TABLE _heartbeats (token text PRIMARY KEY, process text, seen timestamptz)")
