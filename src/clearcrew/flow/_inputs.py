"""What a flow is given: telling its keywords from the state's, and the inputs that cannot be recorded."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from clearcrew._runtime.budget import Budget
from clearcrew._values import Unrecordable, UnrecordedInput, to_plain
from clearcrew.errors import SetupError
from clearcrew.flow._layouts import is_data
from clearcrew.journal import Journal

_UNRECORDED = "<an object that cannot be recorded>"
_KEYWORDS = "accept", "budget", "initial_state", "journal", "max_method_calls"
_LABELS = "run_id", "session", "metadata"  # the keywords of `kickoff`


def may_be_codes(value: object) -> bool:
    return isinstance(value, str | list | tuple | set | frozenset)


def refuse_misspelt_keyword(flow: str, name: str, value: object) -> None:
    """A dict as the state takes any name, so a misspelt limit would end up there, and limit nothing."""
    import difflib

    if name in _LABELS:
        raise SetupError(
            f"{flow} has no keyword {name!r}. Pass it to kickoff(). If it is for the state, make it an input."
        )
    near = difflib.get_close_matches(name, [each for each in _KEYWORDS if not name.startswith(each)], 1, 0.85)
    near += difflib.get_close_matches(name, [each for each in _LABELS if not name.startswith(each)], 1, 0.9)
    near += [kind.__name__.lower() for kind in (Budget, Journal) if isinstance(value, kind)]
    if near:
        raise SetupError(
            f"{flow} has no keyword {name!r}. Did you mean {near[0]!r}? If it is for the state, make it an input."
        )


def recordable_inputs(inputs: Any) -> Any:
    if not isinstance(inputs, Mapping):  # `Inputs` says what is wrong
        return inputs
    return {
        name: value if _is_recordable(value) else UnrecordedInput(_UNRECORDED)
        for name, value in inputs.items()
    }


def _is_recordable(value: Any) -> bool:
    if not is_data(value):
        return isinstance(value, UnrecordedInput)
    try:
        to_plain(value)
    except Unrecordable:
        return False
    return True


def check_recorded(inputs: Mapping[str, Any], run_id: str | None) -> None:
    for name, value in inputs.items():
        if isinstance(value, UnrecordedInput) or (type(value) is str and value == _UNRECORDED):
            raise SetupError(
                f"The input {name!r} of run {run_id or ''} could not be recorded. Pass the inputs again."
            )
