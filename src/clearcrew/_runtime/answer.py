"""A kickoff's answer as it is written, where nothing can still reject it."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable, Iterator

from clearcrew._keys import scrub, unfinished_key
from clearcrew._runtime.run import Run
from clearcrew._types import Reply
from clearcrew.models._repair import without_thinking

_LONGEST_TAG = len("<thinking>")
_DELAY_SECONDS = 0.05  # so nothing is given out of a reply that breaks off at once


class AnswerText:
    """Takes the pieces of the reply that will be the answer, and passes on those that will be in it."""

    def __init__(self, give: Callable[[str], None]) -> None:
        self._give = give
        self.given = ""
        self._due: list[str] = []
        self._timer: asyncio.TimerHandle | None = None
        self._held, self._position, self._has_diverged = "", 0, False

    def add(self, piece: str) -> None:
        """After an attempt that broke off, text is passed on only if it goes on from what was given."""
        self._held += piece
        if self._has_diverged or not (self._position or self._has_begun()):
            return
        end = len(self._held) - len(unfinished_key(self._held))
        ready = self._held[:end].rstrip()
        text, self._held = scrub(ready), self._held[len(ready) :]
        known = self.given[self._position : self._position + len(text)]
        self._position += len(text)
        self._has_diverged = not text.startswith(known)
        if not self._has_diverged and (new := text[len(known) :]):
            self._due.append(new)
            self._timer = self._timer or asyncio.get_running_loop().call_later(_DELAY_SECONDS, self._give_due)

    def end_attempt(self, *, is_whole: bool) -> None:
        if not is_whole:
            self._due = []
        self._give_due()
        self._held, self._position, self._has_diverged = "", 0, False

    def _give_due(self) -> None:
        if self._timer:
            self._timer.cancel()
        due, self._due, self._timer = self._due, [], None
        self.given += "".join(due)
        for piece in due:
            self._give(piece)

    def _has_begun(self) -> bool:
        """Whether the reply is past any think block."""
        text = without_thinking(Reply(self._held)).text
        if not (words := text.lstrip()) or (words[0] in "<[" and len(words) < _LONGEST_TAG):
            return False
        self._held = text
        return True


@contextlib.contextmanager
def draft_answer(run: Run) -> Iterator[AnswerText | None]:
    """Write a submitted run's answer to the journal as it comes. A hook cannot redact it piece by piece."""
    writer, written = run.writer, ""
    if not writer.row.attributes.streams or writer.redactor:
        yield None
        return

    def write(_: str) -> None:
        nonlocal written
        if written is not answer.given:  # several pieces are given at a time
            writer.write_draft(written := answer.given)
            writer.commit_soon()

    answer = AnswerText(write)
    try:
        yield answer
    finally:
        if writer.row.attributes.draft:
            writer.write_draft("")
