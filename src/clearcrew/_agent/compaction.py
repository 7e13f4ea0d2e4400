"""Making room in a tool loop that has outgrown the model's context.

Providers refuse edited history, so this starts a new conversation. It needs no model, and so cannot invent.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from clearcrew._agent import words
from clearcrew._text import clip
from clearcrew._types import Message

_SHORTEST = 200  # characters left of any result


class Compacted(NamedTuple):
    messages: list[Message]
    results: list[Message]  # as they now stand, should there be a next time
    cut: int  # characters
    cut_unseen: bool


def compact(messages: Sequence[Message], earlier: Sequence[Message]) -> Compacted | None:
    """All that the agent was told, verbatim, and then its tool results at half their size, the oldest cut first."""
    results = [*earlier, *(message for message in messages if message.role == "tool")]
    to_cut = sum(len(result.content) for result in results) // 2
    shortened, cut = [], 0
    for result in results:
        keep = max(len(result.content) - (to_cut - cut), _SHORTEST)
        if keep + len(words.CUT) < len(result.content):
            cut += len(result.content) - keep
            result = Message("tool", result.content[:keep] + words.CUT, answers=result.answers)
        shortened.append(result)
    if not cut:
        return None
    told = [m for m in messages if m.role in ("system", "user") and not m.content.startswith(words.SO_FAR)]
    log = "".join(
        f"\n\n{r.answers.name}({clip(r.answers.arguments)}):\n{r.content}" for r in shortened if r.answers
    )
    last_reply = max((n for n, message in enumerate(messages) if message.role == "assistant"), default=-1)
    unseen = [message for message in messages[last_reply + 1 :] if message.role == "tool"]
    cut_unseen = any(not any(message is kept for kept in shortened) for message in unseen)
    return Compacted([*told, Message("user", words.SO_FAR + log)], shortened, cut, cut_unseen)
