"""Finding runs by a word. The comparing is done here, as both databases know the case of ASCII letters only."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

from clearcrew._json import dumps
from clearcrew.journal._store import Store
from clearcrew.journal._texts import read_text

_AT_ONCE = 50  # runs, whose inputs may each be large
_ROOT_TEXTS = """SELECT s.run, t.n, t.text FROM _runs r
    JOIN _spans s ON s.run = r.run AND s.n = (SELECT min(n) FROM _spans WHERE run = r.run)
    JOIN _texts t ON t.run = s.run AND t.n IN (s.request, s.output) WHERE r.run IN ({})"""


def search_runs(store: Store, text: str, where: str, values: Sequence[Any], order: str) -> Iterator[int]:
    """The keys of the runs that pass `where` and hold `text` in their id, name, inputs or answer."""
    wanted = {_fold(text), _fold(dumps(text)[1:-1])}  # inputs are JSON, which escapes a quote

    def holds(candidate: str) -> bool:
        folded = _fold(candidate)
        return any(spelling in folded for spelling in wanted)

    runs = store.query(f"SELECT run, run_id, name FROM _runs WHERE {where} ORDER BY run {order}", values)
    for start in range(0, len(runs), _AT_ONCE):
        page = runs[start : start + _AT_ONCE]
        texts = store.query(_ROOT_TEXTS.format(", ".join(f"{run:d}" for run, _, _ in page)))
        found = {run for run, n, whole in texts if holds(whole or read_text(store, run, n)[0])}
        yield from (run for run, run_id, name in page if run in found or holds(f"{run_id} {name}"))


def _fold(text: str) -> str:
    """The same for any case, and for an accent that is a character of its own. Turkish has four letters i."""
    if text.isascii():
        return text.lower()
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    return folded.replace("i\u0307", "i").replace("\u0131", "i")
