"""What can be suspected only after a run. Each rule goes from a run to findings, and calls no model."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence

from clearcrew._analysis.case import Case, suspicion
from clearcrew._analysis.wording import share, topics
from clearcrew._findings import Finding
from clearcrew._text import clip, format_list
from clearcrew.journal import Coworker, SpanRow

_ENOUGH = 5  # topics that a text needs before their absence elsewhere means anything
_TRACE = 0.15  # below this share of its topics, a text has left no trace
_ALIKE = 0.7
_LONG_ANSWER = 40  # topics
_DEAR = 3000  # tokens; below this, a manager's fixed instructions outweigh any short answer
_OLD = 4 * 3600  # seconds


def vague_brief(case: Case) -> Iterator[Finding]:
    for span in itertools.chain.from_iterable(map(case.briefed, case.delegators)):
        job, *rest = case.brief(span)
        form = " ".join(rest)
        if not topics(job) and len(topics(form)) < 3:
            message = f"the brief for {span.name!r} does not say what to do: {clip(job, 100)!r}"
            yield suspicion(span, "vague-brief", message, "Tell the delegator what each brief must name.")


def brief_fits_another(case: Case) -> Iterator[Finding]:
    for delegator in case.delegators:
        known = {coworker.role: _field(coworker) for coworker in case.roster(delegator)}
        for span in case.briefed(delegator):
            if span.name not in known:
                continue
            asked = topics(case.brief(span).task)
            fit = {role: len(asked & field) for role, field in known.items()}
            best = max(fit, key=fit.__getitem__)
            if fit[best] >= 2 and not asked & known[span.name] - known[best] and fit[best] > fit[span.name]:
                message = f"the brief went to {span.name!r}, but its words fit {best!r}"
                yield suspicion(span, "role-mismatch", message, "Say in each goal which work is that role's.")


def roles_overlap(case: Case) -> Iterator[Finding]:
    for delegator in case.delegators:
        for one, other in itertools.combinations(case.roster(delegator), 2):
            first, second = topics(one.goal), topics(other.goal)
            # A goal that names its own role's subject, such as French or German, tells the two apart.
            apart = (first - second) & topics(one.role) and (second - first) & topics(other.role)
            alike = len(first & second) >= 3 and min(share(first, second), share(second, first)) >= _ALIKE
            if alike and not apart and set(one.tools) == set(other.tools):
                message = f"{one.role!r} and {other.role!r} have nearly the same goal, and the same tools"
                yield suspicion(delegator, "role-mismatch", message, "Merge them, or set their goals apart.")


def _field(coworker: Coworker) -> set[str]:
    return topics(" ".join([coworker.role, coworker.goal, *coworker.tools]))


def unread_task(case: Case) -> Iterator[Finding]:
    """A managed crew notes its own during the run."""
    read = {work.span.span_id for work in case.graph.hand_offs if work.receivers}
    for crew in case.record.spans:
        if crew.kind not in ("run", "crew") or crew.output is None or case.under(crew, "decision"):
            continue
        # The journal does not say which outputs a `when` read, so any before it may have been.
        asked = max((s.n for s in case.under(crew, "code") if s.purpose == "condition"), default=-1)
        for span in [task for task in case.under(crew, "task") if task.status == "ok"][:-1]:
            has_effect = any(inner.kind in ("tool", "code", "approval") for inner in case.within(span))
            is_answer = span.output == crew.output
            if span.agent and span.n > asked and span.span_id not in read and not (has_effect or is_answer):
                message = f"no later task read the output of {span.name!r}, and it is not the answer"
                yield suspicion(span, "unused-output", message, "Put it in a task's context, or remove it.")


def ignored_result(case: Case) -> Iterator[Finding]:
    for delegator in case.delegators:
        answer, dealings = topics(case.output(delegator)), case.under(delegator, "delegation", "tool")
        if len(answer) < _ENOUGH:  # a verdict can rest on a result without repeating it
            continue
        asked = topics(case.prompt(delegator))
        requests = [case.record.text(span.request) for span in dealings]
        delegations = [n for n, span in enumerate(dealings) if span.kind == "delegation"]
        handed_on = {name for n in delegations for name in case.record.attributes_of(dealings[n]).context}
        for n in delegations:
            span = dealings[n]
            news = topics(case.output(span)) - topics(" ".join(case.brief(span))) - asked
            asked_again = any(later.name == span.name for later in dealings[n + 1 :])
            if len(news) < _ENOUGH or case.record.attributes_of(span).label in handed_on or asked_again:
                continue
            has_effect = any(inner.kind == "tool" for inner in case.within(span))
            if not has_effect and share(news, answer | topics(" ".join(requests[n + 1 :]))) < _TRACE:
                message = f"what {span.name!r} wrote left no trace in the answer of {delegator.agent!r}"
                yield suspicion(span, "unused-output", message, "Say in the task what the answer must cover.")


def merge_dropped_a_part(case: Case) -> Iterator[Finding]:
    for work in case.graph.hand_offs:
        if work.span.kind != "merge" or not work.calls or work.output is None:
            continue
        parts, merged = {part.name: topics(part.value or "") for part in work.sources}, topics(work.output)
        for name, part in parts.items():
            own = part.difference(*(other for key, other in parts.items() if key != name))
            if len(own) >= _ENOUGH and share(own, merged) < _TRACE:
                message = f"the merged reply has next to nothing of the answer of {name!r}"
                yield suspicion(work.span, "lost-input", message, 'Use merge="sections", or a function.')


def aged_context(case: Case) -> Iterator[Finding]:
    by_id = {work.span.span_id: work for work in case.graph.hand_offs}
    for work in case.graph.hand_offs:
        for source in work.sources if work.calls else ():
            if source.kind == "output":
                giver = by_id[source.id]
                made = _ended((giver.calls or [giver.span])[-1])
            elif source.kind == "tool":
                made = _ended(case.record.by_id[source.id])
            elif source.kind == "brief":
                made = work.span.started
            else:
                continue
            if (age := work.calls[-1].started - made) > _OLD:
                what = "its brief" if source.kind == "brief" else f"the result of {source.name!r}"
                message = f"{work.name!r} worked from {what} when that was {age / 3600:,.0f} hours old"
                yield suspicion(work.span, "stale-context", message, "If that can change, run it afresh.")
                break


def _ended(span: SpanRow) -> float:
    return span.started + (span.ms or 0) / 1000


def changed_context(case: Case) -> Iterator[Finding]:
    """A brief quoted a tool's result, the same call then gave another, and the coworker was not told."""
    for delegator in case.delegators:
        tools = [span for span in case.under(delegator, "tool") if span.status == "ok"]
        latest = {(tool.name, case.record.text(tool.request)): tool for tool in tools}
        for span in {span.name: span for span in case.briefed(delegator)}.values():
            for old in tools:
                new = latest[old.name, case.record.text(old.request)]
                if not old.n < span.n < new.n:
                    continue
                if topics(" ".join(case.brief(span))) & topics(case.output(old)) - topics(case.output(new)):
                    message = (
                        f"{span.name!r} was briefed from {clip(case.output(old), 80)!r}, "
                        f"but {old.name} later gave {clip(case.output(new), 80)!r}"
                    )
                    yield suspicion(span, "stale-context", message, "Give the coworker that tool itself.")
                    break


def only_rephrases(case: Case) -> Iterator[Finding]:
    for delegator in case.delegators:
        dealings, answer = case.under(delegator, "delegation", "tool"), topics(case.output(delegator))
        if len(dealings) != 1 or len(answer) < _ENOUGH:
            continue
        [worker] = dealings
        if len(case.roster(delegator)) != 1 and len(answer) < _LONG_ANSWER:  # choosing who is a job too
            continue
        job, result = topics(case.brief(worker).task), topics(case.output(worker))
        if (
            min(share(job, topics(case.prompt(delegator))), share(answer, result), share(result, answer))
            >= _ALIKE
        ):
            message = f"{delegator.agent!r} only passed its job to {worker.name!r}, and repeated the result"
            yield suspicion(delegator, "over-delegation", message, f"Give the job to {worker.name!r}.")


def costs_more_than_workers(case: Case) -> Iterator[Finding]:
    for span, own, workers in _managers(case):
        tokens, usd = _cost(case, own)
        their_tokens, their_usd = _cost(case, (inner for w in workers for inner in case.within(w)))
        if (
            tokens >= _DEAR
            and their_tokens
            and (usd > their_usd if usd and their_usd else tokens > their_tokens)
        ):
            message = (
                f"{span.agent!r} cost more than its workers: {tokens:,} tokens to manage, "
                f"and {their_tokens:,} for {format_list(dict.fromkeys(worker.name for worker in workers))}"
            )
            fix = (
                "Use a router or a sequential crew, or give the manager a shorter prompt or a cheaper model."
            )
            yield suspicion(span, "over-delegation", message, fix)


def _managers(case: Case) -> Iterator[tuple[SpanRow, Sequence[SpanRow], Sequence[SpanRow]]]:
    """Each one that did nothing but manage, and did more than route once: its span, calls and workers."""
    for span in case.delegators:
        if len(workers := case.under(span, "delegation")) > 1 and not case.under(span, "tool"):
            yield span, case.under(span, "call"), workers
    for crew in case.record.spans:
        decisions = [span for span in case.under(crew, "decision") if case.under(span, "call")]
        if len(decisions) > 1:
            calls = [call for span in decisions for call in case.under(span, "call")]
            yield decisions[0], calls, case.under(crew, "task")


def _cost(case: Case, spans: Iterable[SpanRow]) -> tuple[int, float]:
    attempts = [attempt for span in spans for attempt in case.record.attempts_of[span.n]]
    tokens = sum((a.input_tokens or 0) + (a.output_tokens or 0) for a in attempts)
    return tokens, sum(a.usd or 0 for a in attempts)


RULES = [
    vague_brief,
    brief_fits_another,
    aged_context,
    changed_context,
    merge_dropped_a_part,
    ignored_result,
    unread_task,
    roles_overlap,
    only_rephrases,
    costs_more_than_workers,
]
"""Causes come before what they may lead to, and what spoils an answer before what only costs money."""
