"""A result in a notebook: its answer, its status and findings, and its run's tree.

Every word of a model's or a user's is escaped, and stands inside <pre>, where a notebook typesets no LaTeX either.
"""

from __future__ import annotations

import contextlib
import html
import queue
import threading
from collections.abc import Sequence
from typing import NamedTuple

from clearcrew._console import printable
from clearcrew._display.draw import draw_tree, finding_text
from clearcrew._display.styles import StyledText, join_lines, status_text, text, to_html
from clearcrew._display.tree import build_tree
from clearcrew._exceptions import error_text
from clearcrew._findings import Finding
from clearcrew._keys import scrub
from clearcrew._layout import unstyle
from clearcrew._text import clip
from clearcrew.journal import Journal, JournalReader

_MOST_CHARACTERS = 100_000
_MOST_FINDINGS = 20
_MOST_LINES = 500
_WIDTH = 120
_WAIT_SECONDS = 5
_WRAPPING = '<pre style="white-space: pre-wrap; overflow-wrap: anywhere">{code}</pre>'
_UNWRAPPED = '<pre style="white-space: pre; overflow-x: auto; line-height: normal">{code}</pre>'


class _Shown(NamedTuple):
    plain: str
    html: str


def display_result(
    answer: str, status: str, findings: Sequence[Finding], run_id: str, location: str | None
) -> dict[str, str]:
    """By MIME type. `location` is that of the run's journal."""
    answer = _fit_answer(answer)
    lines = [status_text(status) + text(f"  {run_id}", "dim")]
    lines += map(finding_text, findings[:_MOST_FINDINGS])
    if len(findings) > _MOST_FINDINGS:
        lines.append(text(f"and {len(findings) - _MOST_FINDINGS:,} more (`findings` has them all)", "dim"))
    shown = [_Shown(answer, _WRAPPING.format(code=html.escape(answer))), _render(join_lines(lines))]
    if location and run_id:
        shown.append(_tree_within_time(location, run_id))
    return {
        "text/plain": "\n\n".join(part.plain.rstrip() for part in shown),
        "text/html": f"<div>{''.join(part.html for part in shown)}</div>",
    }


def _fit_answer(answer: str) -> str:
    answer = scrub(answer)  # before the cut, which could halve a key
    if (left := len(answer) - _MOST_CHARACTERS) > 0:
        answer = f"{answer[:_MOST_CHARACTERS]}\n… and {left:,} more characters (`raw` has them all)"
    return printable(answer)


def _tree_within_time(location: str, run_id: str) -> _Shown:
    """A journal waits for minutes for a database that has gone away, and a cell must not."""
    trees = queue.SimpleQueue[_Shown]()
    threading.Thread(target=lambda: trees.put(_read_tree(location, run_id)), daemon=True).start()
    with contextlib.suppress(queue.Empty):
        return trees.get(timeout=_WAIT_SECONDS)
    return _no_tree(f"It took over {_WAIT_SECONDS} seconds to read. Try `clearcrew show {run_id}`.")


def _read_tree(location: str, run_id: str) -> _Shown:
    try:
        record = JournalReader(Journal(location)).get(run_id)
        if record is None:
            return _no_tree(f"The run is no longer in {location}.")
        lines = draw_tree(build_tree(record), run_id, _WIDTH).split("\n")
    except Exception as error:  # whatever has become of the journal, the answer is shown
        return _no_tree(error_text(error))
    if (left := len(lines) - _MOST_LINES) > 0:
        lines[_MOST_LINES:] = [text(f"and {left:,} more lines (`clearcrew show` has them)", "dim")]
    tree = _render(join_lines(lines), _UNWRAPPED)
    return tree._replace(html=f"<details><summary>The run's tree</summary>{tree.html}</details>")


def _no_tree(reason: str) -> _Shown:
    return _render(text(f"The run's tree cannot be shown. {clip(reason, 400)}", "dim"))


def _render(styled: StyledText, template: str = _WRAPPING) -> _Shown:
    plain = "\n".join(line.rstrip() for line in unstyle(styled).split("\n"))
    return _Shown(plain, template.format(code=to_html(styled)))
