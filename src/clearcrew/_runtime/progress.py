"""A run's progress on stderr: plain lines, under which a terminal also shows what is running."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from clearcrew._runtime.run import Signal
from clearcrew._terminal import duration, harmless
from clearcrew._values import clip
from clearcrew.journal._rows import Span

if TYPE_CHECKING:
    import rich.progress

_TRACKED = {"task", "decision", "delegation", "merge", "tool"}
_STYLES = {"ok": "green", "skipped": "dim", "failed": "red", "route": "cyan"}


class Progress:
    def __init__(self) -> None:
        self._on_terminal = sys.stderr.isatty()
        self._rows: dict[str, rich.progress.TaskID] = {}

    def __call__(self, signal: Signal) -> None:
        span = signal.span
        if signal.what == "retry":
            self._say("retry", f"{span.agent or span.name}: {signal.detail}", span)
        elif signal.what == "finding":
            self._say("found", str(signal.detail), span)
        elif signal.what == "progress":
            self._advance(span, *signal.detail)
        elif signal.what == "start" and span.kind == "run":
            self._say("run", f"{span.name}, id {signal.run_id}", span)
        elif signal.what == "start" and span.kind in _TRACKED and span.status != "skipped":
            self._begin(span)
        elif signal.what == "end" and span.kind in _TRACKED:
            self._end(span)

    def _begin(self, span: Span) -> None:
        if self._on_terminal:
            self._rows[span.span_id] = _board().add_task(harmless(_label(span)), total=None, items="")
            _board().start()
        elif span.kind != "decision":
            self._say("start", _label(span), span)

    def _advance(self, span: Span, done: int, total: int) -> None:
        if (row := self._rows.get(span.span_id)) is not None:
            _board().update(row, completed=done, total=total, items=f"{done}/{total}")
        else:
            self._say("items", f"{span.name}: {done} of {total}", span)

    def _end(self, span: Span) -> None:
        if (row := self._rows.pop(span.span_id, None)) is not None:
            _board().remove_task(row)
            if not _board().tasks:
                _board().stop()
        if span.status == "skipped":
            self._say("skipped", f"{span.name}: {span.reason}", span)
        elif span.kind == "decision" and span.status == "ok":
            self._say("route", f"{span.agent or 'router'}: {span.name}. {clip(span.reason or '')}", span)
        else:
            self._say(span.status, f"{_label(span)}, {duration(span.ms)}", span)

    def _say(self, word: str, text: str, span: Span) -> None:
        line = harmless("  " * span.depth + clip(text, 400))
        if self._on_terminal:
            from rich.text import Text

            _board().console.print(Text.assemble((f"{word:>8} ", _STYLES.get(word, "yellow")), line))
        else:
            print(f"{word:>8} {line}", file=sys.stderr, flush=True)


def _label(span: Span) -> str:
    if span.kind == "decision":
        return f"{span.agent or 'router'} is deciding"
    name = span.name if span.kind in ("task", "merge") else f"{span.kind} {span.name}"
    return f"{name} ({span.agent})" if span.agent and span.kind != "delegation" else name


_boards: list[rich.progress.Progress] = []


def _board() -> rich.progress.Progress:
    """One live area for the whole process: concurrent runs would draw over each other's."""
    if not _boards:
        from rich import progress as p
        from rich.console import Console

        columns = p.SpinnerColumn(), p.TextColumn("{task.description}", markup=False), p.BarColumn(20)
        counts = p.TextColumn("{task.fields[items]}"), p.TimeElapsedColumn()
        console = Console(stderr=True)
        _boards.append(p.Progress(*columns, *counts, console=console, transient=True, redirect_stdout=False))
    return _boards[0]
