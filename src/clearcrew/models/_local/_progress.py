"""Progress of a long step on stderr: a bar on a terminal, a few plain lines elsewhere."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from clearcrew._console import LossyStream, is_terminal, tell

Advance = Callable[[int], None]
WORTH_SHOWING = 20_000_000  # bytes; less is done before anyone could read about it


def print_status(line: str) -> None:
    tell(f"clearcrew: {line}")


def format_size(count: int) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"


@contextmanager
def show_progress(label: str, total: int) -> Iterator[Advance]:
    """Yield a function to call with each count of bytes done, out of `total`."""
    if total < WORTH_SHOWING:
        yield lambda count: None
    elif is_terminal(sys.stderr):
        from tqdm import tqdm  # type: ignore[import-untyped]

        print_status(f"{label} ({format_size(total)})")
        stream = LossyStream(sys.stderr)
        with tqdm(total=total, unit="B", unit_scale=True, dynamic_ncols=True, file=stream) as bar:
            yield bar.update
    else:
        yield _line_reporter(label, total)


def _line_reporter(label: str, total: int) -> Advance:
    done = 0
    print_status(f"{label} ({format_size(total)})")

    def advance(count: int) -> None:
        nonlocal done
        before, done = done, min(done + count, total)
        if (quarter := done * 4 // total) > before * 4 // total:
            print_status(f"{label}: {quarter * 25}%")

    return advance
