"""What each hand-off left out."""

from __future__ import annotations

from typing import Any

from clearcrew._analysis.flow import Graph, HandOff, Source
from clearcrew._matching import PhraseIndex, find_sentences, normalize_text
from clearcrew.journal import RunReader

CAVEAT = "This matches words, not meaning: a sentence that was reworded is listed as lost."


def lost(record: RunReader) -> dict[str, Any]:
    """For each finished hand-off, how much of each source survived, and the sentences that did not."""
    watch = list(record.row.attributes.watch)
    finished = [work for work in Graph(record).hand_offs if work.output is not None]
    return {
        "run_id": record.run_id,
        "caveat": CAVEAT,
        "watch": watch,
        "hand_offs": [_hand_off(work, watch) for work in finished],
    }


def _hand_off(work: HandOff, watch: list[str]) -> dict[str, Any]:
    traces = PhraseIndex(work.output or "")
    terms = {term: wanted for term in watch if (wanted := normalize_text(term))}
    return work.label | {
        "redone": work.redone,
        "receivers": [receiver.label for receiver in work.receivers],
        "sources": [_source(source, traces, terms) for source in work.sources],
    }


def _source(source: Source, traces: PhraseIndex, terms: dict[str, str]) -> dict[str, Any]:
    missing: list[dict[str, Any]] = []
    count = runs = survivors = 0
    for position, sentence in find_sentences(source.value):
        if not (found := traces.of(sentence)):
            continue
        count, runs, survivors = count + 1, runs + len(found), survivors + sum(found)
        # Every run has to be there: a long output holds most of a common sentence's phrases by chance.
        if not all(found):
            wording = normalize_text(sentence) if terms else ""
            watched = [term for term, wanted in terms.items() if wanted in wording]
            in_part = sum(found) * 2 >= len(found)
            missing.append({"position": position, "text": sentence, "watched": watched, "in_part": in_part})
    return {
        "id": source.id,
        "kind": source.kind,
        "name": source.name,
        "survived": survivors / runs if runs else None,
        "sentences": count,
        "lost": sorted(missing, key=lambda sentence: (not sentence["watched"], sentence["in_part"])),
    }
