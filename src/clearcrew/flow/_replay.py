"""Which of a flow's methods an offline replay runs again."""

from __future__ import annotations

from collections.abc import Sequence

from clearcrew._console import warn
from clearcrew._text import format_list
from clearcrew.errors import RunChanged
from clearcrew.flow._commits import method_steps
from clearcrew.flow._wiring import FlowMethod
from clearcrew.journal import RunReader, SpanRow


def entered_in_replay(record: RunReader, flow: SpanRow, methods: Sequence[FlowMethod]) -> set[int]:
    """The numbers of their spans.

    Only a router can show a changed route, and only a method with calls or kickoffs a changed prompt. To run one
    that is unmarked could repeat a payment, and to pass over it would hide a change, so its author must say which.
    """
    routers = {method.name for method in methods if method.is_router}
    steps = [s for s in method_steps(record, flow) if s.name in routers or record.children.get(s.span_id)]
    names = {step.name for step in steps}
    unsafe = [method for method in methods if method.name in names and method.side_effect == "once"]
    if unmarked := [method.name for method in unsafe if method.idempotent is None]:
        raise RunChanged(
            f"Run {record.run_id} cannot be checked without running {format_list(unmarked)} again, which may "
            "have a side effect. Mark each method read_only=True if it has none of its own, or else "
            "idempotent=False, and the replay passes over it."
        )
    if passed_over := [method.name for method in unsafe]:
        warn(f"This replay does not check inside {format_list(passed_over)}, because of idempotent=False.")
    return {step.n for step in steps if step.name not in passed_over}
