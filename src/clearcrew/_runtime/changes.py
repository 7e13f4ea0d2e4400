"""Telling whether a run asks for what its record holds, and showing a person how it differs."""

from __future__ import annotations

import itertools
import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from clearcrew._json import Json, dumps
from clearcrew._runtime.config import RunConfig
from clearcrew._runtime.doubt import is_flow_method
from clearcrew._runtime.unvisited import linked_effects
from clearcrew._text import clip, conceal, digest, shared_prefix
from clearcrew._types import Message
from clearcrew.errors import RunChanged
from clearcrew.journal import Identity, RunReader, SpanRow, changed_fields, field_name, user_parts

_EFFECTS_NAMED = 10
_AROUND = 60  # characters shown on each side of a change
_COMPARED = 300  # words from the first change


class StepRequest(NamedTuple):
    """What a step asks for. Without an `identity`, `text` is all the user's, and must match exactly."""

    text: str
    messages: Sequence[Message] = ()
    identity: Identity | None = None
    inputs: Mapping[str, Json] | None = None  # those that `text` only names


def run_changed(record: RunReader, how: str) -> RunChanged:
    advice = "Undo the change"
    tasks = record.children_of(record.spans[0], "task") if record.spans else []
    if tasks and not any(is_flow_method(step) for step in record.children[tasks[0].span_id]):
        command = f"clearcrew replay {record.run_id} --from TASK"
        advice += f", or go on with `{command}`, which repeats no side effect unasked"
    return RunChanged(f"This is not what run {record.run_id} did: {how}\n  {advice}.{name_effects(record)}")


def name_effects(record: RunReader) -> str:
    """A sentence to append, on what starting afresh would repeat. It is empty if there is nothing."""
    counts: Counter[str] = Counter()
    for each in record.lineage():
        names: Counter[str] = Counter()
        for span in each.spans:
            has_begun = span.once and each.attempts_of[span.n] and span.status != "skipped"
            names.update([span.name] if has_begun else linked_effects(each, span))
        counts += names
    if not counts:
        return ""
    named = [name if n == 1 else f"{name} ({n:,} times)" for name, n in counts.items()][:_EFFECTS_NAMED]
    more = f" and {len(counts) - len(named):,} more" if len(counts) > len(named) else ""
    return f"\n  It has run {', '.join(named)}{more}. Starting afresh would repeat their side effects."


def definition_change(record: RunReader, config: RunConfig) -> str | None:
    """How the crew's texts or the inputs differ from the recorded ones, or None."""
    attributes = record.row.attributes
    if attributes.digest == digest(config.inputs, config.fingerprint):
        return None
    fingerprint = record.text(attributes.fingerprint)
    if fingerprint != config.fingerprint:
        return f"the crew has changed:\n  {show_difference(fingerprint, config.fingerprint)}"
    old, new = json.loads(record.text(attributes.inputs) or "{}"), json.loads(config.inputs)
    for name in old | new:
        if old.get(name) != new.get(name):
            return f"the input {name!r} has changed:\n  {show_difference(dumps(old.get(name)), dumps(new.get(name)))}"
    return f"the inputs have changed:\n  {show_difference(dumps(old), dumps(new))}"


def step_change(record: RunReader, old: SpanRow, step: StepRequest) -> str | None:
    """How a step whose digest differs from the recorded one has changed. None if only the library's words did."""
    recorded = record.identity_of(old)
    if recorded is None:
        return show_difference(record.text(old.request), step.text)
    fields = changed_fields(recorded, step.identity or {})
    if not fields:
        return None
    if step.messages:
        messages = record.messages(old)
        if change := _text_change(messages, step.messages, fields):
            return change
        if record.text(old.request) == step.text:
            return first_difference(messages, step.messages) or "in an image"
    return show_difference(record.text(old.request), step.text)


def _text_change(recorded: Sequence[Message], now: Sequence[Message], fields: Sequence[str]) -> str | None:
    """The first message in which the text of a changed field differs. The library's wording may differ too."""

    def changed_text(message: Message) -> str:
        parts = (part for part in user_parts(message) if field_name(part.kind, part.source) in fields)
        return "".join(part.text for part in parts)

    for position, (old, new) in enumerate(zip(recorded, now, strict=False), 1):
        before, after = changed_text(old), changed_text(new)
        if before and after and before != after:
            return f"message {position} ({new.role}): {show_difference(before, after)}"
    return None


def first_difference(recorded: Sequence[Message], now: Sequence[Message]) -> str | None:
    pairs = itertools.zip_longest(recorded, now, fillvalue=Message("user", ""))
    for position, (old, new) in enumerate(pairs, 1):
        if old.transcript != new.transcript:
            return f"message {position} ({new.role}): {show_difference(old.transcript, new.transcript)}"
    return None


def show_difference(recorded: str, now: str) -> str:
    """The first change, word by word: [-recorded-]{+now+}."""
    import difflib

    recorded, now = conceal(recorded), conceal(now)  # a secret that is cut into words would not be known
    if recorded == now:
        return "a key, or text that is redacted"
    start = shared_prefix(recorded, now)
    start -= len(re.findall(r"\w*$", recorded[max(start - _AROUND, 0) : start])[0])
    old, new = (
        re.findall(r"\w+|\W", text[start : start + _COMPARED * 20])[:_COMPARED] for text in (recorded, now)
    )
    shown = ["…" if start > _AROUND else "", recorded[max(start - _AROUND, 0) : start]]
    for change, a, b, c, d in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        removed, added = "".join(old[a:b]), "".join(new[c:d])
        if change != "equal":
            shown += [f"[-{removed}-]" if removed else "", f"{{+{added}+}}" if added else ""]
        elif len(removed) <= _AROUND:
            shown.append(removed)
        else:
            shown.append(f"{removed[:_AROUND]}…")
            break
    return clip("".join(shown).replace("\n", "↵"), 600)
