"""Finding runs by a word. The comparing is done here, as both databases know the case of ASCII letters only."""

from __future__ import annotations

import itertools
import unicodedata
from collections.abc import Iterator

from clearcrew._json import dumps
from clearcrew.journal._rows import RunRow
from clearcrew.journal._store import Store
from clearcrew.journal._texts import read_text

_AT_ONCE = 50  # runs, whose inputs may each be large
_ROOT_TEXTS = """SELECT s.run, t.n, t.text FROM _runs r
    JOIN _spans s ON s.run = r.run AND s.n = (SELECT min(n) FROM _spans WHERE run = r.run)
    JOIN _texts t ON t.run = s.run AND t.n IN (s.request, s.output) WHERE r.run IN ({})"""


def search_runs(store: Store, text: str, rows: Iterator[RunRow]) -> Iterator[RunRow]:
    """Those of the runs that hold `text` in their id, name, inputs or answer."""
    wanted = {_fold(text), _fold(dumps(text)[1:-1])}  # inputs are JSON, which escapes a quote

    def holds(candidate: str) -> bool:
        folded = _fold(candidate)
        return any(spelling in folded for spelling in wanted)

    while page := list(itertools.islice(rows, _AT_ONCE)):
        texts = store.query(_ROOT_TEXTS.format(", ".join(f"{row.run:d}" for row in page)))
        found = {run for run, n, whole in texts if holds(whole or read_text(store, run, n)[0])}
        yield from (row for row in page if row.run in found or holds(f"{row.run_id} {row.name}"))


def _fold(text: str) -> str:
    """The same for any case, and for an accent that is a character of its own. Turkish has four letters i."""
    if text.isascii():
        return text.lower()
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    return folded.replace("i\u0307", "i").replace("\u0131", "i")
