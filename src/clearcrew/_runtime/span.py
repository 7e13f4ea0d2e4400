"""A span's row: what the record had under its path, and what the run now writes to it."""

from __future__ import annotations

from collections.abc import Sequence

from clearcrew._json import Json
from clearcrew._runtime.events import SpanContent
from clearcrew._runtime.run import Run
from clearcrew._text import digest
from clearcrew._types import Message, StepResult
from clearcrew.journal import RunReader, SpanAttributes, SpanKind, SpanRow

_NO_CONTENT = SpanContent()


class SpanRecorder:
    """The base of `Scope`."""

    __slots__ = "_content", "_is_final", "data", "run", "span"

    def __init__(self, run: Run, parent: SpanRecorder | None, key: str, kind: SpanKind, name: str) -> None:
        if parent:
            above, path = parent.span, parent.path_of(key)
            parent_id, agent, task, depth = above.span_id, above.agent, above.task, above.depth
        else:
            path, parent_id, agent, task, depth = key, None, None, None, 0
        self.run = run
        self.data: Json = None  # a step's data, live or from the record
        self._content = _NO_CONTENT
        self._is_final = False  # the run finished this span before it was resumed, so its row stands
        writer, span_id = run.writer, digest(run.id, path)
        number = writer.next_number()
        self.span: SpanRow = SpanRow(
            writer.row.run, number, span_id, parent_id, path, kind, name, agent, task, depth, writer.now()
        )
        if old := run.mode.visit(path):
            self.span.n, self.span.call = old.n, old.call
            self._is_final = old.output is not None and parent is not None
            if not self._is_final:
                self.span.started = old.started

    def path_of(self, key: str) -> str:
        return f"{self.span.path}/{key}" if self.span.path else key

    # What is on record

    @property
    def record(self) -> RunReader | None:
        """What the run had recorded before it was resumed or replayed."""
        return self.run.mode.record

    @property
    def is_replayed(self) -> bool:
        """Whether a user asked for an offline replay. A finished run that only gives its result is none."""
        return self.run.overrides.replay is not None

    @property
    def is_recorded(self) -> bool:
        """Whether the run had finished this span before it was resumed."""
        return self._is_final

    def has_recorded(self, key: str) -> bool:
        """Whether the run had begun the child with this key before it was resumed."""
        record = self.run.mode.record
        return bool(record and record.span_at(self.path_of(key)))

    def recorded_result(self, key: str) -> StepResult | None:
        """The result of the child with this key, if the run had finished that child before it was resumed."""
        record = self.run.mode.record
        old = record.span_at(self.path_of(key)) if record else None
        if not record or not old or old.output is None:
            return None
        return StepResult(record.text(old.output), record.data(old))

    # Writing

    def _stage(self) -> None:
        if not self._is_final:
            self.run.writer.stage(self.span)

    def set_request(self, request: str, messages: Sequence[Message] = ()) -> None:
        if self.run.listeners:
            self._content = SpanContent(request, messages)
            if self.span.kind in ("run", "crew"):
                self.run.input_mask.add(request)
        if not self._is_final:
            self.span.request = self.run.writer.add_text(request)

    def set_attributes(self, attributes: SpanAttributes) -> None:
        if not self._is_final:
            self.span.attributes = self.run.writer.add_attributes(attributes)

    def finish(self, text: str, data: Json = None) -> None:
        """Give the span its output, which makes it final."""
        self.data = data
        if self.run.listeners:
            self._content = SpanContent(self._content.request, self._content.messages, text)
        if not self._is_final:
            output = self.run.writer.add_text(text)
            self.span.data = self.run.writer.add_data(data)
            self.span.output = output  # last, as another thread may commit the row, and this makes it final

    def add_data(self, **fields: Json) -> None:
        """Add to the data of a step that has finished."""
        self.data = (self.data or {}) | fields
        if not self._is_final:
            self.span.data = self.run.writer.add_data(self.data)
            self._stage()

    def fail(self, output: str) -> None:
        """Finish the span with a failure that the run goes on from."""
        self.span.status = "failed"
        self.finish(output)

    def annotate(self, remark: str) -> None:
        """Put on record something that was done quietly, such as a repair."""
        self.span.reason = f"{self.span.reason}; {remark}" if self.span.reason else remark
        self._stage()

    async def flush(self) -> None:
        """Commit what the run has recorded so far, so that a reader of the journal sees it."""
        await self.run.writer.commit()
