"""Which of the hand-offs that left a text out are to blame for that.

A label is not meant to carry the text that it was made from, so it is blamed only where nothing else can be.
_viewer/page/source.js has these rules too, for an exported page.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from clearcrew._analysis.graph import DataFlowGraph, HandOff


def find_blamed(
    graph: DataFlowGraph, dropped: Sequence[HandOff], received: set[HandOff], *, in_answer: bool
) -> list[HandOff]:
    """A drop that deprived no later hand-off, nor the answer, was made good another way and is left out."""
    labels = {hand_off for hand_off in dropped if hand_off.gave_label}
    latest = {_latest(received), _latest(received - labels)}

    def has_effect(hand_off: HandOff) -> bool:
        if hand_off.span.kind == "call":  # plain code does not say who reads a reply
            return hand_off in latest and not in_answer
        if hand_off.receivers:
            return not received.issuperset(hand_off.receivers)
        return not hand_off.redone and not in_answer

    suspects = list(filter(has_effect, dropped))
    blamed = (set(suspects) - labels) | only_ways(graph, dropped, received)
    if blamed or in_answer or any(hand_off.output is None for hand_off in received):
        return [hand_off for hand_off in dropped if hand_off in blamed]
    # Nothing but labels left it out, and no work that has it is still to finish.
    nearest = [each for each in suspects if graph.writers & {each, *deprived_by([each], received)}]
    return nearest or suspects


def only_ways(graph: DataFlowGraph, dropped: Sequence[HandOff], received: set[HandOff]) -> set[HandOff]:
    """The labels that were a text's only way to a hand-off which wrote an answer in prose without it."""
    by_prose = deprived_by((hand_off for hand_off in dropped if not hand_off.gave_label), received)
    return {
        label
        for label in dropped
        if label.gave_label
        and any(not each.gave_label for each in (deprived_by([label], received) & graph.writers) - by_prose)
    }


def deprived_by(dropped: Iterable[HandOff], received: set[HandOff]) -> set[HandOff]:
    """The later hand-offs that could have had a text from these, and had it from nowhere."""
    deprived: set[HandOff] = set()
    waiting = [later for hand_off in dropped for later in hand_off.receivers]
    while waiting:
        later = waiting.pop()
        if later not in deprived and later not in received:
            deprived.add(later)
            waiting += later.receivers
    return deprived


def _latest(hand_offs: Iterable[HandOff]) -> HandOff | None:
    return max(hand_offs, key=lambda hand_off: hand_off.span.n, default=None)
