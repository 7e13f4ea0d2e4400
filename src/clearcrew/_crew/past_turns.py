"""A session's earlier turns as messages."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import clearcrew._prompts as prompts
from clearcrew._crew.chat import MESSAGES, as_message, earlier_messages
from clearcrew._crew.images import files_read_by
from clearcrew._crew.inputs import Inputs
from clearcrew._json import Json, parse_if_json, to_text
from clearcrew._runtime.budget import Budget
from clearcrew._runtime.doubt import is_tool_or_step
from clearcrew._runtime.scope import Scope
from clearcrew._text import clip
from clearcrew.errors import SetupError
from clearcrew.journal import FINISHED, PastTurn, RunReader, SpanRow, ThreadMessage

_MOST_CALLS_LISTED = 20
_LONGEST_REPEATED = 200  # characters of an input that the next turn has too
_REFUSALS = "bad-request", "context-overflow", "refused"


class Reader(NamedTuple):
    """The agents that read the same inputs."""

    names: Sequence[str]
    message: str | None  # the one that is the user's message, if that is known
    inputs: Mapping[str, Json]  # of this kickoff
    kickoff: Scope | None  # set if a flow's method made it


class _Said(NamedTuple):
    turn: PastTurn
    inputs: Mapping[str, Json]
    reply: str | None


def to_messages(
    summary: list[ThreadMessage], turns: Sequence[PastTurn], reader: Reader
) -> list[ThreadMessage]:
    messages, said = list(summary), [_what_was_said(turn, reader) for turn in turns]
    values = [*(each.inputs for each in said), reader.inputs]
    constant = {name for name in reader.names if all(each.get(name) == values[-1][name] for each in values)}
    for each, following in zip(said, values[1:], strict=True):
        turn, present = each.turn, [name for name in reader.names if name in each.inputs]
        if turn.answer is None and not _reached_a_model(turn.record):
            messages.append(ThreadMessage(turn.number, "user", prompts.LEFT_OUT))
            messages.append(_reply(each))
            continue
        try:
            given = [message for message in earlier_messages(turn.inputs) if message.role != "system"]
        except SetupError:  # a redact hook has changed an image's address
            given, _ = [], turn.inputs.pop(MESSAGES)
        if given:
            messages = [ThreadMessage(turn.number, m.role, m.content, m.images) for m in given]
        if present:
            names = [
                n for n in present if n == reader.message or not _is_repeated(n, each, following, constant)
            ]
            messages += [*_request(each, names), _reply(each)]
    return messages


def _what_was_said(turn: PastTurn, reader: Reader) -> _Said:
    """Of a flow's turn, only what its code gave to a crew counts: it may have masked or withheld the rest."""
    if not reader.kickoff:
        return _Said(turn, turn.inputs, turn.answer)
    own = reader.kickoff.span
    fitting = [each for each in turn.kickoffs if not each.inputs.keys().isdisjoint(reader.names)]
    if not fitting:
        return _Said(turn, {}, turn.answer)
    chosen = max(fitting, key=lambda each: (each.crew == own.name, each.method == own.task))  # the first such
    if isinstance(parse_if_json(turn.answer or ""), dict | list):  # it may hold what no user is shown
        return _Said(turn, chosen.inputs, chosen.output if chosen.crew == own.name else "")
    return _Said(turn, chosen.inputs, turn.answer)


def _is_repeated(name: str, said: _Said, following: Mapping[str, Json], constant: set[str]) -> bool:
    """Whether an input is something like a policy, which the reader gets again in any case."""
    value = said.inputs[name]
    return name in constant or (value == following.get(name) and len(to_text(value)) > _LONGEST_REPEATED)


def _reached_a_model(record: RunReader) -> bool:
    """A message that the user's code stopped must stay stopped. One that a provider refused would fail every turn."""
    calls = [call for call in record.calls if call.purpose not in ("summary", "embedding")]
    was_sent = any(record.attempts_of[call.n] for call in calls)
    return was_sent and not any(finding.code in _REFUSALS for finding in record.findings[-1:])


def was_too_long(turn: PastTurn, budget: Budget) -> bool:
    """Whether a turn failed in a way that every later one would, with as long a history."""
    codes = ["context-overflow", *(["budget"] if budget.tokens or budget.usd else [])]
    return turn.answer is None and any(each.code in codes for each in turn.record.findings[-1:])


def _request(said: _Said, names: Sequence[str]) -> Iterator[ThreadMessage]:
    turn = said.turn
    attached = {MESSAGES: turn.inputs[MESSAGES]} if MESSAGES in turn.inputs else {}
    shown = Inputs({name: said.inputs[name] for name in names} | attached)
    text, images = as_message(shown, names) if names else (prompts.SAME_REQUEST, [])
    if turn.record.row.attributes.typed_inputs:
        images += [url for path, url in files_read_by(turn.record).items() if path in text]
    yield ThreadMessage(turn.number, "user", _not_empty(text), images)
    for question, answer, sent in turn.questions:
        yield ThreadMessage(turn.number, "assistant", _not_empty(question))
        yield ThreadMessage(
            turn.number, "user", prompts.NO_ANSWER if answer is None else _not_empty(answer), sent
        )


def _not_empty(text: str) -> str:
    return text.strip() or prompts.NO_RESULT  # providers refuse an empty message


def _reply(said: _Said) -> ThreadMessage:
    """The user may ask again, so the agent must know what was done that the reply does not vouch for."""
    record = said.turn.record
    notes = []
    for step, is_sure in _unreported_effects(record):
        what = f"{step.name}({clip(record.text(step.request))})" if step.kind == "tool" else step.name
        notes.append((prompts.WAS_DONE if is_sure else prompts.MAY_BE_DONE).format(call=what))
    if record.row.status not in FINISHED:
        linked = [name for link in record.links() for name in link.get("effects", ())]
        notes += [prompts.MAY_BE_DONE.format(call=name) for name in linked]
    reply = prompts.NO_REPLY if said.reply is None else _not_empty(said.reply)
    return ThreadMessage(
        said.turn.number, "assistant", "\n".join([reply, *dict.fromkeys(notes[:_MOST_CALLS_LISTED])])
    )


def _unreported_effects(record: RunReader) -> Iterator[tuple[SpanRow, bool]]:
    """Each call or Step that may have happened, or that did in a turn with no reply. True if it surely did."""
    for step in record.spans if record.row.status != "ok" else ():
        is_effect = step.once and is_tool_or_step(step)
        if is_effect and step.status != "skipped" and (attempts := record.attempts_of[step.n]):
            if step.output is None or (step.status == "failed" and attempts[-1].status == "tool-timeout"):
                yield step, False
            elif step.status == "ok" and record.row.status not in FINISHED:
                yield step, True
