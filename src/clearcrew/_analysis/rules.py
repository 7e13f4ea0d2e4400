"""The doctor's rules: what can be suspected only after a run. No rule calls a model.

To add a rule:

1. Write a function here that takes a `RunIndex` and yields a `suspicion` for each span that it suspects.
2. Put the function in `RULES`, after the rules that find its causes.
3. If its code is new, add the code to `_findings.py`. Describe the suspicion in the table in docs/doctor.md.
4. In benchmarks/doctor.py, plant the fault in `faults`, and check that no run from `healthy` is suspected.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from clearcrew._analysis.conversations import block_kinds, is_from_earlier_turn, text_without_library
from clearcrew._analysis.cost import earlier_turn_tokens
from clearcrew._analysis.graph import DataFlowGraph, DataSource, HandOff
from clearcrew._display.usage import UsageSum, sum_usage
from clearcrew._findings import LAYERS, Finding
from clearcrew._forks import cached_property
from clearcrew._matching import is_label, keywords, share_in
from clearcrew._text import clip, format_list
from clearcrew._types import Message
from clearcrew.journal import Brief, Coworker, RunReader, SpanAttributes, SpanKind, SpanRow

_ENOUGH_KEYWORDS = 5  # that a text needs before their absence elsewhere means anything
_TRACE_SHARE = 0.15  # below this share of its keywords, a text has left no trace
_ALIKE_SHARE = 0.7
_LONG_ANSWER_KEYWORDS = 40
_COSTLY_TOKENS = 3000  # below this, a manager's fixed instructions outweigh any short answer
_STALE_SECONDS = 4 * 3600


class RunIndex:
    """A run's record, with the look-ups that several rules share."""

    def __init__(self, record: RunReader) -> None:
        self.record = record

    @cached_property
    def graph(self) -> DataFlowGraph:
        return DataFlowGraph(self.record)

    @cached_property
    def delegators(self) -> list[SpanRow]:
        """The spans in which an agent delegated."""
        ids = dict.fromkeys(span.parent_id for span in self.record.spans if span.kind == "delegation")
        return [self.record.by_id[span_id] for span_id in ids if span_id]

    def agent_delegations(self, delegator: SpanRow) -> list[SpanRow]:
        """Leaves out delegations to crews, which get inputs and no brief."""
        delegations = self.record.children_of(delegator, "delegation")
        return [span for span in delegations if self.record.children_of(span, "call")]

    def contains(self, span: SpanRow, *kinds: SpanKind) -> bool:
        return any(inner.kind in kinds for inner in self.record.descendants(span))

    def output(self, span: SpanRow) -> str:
        return self.record.text(span.output)

    def brief(self, delegation: SpanRow) -> Brief:
        return self.record.attributes_of(delegation).brief or Brief("")

    def request(self, span: SpanRow) -> str:
        """A delegation's whole brief, or a tool call's arguments."""
        if span.kind == "delegation":
            return " ".join(self.brief(span))
        return self.record.text(span.request)

    def prompt(self, span: SpanRow) -> str:
        """What the agent in a span was first told, without its persona or the session's earlier turns."""
        told = (m for m in self._first_messages(span) if m.role == "user" and not is_from_earlier_turn(m))
        return "\n".join(map(text_without_library, told))

    def earlier_turns(self, span: SpanRow) -> str:
        return "\n".join(m.transcript for m in self._first_messages(span) if is_from_earlier_turn(m))

    def _first_messages(self, span: SpanRow) -> list[Message]:
        calls = self.record.children_of(span, "call")
        return self.record.messages(calls[0]) if calls else []

    def tools(self, span: SpanRow) -> Sequence[str]:
        """The tools that the agent in a span was offered."""
        return self._first_call_attributes(span).tools

    def coworkers(self, span: SpanRow) -> Sequence[Coworker]:
        """The coworkers that the agent in a span could delegate to."""
        return self._first_call_attributes(span).coworkers

    def _first_call_attributes(self, span: SpanRow) -> SpanAttributes:
        calls = self.record.children_of(span, "call")
        return self.record.attributes_of(calls[0]) if calls else SpanAttributes()


def suspicion(span: SpanRow, code: str, message: str, fix: str) -> Finding:
    return Finding(LAYERS[code], code, span.agent, span.task, span.span_id, message, fix, certain=False)


# Briefs and roles


def vague_brief(run: RunIndex) -> Iterator[Finding]:
    for delegator in run.delegators:
        for span in run.agent_delegations(delegator):
            job, *details = run.brief(span)
            if not keywords(job) and len(keywords(" ".join(details))) < 3:
                message = f"the brief for {span.name!r} does not say what to do: {clip(job, 100)!r}"
                yield suspicion(span, "vague-brief", message, "Tell the delegator what each brief must name.")


def brief_fits_another(run: RunIndex) -> Iterator[Finding]:
    for delegator in run.delegators:
        skills = {c.role: keywords(" ".join([c.role, c.goal, *c.tools])) for c in run.coworkers(delegator)}
        for span in run.agent_delegations(delegator):
            if span.name not in skills:
                continue
            asked = keywords(run.brief(span).task)
            fit = {role: len(asked & words) for role, words in skills.items()}
            best = max(fit, key=fit.__getitem__)
            fits_only_the_chosen = asked & (skills[span.name] - skills[best])
            if fit[best] >= 2 and fit[best] > fit[span.name] and not fits_only_the_chosen:
                message = f"the brief went to {span.name!r}, but its words fit {best!r}"
                yield suspicion(span, "role-mismatch", message, "Say in each goal which work is that role's.")


def roles_overlap(run: RunIndex) -> Iterator[Finding]:
    for delegator in run.delegators:
        for one, other in itertools.combinations(run.coworkers(delegator), 2):
            first, second = keywords(one.goal), keywords(other.goal)
            # A goal that names its own role's subject, such as French or German, tells the two apart.
            if (first - second) & keywords(one.role) and (second - first) & keywords(other.role):
                continue
            if len(first & second) >= 3 and _are_alike(first, second) and set(one.tools) == set(other.tools):
                message = f"{one.role!r} and {other.role!r} have nearly the same goal, and the same tools"
                yield suspicion(delegator, "role-mismatch", message, "Merge them, or set their goals apart.")


def _are_alike(first: set[str], second: set[str]) -> bool:
    return min(share_in(first, second), share_in(second, first)) >= _ALIKE_SHARE


# Outputs that went nowhere


def unread_task(run: RunIndex) -> Iterator[Finding]:
    """Only for sequential crews: a managed crew records its own unread tasks during the run."""
    record = run.record
    for crew in record.spans:
        if crew.kind not in ("run", "crew") or crew.output is None or record.children_of(crew, "decision"):
            continue
        # The journal does not say which outputs a `when` read, so any before it may have been read.
        conditions = [span.n for span in record.children_of(crew, "code") if span.purpose == "condition"]
        last_condition = max(conditions, default=-1)
        finished = [span for span in record.children_of(crew, "task") if span.status == "ok"]
        for span in finished[:-1]:
            if not span.agent or span.n < last_condition or run.graph.by_id[span.span_id].receivers:
                continue
            if span.output != crew.output and not run.contains(span, "tool", "code", "approval"):
                message = f"no later task read the output of {span.name!r}, and it is not the answer"
                yield suspicion(span, "unused-output", message, "Put it in a task's context, or remove it.")


def ignored_result(run: RunIndex) -> Iterator[Finding]:
    record = run.record
    for delegator in run.delegators:
        answer = keywords(run.output(delegator))
        if len(answer) < _ENOUGH_KEYWORDS:  # a verdict can rest on a result without repeating it
            continue
        known = keywords(run.prompt(delegator)) | keywords(run.earlier_turns(delegator))
        actions = record.children_of(delegator, "delegation", "tool")
        requests = [run.request(span) for span in actions]
        handed_on = {label for span in actions for label in record.attributes_of(span).context}
        for position, span in enumerate(actions):
            if span.kind != "delegation" or record.attributes_of(span).label in handed_on:
                continue
            was_asked_again = any(later.name == span.name for later in actions[position + 1 :])
            if was_asked_again or run.contains(span, "tool") or is_label(run.output(span)):
                continue
            news = keywords(run.output(span)) - keywords(requests[position]) - known
            said_later = answer | keywords(" ".join(requests[position + 1 :]))
            if _left_no_trace(news, said_later):
                message = f"what {span.name!r} wrote left no trace in the answer of {delegator.agent!r}"
                yield suspicion(span, "unused-output", message, "Say in the task what the answer must cover.")


def merge_dropped_a_part(run: RunIndex) -> Iterator[Finding]:
    for merge in run.graph.hand_offs:
        if merge.span.kind != "merge" or not merge.calls or merge.output is None:
            continue
        merged = keywords(merge.output)
        answers = {source.name: keywords(source.value or "") for source in merge.sources}
        labels = {source.name for source in merge.sources if is_label(source.value or "")}
        for name, answer in answers.items():
            others = [words for other, words in answers.items() if other != name]
            if name not in labels and _left_no_trace(answer.difference(*others), merged):
                message = f"the merged reply has next to nothing of the answer of {name!r}"
                yield suspicion(merge.span, "lost-input", message, 'Use merge="sections", or a function.')


def _left_no_trace(words: set[str], later_words: set[str]) -> bool:
    return len(words) >= _ENOUGH_KEYWORDS and share_in(words, later_words) < _TRACE_SHARE


# Second-hand inputs


def second_hand_input(run: RunIndex) -> Iterator[Finding]:
    """Only for a run of format 1, whose kickoff warned of this and recorded nothing. Nor did it record `reads=[]`."""
    if run.record.row.attributes.format != 1:
        return
    from clearcrew._crew.inputs import Inputs  # these load pydantic
    from clearcrew._crew.second_hand import LONG_INPUT, SecondHand

    tasks = [hand_off for hand_off in run.graph.hand_offs if hand_off.span.kind == "task"]
    inputs = {source.id: source for task in tasks for source in task.sources if source.kind == "input"}
    sizes = {key: len(Inputs({"value": source.value})["value"]) for key, source in inputs.items()}
    reached = defaultdict[str, set[str]](set)  # by a task's id: the long inputs that it saw in any way
    held_by_code = defaultdict[str, set[str]](set)  # code that holds an input does not paraphrase it
    for task in tasks:
        own = {source.id for source in task.sources if sizes.get(source.id, 0) >= LONG_INPUT}
        givers = [source for source in task.sources if source.kind == "output"]
        reached[task.span.span_id] = own.union(*(reached[giver.id] for giver in givers))
        if not task.span.agent:
            held_by_code[task.span.span_id] = own.union(*(held_by_code[giver.id] for giver in givers))
            continue
        for key in sorted(reached[task.span.span_id] - own):
            via = [giver.name for giver in givers if key in reached[giver.id] - held_by_code[giver.id]]
            if via and not _has_reads(run, task):
                found = SecondHand(task.name, inputs[key].name, sizes[key], via)
                yield suspicion(task.span, "lost-input", found.problem, found.fix)


def _has_reads(run: RunIndex, task: HandOff) -> bool:
    """An input from `reads` is a block of the task's prompt. So is an item, so a batch's prompt cannot tell."""
    calls = run.record.children_of(task.span, "call")
    messages = run.graph.conversations.sent_to(calls[0]) if calls else []
    return any("input" in block_kinds(message) for message in messages if message.role == "user")


# Stale context


def aged_context(run: RunIndex) -> Iterator[Finding]:
    for hand_off in run.graph.hand_offs:
        if not hand_off.calls:
            continue
        for source in hand_off.sources:
            made_at = _made_at(run, source, hand_off)
            if made_at is None:
                continue
            age = hand_off.calls[-1].started - made_at
            if age > _STALE_SECONDS:
                what = "its brief" if source.kind == "brief" else f"the result of {source.name!r}"
                message = f"{hand_off.name!r} worked from {what} when that was {age / 3600:,.0f} hours old"
                yield suspicion(hand_off.span, "stale-context", message, "If that can change, run it afresh.")
                break


def _made_at(run: RunIndex, source: DataSource, receiver: HandOff) -> float | None:
    """When the run made a source, or None if the source came from outside the run."""
    if source.kind == "brief":
        return receiver.span.started
    if source.kind == "tool":
        span = run.record.by_id[source.id]
    elif source.kind == "output":
        giver = run.graph.by_id[source.id]
        span = giver.calls[-1] if giver.calls else giver.span
    else:
        return None
    return span.started + (span.ms or 0) / 1000


def changed_context(run: RunIndex) -> Iterator[Finding]:
    """A brief quoted a tool's result, the same call then gave another, and the coworker was not told."""
    for delegator in run.delegators:
        tools = [span for span in run.record.children_of(delegator, "tool") if span.status == "ok"]
        latest_calls = {(tool.name, run.request(tool)): tool for tool in tools}
        latest_delegations = {span.name: span for span in run.agent_delegations(delegator)}
        for span in latest_delegations.values():
            for old in tools:
                new = latest_calls[old.name, run.request(old)]
                if not old.n < span.n < new.n:
                    continue
                outdated = keywords(run.output(old)) - keywords(run.output(new))
                if outdated & keywords(run.request(span)):
                    message = (
                        f"{span.name!r} was briefed from {clip(run.output(old), 80)!r}, "
                        f"but {old.name} later gave {clip(run.output(new), 80)!r}"
                    )
                    yield suspicion(span, "stale-context", message, "Give the coworker that tool itself.")
                    break


# Delegation that does not pay


def only_rephrases(run: RunIndex) -> Iterator[Finding]:
    for delegator in run.delegators:
        actions = run.record.children_of(delegator, "delegation", "tool")
        answer = keywords(run.output(delegator))
        if len(actions) != 1 or len(answer) < _ENOUGH_KEYWORDS:
            continue
        # Choosing a coworker is a job too, which is worth repeating a short answer for.
        if len(run.coworkers(delegator)) != 1 and len(answer) < _LONG_ANSWER_KEYWORDS:
            continue
        [worker] = actions
        job = keywords(run.brief(worker).task)
        is_same_job = share_in(job, keywords(run.prompt(delegator))) >= _ALIKE_SHARE
        if is_same_job and _are_alike(answer, keywords(run.output(worker))):
            message = f"{delegator.agent!r} only passed its job to {worker.name!r}, and repeated the result"
            yield suspicion(delegator, "over-delegation", message, f"Give the job to {worker.name!r}.")


def costs_more_than_workers(run: RunIndex) -> Iterator[Finding]:
    record = run.record
    for span, calls, workers in _managers(run):
        managing = sum_usage(record, calls)
        working = sum_usage(record, (inner for worker in workers for inner in record.descendants(worker)))
        if managing.tokens < _COSTLY_TOKENS or not working.tokens:
            continue
        # A long session is no fault of its manager's.
        if _costs_more(managing, working) and (
            managing.tokens - earlier_turn_tokens(record, calls) >= _COSTLY_TOKENS
        ):
            names = format_list(dict.fromkeys(worker.name for worker in workers))
            message = (
                f"{span.agent!r} cost more than its workers: {managing.tokens:,} tokens to manage, "
                f"and {working.tokens:,} for {names}"
            )
            fix = (
                "Use a router or a sequential crew, or give the manager a shorter prompt or a cheaper model."
            )
            yield suspicion(span, "over-delegation", message, fix)


def _costs_more(usage: UsageSum, other: UsageSum) -> bool:
    if usage.usd and other.usd:
        return usage.usd > other.usd
    return usage.tokens > other.tokens


def _managers(run: RunIndex) -> Iterator[tuple[SpanRow, Sequence[SpanRow], Sequence[SpanRow]]]:
    """The span, calls and workers of each agent that only managed, and did more than route once."""
    children_of = run.record.children_of
    for span in run.delegators:
        workers = children_of(span, "delegation")
        if len(workers) > 1 and not children_of(span, "tool"):
            yield span, children_of(span, "call"), workers
    for crew in run.record.spans:
        decisions = [span for span in children_of(crew, "decision") if children_of(span, "call")]
        if len(decisions) > 1:
            calls = [call for span in decisions for call in children_of(span, "call")]
            yield decisions[0], calls, children_of(crew, "task")


RULES: list[Callable[[RunIndex], Iterator[Finding]]] = [
    second_hand_input,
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
