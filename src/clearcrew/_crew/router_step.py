"""Asking a crew's router, as a step whose result a resumed run takes from the record."""

from __future__ import annotations

from collections.abc import Mapping

from clearcrew._crew.briefing import Stretches, locate, quote
from clearcrew._crew.decision import Decision
from clearcrew._crew.definitions import RouterFunction
from clearcrew._crew.state import CrewState
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.user_code import call_recorded, function_name
from clearcrew._text import clip, format_list
from clearcrew._threads import call_user
from clearcrew.errors import SetupError
from clearcrew.routing import Match, Router

_Choice = tuple[list[str] | None, str] | tuple[list[str] | None, str, dict[str, Stretches]]


async def ask_router(state: CrewState, router: Router | RouterFunction, parent: Scope) -> Decision | None:
    """None leaves the choice to the manager."""
    with parent.child("route", "decision", "router") as scope:
        step = scope.child("router", "code", function_name(router))
        names, reason, *located = await call_recorded(step, "", lambda: _call_router(router, state))
        if names is None:
            scope.span.name, scope.span.reason = "left to the manager", reason
            scope.finish("")
            return None
        parts = {}
        if located and isinstance(router, Router):
            parts = {name: quote(state, router.on, stretches) for name, stretches in located[0].items()}
        chosen = [node.name for node in state.nodes_named(names, "the router chose")]
        decision = Decision(reason, chosen, parts=parts)
        decision.record(scope)
        return decision


async def _call_router(router: Router | RouterFunction, state: CrewState) -> _Choice:
    if not isinstance(router, Router):
        names = await call_user(router, {name: state.inputs.copy_of(name) for name in state.inputs.given})
        if names is not None:
            names = [names] if isinstance(names, str) else list(names)
        return names, f"{function_name(router)} returned {names}"
    text = state.inputs[router.on]
    match = await call_user(router.match, text)
    if not isinstance(match, Match) or not isinstance(match.tasks, list | tuple):
        raise SetupError(
            f"{type(router).__name__}.match returned {clip(repr(match))}. Return a clearcrew.routing.Match "
            "with a list of task names, such as Match(['billing'], sure=True, reason='it names an invoice')."
        )
    if not (match.sure and match.parts):
        return list(match.tasks) if match.sure else None, match.reason
    from clearcrew._matching import keywords  # its patterns are slow to compile

    located = _locate_parts(router, match, text)
    is_whole = keywords(text) <= keywords(" ".join(match.parts.values()))  # else nobody would answer the rest
    return list(match.tasks), match.reason, located if is_whole else {}


def _locate_parts(router: Router, match: Match, text: str) -> dict[str, Stretches]:
    given = match.parts if isinstance(match.parts, Mapping) else {"": ""}
    located = {name: locate(words, text) if isinstance(words, str) else [] for name, words in given.items()}
    if not all(stretches and name in match.tasks for name, stretches in located.items()):
        raise SetupError(
            f"{type(router).__name__}.match returned the parts {clip(repr(match.parts))}. Map some of "
            f"{format_list(match.tasks)} to words of the text, as they are written and in their order."
        )
    return located
