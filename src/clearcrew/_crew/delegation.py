"""Handing work to a coworker or a crew, in a way that cannot run away."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from clearcrew._agent import words
from clearcrew._agent.prompt import block
from clearcrew._agent.toolbox import Outcome, Use
from clearcrew._findings import Fault, Finding
from clearcrew._json import Json, dumps
from clearcrew._matching import normalize_text
from clearcrew._runtime.budget import Limit
from clearcrew._runtime.checks import inspect
from clearcrew._runtime.scope import Scope
from clearcrew._text import clip
from clearcrew._types import Part

_SAME_JOB = 0.5  # the share of words that two briefs have in common
_REPEATS = 1


class Material(NamedTuple):
    """What a delegator's task saw. Its workers get the inputs always, and the outputs when a brief names them."""

    inputs: Sequence[Part] = ()
    images: Sequence[str] = ()
    outputs: Mapping[str, str] = {}


class Failed(NamedTuple):
    turn: str
    brief: str
    coworker: str
    finding: Finding


@dataclass
class Ledger:
    """One delegator's dealings with its coworkers."""

    material: Material
    results: dict[str, str] = field(default_factory=dict)
    _asked: Counter[tuple[str, str]] = field(default_factory=Counter)
    _needless: Counter[tuple[str, str]] = field(default_factory=Counter)
    _answered: dict[tuple[str, str], str] = field(default_factory=dict)
    _failures: list[Failed] = field(default_factory=list)
    _begun: int = 0

    def __post_init__(self) -> None:
        self.results |= self.material.outputs

    async def hand_over(
        self,
        use: Use,
        coworker: str,
        request: dict[str, Json],
        remarks: Sequence[str | None],
        work: Callable[[Scope], Awaitable[str]],
    ) -> Outcome:
        """`request` is the journal's account: the `brief`, and the `inputs` and `context` that go with it."""
        brief = request["brief"]
        same = coworker, normalize_text(dumps([brief, use.arguments()[0].get("use_results")]))
        self._asked[same] += 1
        self._begun += 1  # before any await, so it follows the order of the calls and not of their ends
        label, earlier = f"r{self._begun}", self._answered.get(same)
        # Asking for what is already answered counts against the brief, whichever results it names each time.
        self._needless[coworker, normalize_text(brief)] += bool(earlier)
        repeats = max(self._asked[same] - 1, self._needless[coworker, normalize_text(brief)])
        here = use.scope.child(use.key, "delegation", coworker, agent=coworker)
        here.span.depth += 1
        here.span.reason = "; ".join([clip(brief), *filter(None, remarks)])
        here.asks(dumps(request))
        try:
            with here:
                _check_limits(here, repeats)
                if earlier:
                    here.remark(f"asked before, so {earlier} stands")
                    here.finish(self.results[earlier])
                    return Outcome(words.ASKED_BEFORE.format(label=earlier))
                text = await here.in_time(work(here))
                await inspect(here, brief, text)
                here.finish(text)
        except Fault as fault:
            if isinstance(fault, Limit):
                raise
            self._failures.append(Failed(use.turn, brief, coworker, here.absorb(fault)))
            return Outcome(words.WORKER_FAILED.format(coworker=coworker, problem=fault.message), failed=True)
        self.results[label], self._answered[same] = text, label
        self._failures = [
            failed for failed in self._failures if failed.turn == use.turn or not _mends(brief, failed)
        ]
        return Outcome(
            "".join(part.text for part in block("result", Part("context", text), f' id="{label}"')).lstrip()
        )

    def close(self, scope: Scope) -> None:
        for failed in self._failures:
            message = f"the answer was written although {failed.coworker!r} failed: {failed.finding.message}"
            scope.note("absorbed-failure", message, failed.finding.fix, degrades=True)
        self._failures.clear()


def _mends(brief: str, failed: Failed) -> bool:
    """Whether a brief that succeeded asked for what had failed. The price of silver is not the price of gold."""
    now, then = (
        re.findall(r"\w+", text.partition(words.EXPECTED)[0].casefold()) for text in (brief, failed.brief)
    )
    if failed.finding.code == "role-mismatch":  # reworded for another coworker
        return len({*now} & {*then}) >= _SAME_JOB * len({*now, *then})
    return f" {' '.join(then)} " in f" {' '.join(now)} "


def _check_limits(here: Scope, repeats: int) -> None:
    chain, budget = chain_to(here), here.tally.budget
    drawn = " → ".join(chain)
    steps = list(itertools.pairwise(chain))
    if repeats > _REPEATS:
        message = f"the same brief was repeated {repeats} times: {drawn}: {here.span.reason}"
        raise Limit("loop", message, "Say in the task what a good enough result is.")
    if steps[-1] in steps[:-1]:
        raise Limit(
            "loop",
            f"the work is going round in a circle: {drawn}",
            "Use delegates_to= so that work flows one way.",
        )
    if budget.depth is not None and here.span.depth > budget.depth:
        raise Limit(
            "depth-limit",
            f"delegation went deeper than {budget.depth}: {drawn}",
            "Flatten the team, or raise Budget(depth=).",
        )
    if budget.delegations is not None and here.tally.delegations.total() >= budget.delegations:
        so_far = ", ".join(f"{a} → {b} ×{n}" for (a, b), n in here.tally.delegations.most_common(4))
        message = f"the limit of {budget.delegations} delegations was reached at {drawn}. So far: {so_far}"
        raise Limit("budget", message, "Say in the task when it is done, or raise Budget(delegations=).")
    here.tally.delegations[steps[-1]] += 1


def chain_to(scope: Scope) -> list[str]:
    """Who asked whom, from the task's own agent down to this delegation."""
    chain: list[str] = []
    while scope.parent:
        if scope.span.kind == "delegation":
            # Within a crew that is a tool, the one who asks is not the one who was asked.
            asker = scope.parent.span.agent or "code"
            chain[:0] = [asker] if chain[:1] == [scope.span.name] else [asker, scope.span.name]
        scope = scope.parent
    return chain
