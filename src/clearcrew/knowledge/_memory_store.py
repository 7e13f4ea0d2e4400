"""What a memory needs from its database."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from clearcrew.journal import MemoryFilter


class Remembered(NamedTuple):
    """One memory. What does not apply to it is empty."""

    text: str
    crew: str = ""
    scope: str = ""
    task: str = ""
    agent: str = ""
    run_id: str = ""
    created_at: str = ""


class MemoryStore(Protocol):
    """Only `keep` creates anything."""

    location: str

    def check(self) -> None: ...

    def keep(self, keys: Sequence[str], note: Remembered, texts: list[str], vectors: list[bytes]) -> None:
        """`keys` are the crew's, the scope's and the note's own. A second call with them does nothing."""

    def newest(self, which: MemoryFilter) -> list[Remembered]: ...

    def search(
        self, which: MemoryFilter, query: str, vector: bytes | None, results: int
    ) -> list[Remembered]: ...

    def forget(self, which: MemoryFilter) -> int: ...
