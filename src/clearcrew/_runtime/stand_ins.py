"""Keeping what a redact hook left in a memory, such as "[card]", from reaching a tool as if it were real.

The hook is a black box, so a note lists its own stand-ins in a last line. The model reads that line too.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from weakref import WeakKeyDictionary

from clearcrew._json import to_text
from clearcrew._runtime.run import Run
from clearcrew.journal import EditRules

_LABEL = "\nRedacted, and not real values: "  # a stored format
_LAST_LINE = re.compile(rf'{_LABEL}(\["[^\n]*"\])\Z')
_recalled: WeakKeyDictionary[Run, set[str]] = WeakKeyDictionary()


def label_stand_ins(real: str, clean: str) -> str:
    """The note to store for `real`, which a hook has made `clean`."""
    stand_ins = EditRules.of(None, real, clean).stand_ins
    return clean + _LABEL + json.dumps(stand_ins, ensure_ascii=False) if stand_ins else clean


def note_recalled(run: Run, notes: Iterable[str]) -> None:
    for found in filter(None, map(_LAST_LINE.search, notes)):
        try:
            _recalled.setdefault(run, set()).update(map(to_text, json.loads(found[1])))
        except ValueError:  # a note that only looks labelled
            continue


def note_stand_ins(run: Run, stand_ins: Iterable[str]) -> None:
    """Those of a session's earlier turns."""
    _recalled.setdefault(run, set()).update(stand_ins)


def recalled_stand_in(run: Run, arguments: str) -> str | None:
    """A stand-in that the run has recalled, which a call's JSON arguments have and its real inputs do not."""
    for stand_in in sorted(_recalled.get(run, ())):
        if _holds(arguments, stand_in) and not _holds(run.config.inputs, stand_in):
            return stand_in
    return None


def _holds(document: str, text: str) -> bool:
    return json.dumps(text)[1:-1] in json.dumps(json.loads(document or "null"))
