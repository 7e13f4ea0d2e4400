"""A run's progress on stderr: plain lines, under which a terminal also shows what is running."""

from __future__ import annotations

import sys

from clearcrew._console import LossyStream, printable
from clearcrew._display.live import LiveRow, live_area
from clearcrew._display.styles import Style, text
from clearcrew._display.terminal import takes_styles, terminal_size
from clearcrew._layout import wrap
from clearcrew._runtime.events import RunEvent
from clearcrew._text import clip, format_duration
from clearcrew.journal import SpanRow

_TRACKED = {"task", "decision", "delegation", "merge", "tool"}
_STYLES: dict[str, Style] = {"ok": "green", "skipped": "dim", "failed": "red", "route": "cyan"}
_MARGIN = 9  # for the word that begins a line


class Progress:
    """A listener that shows one run."""

    def __init__(self) -> None:
        self._rows: dict[str, LiveRow] = {}
        self._replies: dict[object, list[str]] = {}  # the first has the screen, and the others wait
        self._ended: set[object] = set()

    def __call__(self, event: RunEvent) -> None:
        span = event.span
        if event.type == "text":
            self._write(span, event.text)
        elif event.type == "end" and span.kind == "call":
            self._end_reply(span)
        elif event.type in ("retry", "wait"):
            self._end_reply(span)
            self._print_line(event.type, f"{span.agent or span.name}: {event.text}", span)
        elif event.type == "end" and span.kind == "approval":
            live_area.reappear()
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

    def _write(self, span: SpanRow, piece: str) -> None:
        heading = printable(f"\n{span.agent or span.name}:\n")
        self._replies.setdefault(span.span_id, [heading]).append(printable(piece))
        self._flush()

    def _end_reply(self, span: SpanRow) -> None:
        if span.span_id in self._replies:
            self._replies[span.span_id].append("\n\n")
            self._ended.add(span.span_id)
            self._flush()

    def _flush(self) -> None:
        for key, pieces in list(self._replies.items()):
            LossyStream(sys.stderr).write("".join(pieces))
            pieces.clear()
            if key not in self._ended:
                return
            self._ended.remove(key)
            del self._replies[key]

    def _begin(self, span: SpanRow) -> None:
        if live_area.is_available():
            self._rows[span.span_id] = live_area.add(_label(span))
        elif span.kind != "decision":
            self._print_line("start", _label(span), span)

    def _advance(self, span: SpanRow, done: int, total: int) -> None:
        if (row := self._rows.get(span.span_id)) is not None:
            row.done, row.total = done, total
        else:
            self._print_line("items", f"{span.name}: {done} of {total}", span)

    def _end(self, span: SpanRow) -> None:
        if (row := self._rows.pop(span.span_id, None)) is not None:
            live_area.remove(row)
        if span.status == "skipped":
            self._print_line("skipped", f"{span.name}: {span.reason}", span)
        elif span.kind == "decision" and span.status == "ok":
            self._print_line(
                "route", f"{span.agent or 'router'}: {span.name}. {clip(span.reason or '')}", span
            )
        else:
            self._print_line(span.status, f"{_label(span)}, {format_duration(span.ms)}", span)

    def _print_line(self, word: str, message: str, span: SpanRow) -> None:
        style = _STYLES.get(word, "yellow") if takes_styles(sys.stderr) else ""
        width = terminal_size(sys.stderr).columns - _MARGIN if live_area.is_available() else None
        lines = wrap(printable("  " * span.depth + clip(message, 400)), width)
        line = text(f"{word} ".rjust(_MARGIN), style) + f"\n{' ' * _MARGIN}".join(lines) + "\n"
        if self._replies:  # it waits for the reply that is being written
            self._replies[key := object()] = [line]
            self._ended.add(key)
        else:
            LossyStream(sys.stderr).write(line)


def _label(span: SpanRow) -> str:
    if span.kind == "decision":
        return f"{span.agent or 'router'} is deciding"
    name = span.name if span.kind in ("task", "merge") else f"{span.kind} {span.name}"
    return f"{name} ({span.agent})" if span.agent and span.kind != "delegation" else name
