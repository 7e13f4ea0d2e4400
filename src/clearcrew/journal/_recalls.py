"""Blanking a forgotten memory where other runs recalled it. Those runs are other people's, so they stay."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clearcrew._json import dumps, parse_if_json
from clearcrew._text import digest
from clearcrew.journal._identity import LAYOUT, field_name
from clearcrew.journal._reader import RunReader
from clearcrew.journal._rows import RunRow, TextRow
from clearcrew.journal._store import Store
from clearcrew.journal._texts import read_text

_SEARCHES = (
    "SELECT run, output FROM _spans WHERE kind = 'retrieval' AND name = 'memory' AND output IS NOT NULL"
)
_ORIGIN = " in run "
_LABEL = "memory: "  # begins the source of a recalled passage in a prompt
_DISTINCTIVE = 16  # characters. A shorter passage, such as "ok", is blanked only where its source labels it
_BLANK = "#"


class RecalledPassage(NamedTuple):
    source: str  # "TASK in run ID"
    text: str


class Recalls(NamedTuple):
    sources: set[str]  # the digests of the ids of the runs whose memories go
    rows: dict[int, RunRow]  # the runs that stay, and had recalled one of those
    passages: dict[int, set[RecalledPassage]]


def find_recalls(store: Store, forgotten: set[str], removed: Sequence[RunRow]) -> Recalls:
    """`forgotten` are digests of ids. A run that repeated what it recalled of those loses its memories too."""
    searches: defaultdict[str, set[tuple[int, int]]] = defaultdict(set)  # by the digest of what they found
    gone = {row.run for row in removed}
    for run, output in store.query(_SEARCHES) if forgotten and store.exists() else ():
        for source, _ in () if run in gone else _found_by(store, run, output):
            searches[source].add((run, output))
    recalls, unread = Recalls(set(forgotten), {}, defaultdict(set)), list(forgotten)
    while unread:
        source = unread.pop()
        for run, output in searches[source]:
            for row in store.select(RunRow, "WHERE run = ?", run):
                passages = {passage for key, passage in _found_by(store, run, output) if key == source}
                recalls.rows[run] = row
                recalls.passages[run] |= passages
                if (key := digest(row.run_id)) not in recalls.sources and _has_remembered(
                    store, row, passages
                ):
                    recalls.sources.add(key)
                    unread.append(key)
    return recalls


def _found_by(store: Store, run: int, output: int) -> Iterator[tuple[str, RecalledPassage]]:
    """A search's passages, each with the digest of its run's id."""
    found = parse_if_json(read_text(store, run, output)[0])
    for source, text, *_ in found if isinstance(found, list) else ():
        for place in re.finditer(_ORIGIN, source):  # a task's name or an id may hold these words too
            yield digest(source[place.end() :]), RecalledPassage(source, text)


def _has_remembered(store: Store, row: RunRow, recalls: set[RecalledPassage]) -> bool:
    """Whether a run stored one of these passages as a memory of its own, because its model repeated it."""
    record = RunReader(store, row)
    steps = [span for span in record.spans if (span.kind, span.name) == ("retrieval", "remember")]
    passages = [text for _, text in recalls if len(text) >= _DISTINCTIVE]
    return any(passage in record.text(step.request) for step in steps for passage in passages)


def blank_recalls(store: Store, run: int, recalls: set[RecalledPassage]) -> None:
    """In a transaction: overwrite the passages in a run's texts.

    Every text keeps its length, since parts and request bodies refer to places in it. A resumed run may use a
    blanked search. Any other result that held a passage is marked as redacted, as it would now be wrong.
    """
    rows = store.select(TextRow, "WHERE run = ?", run)
    stored = {row.n: row.text for row in rows if row.text is not None}
    documents = _documents(store, run)
    identities = {n for (n,) in store.query("SELECT identity FROM _spans WHERE run = ?", [run])}
    searches = {n for _, n in store.query(f"{_SEARCHES} AND run = ?", [run])}
    blanked = dict(stored)
    for row in rows:
        numbers = json.loads(row.pieces) if row.pieces else [row.n]
        whole = "".join(stored[n] for n in numbers)
        if row.n in identities:
            edits = list(_identity_edits(whole, recalls))
        else:
            places = _places(whole, recalls, is_json=row.n in documents)
            edits = [(start, _BLANK * (end - start)) for start, end in places]
        for start, new in edits:
            for n in numbers:
                first, last = max(start, 0), min(start + len(new), len(stored[n]))
                if first < last:
                    blanked[n] = blanked[n][:first] + new[first - start : last - start] + blanked[n][last:]
                start -= len(stored[n])
    changed = {n for n in stored if blanked[n] != stored[n]}
    for row in rows:
        if row.n in changed or changed.intersection(json.loads(row.pieces or "[]")):
            is_lost = bool(row.redacted or row.gaps or row.n not in searches)
            change = "UPDATE _texts SET text = ?, redacted = ?, gaps = NULL WHERE run = ? AND n = ?"
            store.query(change, [blanked.get(row.n), is_lost, run, row.n])
    for source in {recall.source for recall in recalls}:  # it has the forgotten run's id
        old, new = (dumps(_LABEL + each) for each in (source, _BLANK * len(source)))
        store.query("UPDATE _messages SET parts = replace(parts, ?, ?) WHERE run = ?", [old, new, run])


def _identity_edits(identity: str, recalls: set[RecalledPassage]) -> Iterator[tuple[int, str]]:
    """Take the passages out of a call's identity. Under another layout, only its other fields are compared."""
    for recall in recalls:
        field = field_name("context", _LABEL + recall.source)
        if found := re.search(rf'"{field}":"\w*"', identity):
            yield found.start(), '"":""'.ljust(len(found[0]))
            if layout := re.search(rf'"layout":"({LAYOUT})"', identity):
                yield layout.start(1), _BLANK * len(LAYOUT)


def _documents(store: Store, run: int) -> set[int]:
    """The texts that readers parse. In them, a passage that is JSON itself must not be taken for structure."""
    rows = store.query("SELECT data, attributes FROM _spans WHERE run = ?", [run])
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
