"""Side effects that may or may not have happened: telling one by its error, and explaining it to a person."""

from __future__ import annotations

import errno
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from clearcrew._exceptions import error_text
from clearcrew._own_names import OwnName, may_be_same_tool, own_name
from clearcrew._text import digest
from clearcrew.journal import (
    Deed,
    Identity,
    KeyOwner,
    PastEffects,
    RunReader,
    SpanRow,
    exact_deed,
    loose_deed,
)

MARK_IT = "Mark it read_only=True if it has no side effect, or idempotent=True if it is safe to repeat."

# By name, so that no client library is imported. A connection that was refused is not among them.
_NO_ANSWER = re.compile(
    r"Time[dD]?[oO]ut|DeadlineExceeded|ConnectionReset|ConnectionAborted|BrokenPipe|Disconnected|ConnectionClosed"
    r"|IncompleteRead|ChunkedEncoding|RemoteProtocolError|ClientPayloadError|^ReadError"
    r"|BadStatusLine|SSLEOFError|SSLZeroReturnError|SSLSyscallError"
)
_SAYS_NO_ANSWER = re.compile(
    r"(?i)timed out|broken pipe|(lost|closed) (the )?connection|server disconnected"
    r"|connection (was |is )?(lost|reset|aborted|dropped|broken|closed by)"
)
_NEVER_SENT = "NewConnectionError"  # urllib3 derives it from its timeout
_LOST_CONNECTION = errno.ECONNRESET, errno.ECONNABORTED, errno.EPIPE
_FROM_GATEWAY = 502, 504, 520, 524  # a proxy passed the request on, and got no answer


def may_have_happened(error: BaseException) -> bool:
    """Whether an error, or any that led to it, says that no answer came: a timeout, or a lost connection."""
    errors, seen = [error], {id(error)}
    for each in errors:
        if _is_unanswered(each):
            return True
        # urllib keeps the cause as `reason`, and requests as an argument.
        causes = [each.__cause__, each.__context__, vars(each).get("reason"), *each.args]
        for cause in [*causes, *(each.exceptions if isinstance(each, BaseExceptionGroup) else ())]:
            if isinstance(cause, BaseException) and id(cause) not in seen:
                seen.add(id(cause))
                errors.append(cause)
    return False


def _is_unanswered(error: BaseException) -> bool:
    kinds = [kind.__name__ for kind in type(error).__mro__]
    if _NEVER_SENT in kinds:
        return False
    if any(map(_NO_ANSWER.search, kinds)) or (isinstance(error, OSError) and error.errno in _LOST_CONNECTION):
        return True
    fields = vars(error)
    statuses = [fields.get(name) for name in ("code", "status", "status_code", "http_status")]
    statuses.append(getattr(fields.get("response"), "status_code", None))
    if fields.get("is_in_doubt") is True or any(type(s) is int and s in _FROM_GATEWAY for s in statuses):
        return True
    return bool(_SAYS_NO_ANSWER.search(error_text(error)))


def under_own_name(step: SpanRow, identity: Identity | None) -> SpanRow:
    """A step as it is now, under the name by which the guards know it."""
    name = own_name(step.name, identity)
    return step if name == step.name else replace(step, name=name)


class Doubts:
    """The side effects of one run that its agents cannot be sure of, and so may ask for again.

    It is given steps `under_own_name`.
    """

    def __init__(self, record: RunReader | None = None) -> None:
        self._unanswered: set[tuple[str, str]] = set()  # by kind and name
        # By task, tool and form: the own name of each such call, with a delegation around it.
        self._delegations: dict[tuple[str | None, str, str], list[tuple[str, SpanRow]]] = {}
        self.in_other_turns = PastEffects(set(), {})  # of the session
        if record:
            self.note_recorded(record)

    def note_recorded(self, record: RunReader) -> None:
        """A resumed run may come to a new call first, or never come back to the old one."""
        for span in record.spans:
            is_final = span.once and span.status == "failed" and span.output is not None
            if is_final and any(each.status == "tool-timeout" for each in record.attempts_of[span.n]):
                self.note_unanswered(under_own_name(span, record.identity_of(span)))

    def note_unanswered(self, step: SpanRow) -> None:
        if step.once:
            self._unanswered.add((step.kind, step.name))

    def is_in_another_turn(self, step: SpanRow, request: str) -> bool:
        deeds, kind, name = self.in_other_turns.need_approval, step.kind, step.name
        if not deeds or not is_tool_or_step(step):
            return False
        alike = Deed(kind, name), exact_deed(kind, name, digest(request)), loose_deed(kind, name, request)
        return any(deed.may_be(each) for deed in deeds for each in alike)

    def key_in_another_turn(self, step: SpanRow) -> KeyOwner | None:
        if step.once or not is_tool_or_step(step):
            return None
        return self.in_other_turns.keys.get(exact_deed(step.kind, step.name, step.digest or ""))

    def note_done(self, step: SpanRow, forms: Sequence[str], ancestors: Iterable[SpanRow]) -> None:
        """If a delegation around the step fails, nobody tells the delegator what it had done."""
        if delegations := [(step.name, span) for span in ancestors if span.kind == "delegation"]:
            tool = OwnName.read(step.name).tool
            for form in forms:
                self._delegations.setdefault((step.task, tool, form), []).extend(delegations)

    def when(self, step: SpanRow, forms: Sequence[str]) -> str | None:
        """When a step's effect may have happened already. After a timeout, any arguments may mean the same deed."""
        if any(
            kind == step.kind and may_be_same_tool(name, step.name) for kind, name in list(self._unanswered)
        ):
            return "in a call that gave no answer"
        tool = OwnName.read(step.name).tool
        around = (each for form in forms for each in self._delegations.get((step.task, tool, form), ()))
        if any(span.status == "failed" and may_be_same_tool(name, step.name) for name, span in around):
            return "in a delegation that failed"
        return None


def is_task_function(step: SpanRow) -> bool:
    """Whether a step is the function of a `Step`."""
    return step.kind == "code" and step.path.endswith("/code")


def is_tool_or_step(step: SpanRow) -> bool:
    return step.kind == "tool" or is_task_function(step)


def is_flow_method(step: SpanRow) -> bool:
    return step.kind == "code" and step.path.endswith("/method")


def how_to_mark(step: SpanRow) -> str:
    """A sentence to append. A callback has no marks, and gets none."""
    return f" {MARK_IT}" if is_tool_or_step(step) or is_flow_method(step) else ""


def why_resume_asks(step: SpanRow) -> str:
    """A line to append to whatever stops a step half-way. It is empty if the step may simply run again."""
    if not step.once:
        return ""
    note = f"\n  {step.name} has begun and may have had a side effect, so a resume asks before it runs again."
    if mark := how_to_mark(step):
        return f"{note}{mark} Code that only kicks off crews is idempotent."
    return note
