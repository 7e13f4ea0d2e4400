"""What a memory needs from its database."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol


class Remembered(NamedTuple):
    """One memory. What does not apply to it is empty."""

    text: str
    crew: str = ""
    scope: str = ""
    task: str = ""
    agent: str = ""
    run_id: str = ""
    created_at: str = ""


COLUMNS = ", ".join(Remembered._fields)


class Where(NamedTuple):
    """A condition on memories, in SQL that both databases take."""

    sql: str
    parameters: Sequence[str | None]


class MemoryStore(Protocol):
    """Only `keep` creates anything."""

    location: str

    def check(self) -> None: ...

    def keep(self, keys: Sequence[str], note: Remembered, texts: list[str], vectors: list[bytes]) -> None:
        """`keys` are the crew's, the scope's and the note's own. A second call with them does nothing."""

    def newest(self, where: Where) -> list[Remembered]: ...

    def search(self, where: Where, query: str, vector: bytes | None, results: int) -> list[Remembered]: ...

    def forget(self, where: Where) -> int: ...
