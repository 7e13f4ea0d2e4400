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
_DRAFT_SECONDS = 0.03


class AnswerText:
    """Takes the pieces of the reply that will be the answer, and passes on those that will be in it."""

    def __init__(self, give: Callable[[str], None]) -> None:
        self._give = give
        self.given = ""
        self.begin()

    def begin(self) -> None:
        """An attempt begins. After one that broke off, text is passed on only if it goes on from what was given."""
        self._held, self._position, self._has_diverged = "", 0, False

    def add(self, piece: str) -> None:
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
            self.given += new
            self._give(new)

    def _has_begun(self) -> bool:
        """Whether the reply is past any think block."""
        text = without_thinking(Reply(self._held)).text.lstrip()
        if not text or (text[0] in "<[" and len(text) < _LONGEST_TAG):
            return False
        self._held = text
        return True


@contextlib.contextmanager
def draft_answer(run: Run) -> Iterator[AnswerText | None]:
    """Write a submitted run's answer to the journal as it comes. A hook cannot redact it piece by piece."""
    writer, timer = run.writer, None
    if not writer.row.attributes.streams or writer.redactor:
        yield None
        return

    def write() -> None:
        nonlocal timer
        timer = None
        writer.write_draft(answer.given)
        writer.commit_soon()

    def write_soon(_: str) -> None:
        nonlocal timer
        timer = timer or asyncio.get_running_loop().call_later(_DRAFT_SECONDS, write)

    answer = AnswerText(write_soon)
    try:
        yield answer
    finally:
        if timer:
            timer.cancel()
        if writer.row.attributes.draft:
            writer.write_draft("")
