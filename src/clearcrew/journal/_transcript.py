"""What was said in a session's turns."""

from __future__ import annotations

from typing import Any

from clearcrew.journal._store import Store


def read_transcript(store: Store, session: str) -> list[dict[str, Any]]:
    return store.query("SELECT * FROM runs WHERE session = ?", [session])
