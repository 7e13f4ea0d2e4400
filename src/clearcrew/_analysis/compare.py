"""Two runs side by side."""

from __future__ import annotations

import difflib
import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from clearcrew._analysis.cost import TokenChange, find_growth, measure_cost
from clearcrew._text import shared_prefix
from clearcrew.journal import RunReader, SpanRow

_MOST_PROMPTS = 40
_MOST_TOKEN_CHANGES = 20
_MOST_WORDS = 3000
_AROUND = 160  # characters kept on each side of a change


class DiffPiece(NamedTuple):
    kind: Literal["same", "gone", "come"]
    text: str


@dataclass(frozen=True, slots=True)
class PromptChange:
    agent: str | None
    task: str | None
    call: int | None
    before: str | None  # the id of the call's span in the earlier run, if that run made the call
    after: str | None
    diff: list[DiffPiece]


@dataclass(frozen=True, slots=True)
class RunComparison:
    same: int  # calls that asked exactly the same in both runs
    changed: int  # conversations that differ
    growth: list[TokenChange]
    answer: list[DiffPiece]
    prompts: list[PromptChange]


def compare_runs(before: RunReader, after: RunReader) -> RunComparison:
    """Calls are paired by their path. Of each conversation, only the first change is shown."""
    old_calls = {call.path: call for call in before.calls}
    new_calls = {call.path: call for call in after.calls}
    first_changes: dict[tuple[int | None, int | None], str] = {}  # a path for each pair of conversations
    same = 0
    for path in old_calls | new_calls:
        old, new = old_calls.get(path), new_calls.get(path)
        if old and new and old.digest == new.digest:
            same += 1
        else:
            conversations = old.conversation if old else None, new.conversation if new else None
            first_changes.setdefault(conversations, path)
    prompts = []
    for path in list(first_changes.values())[:_MOST_PROMPTS]:
        old, new = old_calls.get(path), new_calls.get(path)
        call = old or new_calls[path]
        old_id, new_id = old.span_id if old else None, new.span_id if new else None
        diff = _diff_words(_prompt_text(before, old), _prompt_text(after, new))
        prompts.append(PromptChange(call.agent, call.task, call.call, old_id, new_id, diff))
    return RunComparison(
        same=same,
        changed=len(first_changes),
        growth=find_growth(measure_cost([before]), measure_cost([after]))[:_MOST_TOKEN_CHANGES],
        answer=_diff_words(before.output, after.output),
        prompts=prompts,
    )


def _prompt_text(record: RunReader, call: SpanRow | None) -> str:
    if call is None:
        return ""
    messages = [f"{message.role}: {message.transcript}" for message in record.messages(call)]
    return "\n\n".join([*messages, record.text(call.request)])


def _diff_words(old: str, new: str) -> list[DiffPiece]:
    """Long pieces are shortened."""
    start = max(old.rfind(" ", 0, shared_prefix(old, new)), 0)
    lead = old[:start]
    if len(lead) > _AROUND:
        lead = f"… {lead[-_AROUND:]}"
    pieces = [DiffPiece("same", lead)]
    old_words, new_words = (re.findall(r"\s*\S+|\s+", text[start:]) for text in (old, new))
    matcher = difflib.SequenceMatcher(None, old_words[:_MOST_WORDS], new_words[:_MOST_WORDS])
    for change, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        gone, come = "".join(old_words[old_start:old_end]), "".join(new_words[new_start:new_end])
        if change == "equal":
            pieces.append(DiffPiece("same", gone))
        else:
            pieces += [DiffPiece("gone", gone), DiffPiece("come", come)]
    if max(len(old_words), len(new_words)) > _MOST_WORDS:
        pieces.append(DiffPiece("same", " … (the rest is not compared)"))
    return [_shorten(piece) for piece in pieces if piece.text]


def _shorten(piece: DiffPiece) -> DiffPiece:
    kept = _AROUND if piece.kind == "same" else _AROUND * 10
    if len(piece.text) <= kept * 3:
        return piece
    return DiffPiece(piece.kind, f"{piece.text[:kept]} … {piece.text[-kept:]}")
