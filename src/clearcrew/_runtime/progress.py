"""A run's progress on stderr: plain lines, under which a terminal also shows what is running."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, TextIO, cast

from clearcrew._console import LossyStream, is_terminal, printable, tell
from clearcrew._runtime.events import RunEvent
from clearcrew._text import clip, format_duration
from clearcrew.journal import SpanRow

if TYPE_CHECKING:
    import rich.progress

_TRACKED = {"task", "decision", "delegation", "merge", "tool"}
_STYLES = {"ok": "green", "skipped": "dim", "failed": "red", "route": "cyan"}


class Progress:
    """A listener that shows one run."""

    def __init__(self) -> None:
        self._on_terminal = is_terminal(sys.stderr)
        self._rows: dict[str, rich.progress.TaskID] = {}
        self._replies: dict[str, list[str]] = {}  # the first has the screen, and the others wait their turn
        self._ended: set[str] = set()

    def __call__(self, event: RunEvent) -> None:
        span = event.span
        if event.type == "text":
            self._write(span, event.text)
        elif event.type == "end" and span.kind == "call":
            self._end_reply(span)
        elif event.type in ("retry", "wait"):
            self._end_reply(span)
            self._print_line(event.type, f"{span.agent or span.name}: {event.text}", span)
        elif event.type == "ask":
            self._stop_live_area()
        elif event.type == "finding":
            self._print_line("found", str(event.finding), span)
        elif event.type == "progress":
            self._advance(span, *event.progress)
        elif event.type == "start" and span.kind == "run":
            self._print_line("run", f"{span.name}, id {event.run_id}", span)
        elif event.type == "start" and span.kind in _TRACKED and span.status != "skipped":
            self._begin(span)
        elif event.type == "end" and span.kind in _TRACKED:
            self._end(span)

    def _stop_live_area(self) -> None:
        """A live area cannot share the screen with half a line."""
        self._on_terminal = False
        for span_id in list(self._rows):
            self._drop_row(span_id)

    def _write(self, span: SpanRow, text: str) -> None:
        self._stop_live_area()
        self._replies.setdefault(span.span_id, [f"\n{span.agent or span.name}:\n"]).append(text)
        self._flush()

    def _end_reply(self, span: SpanRow) -> None:
        if span.span_id in self._replies:
            self._replies[span.span_id].append("\n\n")
            self._ended.add(span.span_id)
            self._flush()

    def _flush(self) -> None:
        for span_id, pieces in list(self._replies.items()):
            tell("".join(pieces), end="")
            pieces.clear()
            if span_id not in self._ended:
                return
            self._ended.remove(span_id)
            del self._replies[span_id]

    def _drop_row(self, span_id: str) -> None:
        if (row := self._rows.pop(span_id, None)) is not None:
            _live_area().remove_task(row)
            if not _live_area().tasks:
                _live_area().stop()

    def _begin(self, span: SpanRow) -> None:
        if self._on_terminal:
            self._rows[span.span_id] = _live_area().add_task(printable(_label(span)), total=None, items="")
            _live_area().start()
        elif span.kind != "decision":
            self._print_line("start", _label(span), span)

    def _advance(self, span: SpanRow, done: int, total: int) -> None:
        if (row := self._rows.get(span.span_id)) is not None:
            _live_area().update(row, completed=done, total=total, items=f"{done}/{total}")
        else:
            self._print_line("items", f"{span.name}: {done} of {total}", span)

    def _end(self, span: SpanRow) -> None:
        self._drop_row(span.span_id)
        if span.status == "skipped":
            self._print_line("skipped", f"{span.name}: {span.reason}", span)
        elif span.kind == "decision" and span.status == "ok":
            self._print_line(
                "route", f"{span.agent or 'router'}: {span.name}. {clip(span.reason or '')}", span
            )
        else:
            self._print_line(span.status, f"{_label(span)}, {format_duration(span.ms)}", span)

    def _print_line(self, word: str, text: str, span: SpanRow) -> None:
        line = printable("  " * span.depth + clip(text, 400))
        if self._on_terminal:
            from rich.text import Text

            _live_area().console.print(Text.assemble((f"{word:>8} ", _STYLES.get(word, "yellow")), line))
        elif self._replies:  # it waits for the reply that is being written
            self._replies[key := f"line {span.span_id} {len(self._replies)}"] = [f"{word:>8} {line}\n"]
            self._ended.add(key)
        else:
            tell(f"{word:>8} {line}")


def _label(span: SpanRow) -> str:
    if span.kind == "decision":
        return f"{span.agent or 'router'} is deciding"
    name = span.name if span.kind in ("task", "merge") else f"{span.kind} {span.name}"
    return f"{name} ({span.agent})" if span.agent and span.kind != "delegation" else name


_live_areas: list[rich.progress.Progress] = []


def _live_area() -> rich.progress.Progress:
    """One live area for the whole process: concurrent runs would draw over each other's."""
    if not _live_areas:
        from rich import progress as p
        from rich.console import Console

        columns = p.SpinnerColumn(), p.TextColumn("{task.description}", markup=False), p.BarColumn(20)
        counts = p.TextColumn("{task.fields[items]}"), p.TimeElapsedColumn()
        console = Console(file=cast(TextIO, LossyStream(sys.stderr)))
        _live_areas.append(
            p.Progress(*columns, *counts, console=console, transient=True, redirect_stdout=False)
        )
    return _live_areas[0]
