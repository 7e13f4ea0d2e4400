"""Blanking a forgotten memory where other runs recalled it. Those runs are other people's, so they stay."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from clearcrew._json import dumps, parse_if_json
from clearcrew.journal._reader import RunReader
from clearcrew.journal._rows import RunRow, TextRow
from clearcrew.journal._store import Store
from clearcrew.journal._texts import read_text

_SEARCHES = (
    "SELECT run, output FROM _spans WHERE kind = 'retrieval' AND name = 'memory' AND output IS NOT NULL"
)
_ORIGIN = " in run "
_DISTINCTIVE = 16  # characters. A shorter passage, such as "ok", is blanked only where its source labels it
_BLANK = "#"


class RecalledPassage(NamedTuple):
    source: str  # "TASK in run ID"
    text: str


def find_recalls(store: Store, is_forgotten: Callable[[str], bool]) -> dict[int, set[RecalledPassage]]:
    """What each run recalled of the forgotten runs' memories, by the run's key."""
    recalls: dict[int, set[RecalledPassage]] = {}
    for run, output in store.query(_SEARCHES):
        found = parse_if_json(read_text(store, run, output)[0])
        for source, text, *_ in found if isinstance(found, list) else ():
            places = re.finditer(_ORIGIN, source)  # a task's name or an id may hold these words too
            if any(is_forgotten(source[place.end() :]) for place in places):
                recalls.setdefault(run, set()).add(RecalledPassage(source, text))
    return recalls


def has_remembered(store: Store, row: RunRow, recalls: set[RecalledPassage]) -> bool:
    """Whether a run stored one of these passages as a memory of its own, because its model repeated it."""
    record = RunReader(store, row)
    steps = [span for span in record.spans if (span.kind, span.name) == ("retrieval", "remember")]
    passages = [text for _, text in recalls if len(text) >= _DISTINCTIVE]
    return any(passage in record.text(step.request) for step in steps for passage in passages)


def blank_recalls(store: Store, run: int, recalls: set[RecalledPassage]) -> None:
    """In a transaction: overwrite the passages in a run's texts, and mark those texts as redacted.

    Every text keeps its length, since parts and request bodies refer to places in it.
    """
    rows = store.select(TextRow, "WHERE run = ?", run)
    stored = {row.n: row.text for row in rows if row.text is not None}
    documents = _documents(store, run)
    blanked = dict(stored)
    for row in rows:
        numbers = json.loads(row.pieces) if row.pieces else [row.n]
        whole = "".join(stored[n] for n in numbers)
        for start, end in _places(whole, recalls, is_json=row.n in documents):
            for n in numbers:
                first, last = max(start, 0), min(end, len(stored[n]))
                if first < last:
                    blanked[n] = blanked[n][:first] + _BLANK * (last - first) + blanked[n][last:]
                start, end = start - len(stored[n]), end - len(stored[n])
    changed = {n for n in stored if blanked[n] != stored[n]}
    for row in rows:
        if row.n in changed or changed.intersection(json.loads(row.pieces or "[]")):
            change = "UPDATE _texts SET text = ?, redacted = ?, gaps = NULL WHERE run = ? AND n = ?"
            store.query(change, [blanked.get(row.n), True, run, row.n])


def _documents(store: Store, run: int) -> set[int]:
    """The texts that readers parse. In them, a passage that is JSON itself must not be taken for structure."""
    rows = store.query("SELECT data, identity, attributes FROM _spans WHERE run = ?", [run])
    rows += store.query("SELECT extra FROM _messages WHERE run = ?", [run])
    return {number for row in rows for number in row}


def _places(whole: str, recalls: set[RecalledPassage], *, is_json: bool) -> Iterator[tuple[int, int]]:
    for recall in recalls:
        for text in _spellings(recall.text)[is_json:]:
            if len(recall.text) >= _DISTINCTIVE:
                yield from (found.span() for found in re.finditer(re.escape(text), whole))
        labelled = "|".join(map(re.escape, _spellings(recall.text)[::-1]))
        for source in _spellings(recall.source):
            # Between the two stand only the quotes and the line break of a list or a prompt's block.
            for found in re.finditer(rf'({re.escape(source)})(?:(?:","|">\n|\\">\\n)({labelled}))?', whole):
                yield from (found.span(1), found.span(2))


def _spellings(text: str) -> Sequence[str]:
    """As it is, inside JSON, and inside JSON that is itself a string in JSON."""
    escaped = dumps(text)[1:-1]
    return text, escaped, dumps(escaped)[1:-1]
