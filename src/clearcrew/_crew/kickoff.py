"""One kickoff of a crew, from its inputs to its output."""

from __future__ import annotations

import dataclasses
from collections.abc import AsyncGenerator, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from functools import partial
from typing import Any

from clearcrew._crew.chat import message_as_answer
from clearcrew._crew.definitions import CrewDefinition, TaskDefinition
from clearcrew._crew.functions import encode_forms
from clearcrew._crew.hierarchy import run_hierarchical
from clearcrew._crew.history import load_history
from clearcrew._crew.images import prepare_images
from clearcrew._crew.inputs import Inputs
from clearcrew._crew.latest import Latest, share_with_run, start_latest
from clearcrew._crew.manager_rules import check_manager
from clearcrew._crew.output_file import check_before_run
from clearcrew._crew.outputs import CrewOutput, TaskOutput
from clearcrew._crew.plan import fingerprint
from clearcrew._crew.planning import plan_tasks
from clearcrew._crew.preflight import check_definitions, check_models_and_tools, ignored_keywords
from clearcrew._crew.recorded_names import keep_recorded_names
from clearcrew._crew.retrieval import check_knowledge, check_stores, fill_memory_scopes
from clearcrew._crew.reuse import ReuseGuard
from clearcrew._crew.scheduler import run_sequential
from clearcrew._crew.second_hand import refuse_second_hand
from clearcrew._crew.state import CrewState
from clearcrew._crew.team import Team
from clearcrew._runtime.activity import report_loose_ends
from clearcrew._runtime.answer import AnswerText, draft_answer
from clearcrew._runtime.config import RunConfig, current_overrides
from clearcrew._runtime.deps import check_deps
from clearcrew._runtime.journals import recorded_inputs
from clearcrew._runtime.runner import execute_nested, execute_run, finish_with_answer
from clearcrew._runtime.scope import Scope
from clearcrew._runtime.stream import Event, Stream
from clearcrew._runtime.turns import TurnRunner, run_as_turn
from clearcrew._runtime.user_code import call_recorded, call_to_end, function_name
from clearcrew._text import digest
from clearcrew._values import UnrecordedInput, decode, to_plain
from clearcrew.errors import SetupError
from clearcrew.journal import NO_LABELS, Labels

_TYPED_FORMS = "pydantic", "json_dict", "items"


class CrewKickoff:
    """One kickoff of a crew. The constructor runs every check that needs no call."""

    def __init__(
        self,
        crew: CrewDefinition,
        inputs: Any,
        run_id: str | None,
        labels: Labels,
        deps: Any = None,
        latest: Latest | None = None,
    ) -> None:
        """`latest` is for a kickoff that the library makes, which is not the caller's latest."""
        if inputs is None and run_id:
            inputs = recorded_inputs(crew.journal, run_id)
        keep_recorded_names(crew, run_id)
        self._crew = crew
        self.latest = latest or start_latest([crew, *crew.tasks])
        self.inputs = Inputs(inputs)
        # Callbacks may supply inputs, so with them the checks have to wait.
        self._state = None if crew.before_kickoff_callbacks else _prepare_state(crew, self.inputs, run_id)
        self.config = RunConfig(
            crew.name or "crew",
            self.inputs.json,
            run_id,
            journal=crew.journal,
            budget=crew.budget,
            strict=crew.strict,
            accept=crew.accept,
            labels=labels,
            deps=crew.deps if deps is None else deps,
            verbose=bool(crew.verbose) or any(agent.verbose for agent in crew._all_agents),
            checks=crew.checks,
            definitions={"crew": crew},
            fingerprint=fingerprint(crew),
            watch=crew.watch,
            typed_inputs=self.inputs.typed_json,
            default_model=self._state.team.default_model if self._state else None,
        )
        check_deps(self.config.deps)
        self.reuse = ReuseGuard(crew, self.config)
        self._answer_text: AnswerText | None = None
        self.scope: Scope | None = None  # once it has begun, if it is part of another run

    async def run(self) -> CrewOutput:
        if not (self.config.run_id or self.config.labels.session or current_overrides().labels.session):
            return await self.run_at_once()
        as_answer = partial(message_as_answer, self._crew, self.inputs)
        return await run_as_turn(
            self.config, TurnRunner(as_answer, self.run_at_once, self._go_on, self._finish)
        )

    async def run_at_once(self) -> CrewOutput:
        """Run it as no turn of its session, or as one whose time has come."""
        self.reuse.check()
        return await execute_run(self.config, self._run_crew)

    def stream(self) -> AsyncGenerator[Event]:
        stream = Stream()
        self._answer_text, self.config.is_closed = stream.answer, stream.is_closed
        return stream.events(self.run)

    async def _go_on(self, run_id: str) -> CrewOutput:
        asker = CrewKickoff(self._crew, None, run_id, self.config.labels, self.config.deps, self.latest)
        asker._answer_text, asker.config.is_closed = self._answer_text, self.config.is_closed
        return await asker.run_at_once()

    async def _finish(self, run_id: str, deps: Any) -> None:
        await CrewKickoff(self._crew, None, run_id, NO_LABELS, deps, Latest()).run_at_once()

    async def run_within(self, scope: Scope) -> CrewOutput:
        if self._state:
            refuse_second_hand(self._state, None, scope)
        return await execute_nested(self.config, self._run_crew, scope)

    async def _run_crew(self, scope: Scope) -> CrewOutput:
        self.scope = scope if scope.parent else None
        state = self._state or _prepare_state(
            self._crew, await self._run_before_callbacks(scope), None, scope
        )
        await check_before_run(state, scope)
        scope.definitions = self.config.definitions
        check_manager(state, scope)
        check_knowledge(state.team, scope)
        await prepare_images(state, scope)
        self.reuse.apply(scope)
        fill_memory_scopes(self._crew, state.team.reachable_agents, state.inputs, scope)
        self._publish(state, scope)
        try:
            await load_history(state, scope)
            with (
                nullcontext(self._answer_text)
                if self._answer_text or scope.parent
                else draft_answer(scope.run) as state.answer_text
            ):
                output = _crew_output(state, await _run_process(state, scope), scope)
        finally:
            self.latest.usage = scope.trackers[-1].usage
        scope.settle()
        for position, callback in enumerate(self._crew.after_kickoff_callbacks):
            step = scope.child(f"after:{position}", "callback", function_name(callback))
            output = await _run_after_callback(callback, output, step)
        report_loose_ends(scope)
        scope.settle()
        output.status, output.findings = scope.status, scope.findings
        finish_with_answer(scope, output.raw)
        scope.value = output
        return output

    def _publish(self, state: CrewState, scope: Scope) -> None:
        """CrewAI programs read `task.output` after a kickoff, and in its callbacks."""
        self.latest.names = {node.task: node.name for node in state.plan.nodes}
        self.latest.outputs, self.latest.run_id = state.outputs, scope.run.id
        if scope.parent:
            share_with_run(self.latest, [self._crew, *self._crew.tasks], scope.run)

    async def _run_before_callbacks(self, scope: Scope) -> Inputs:
        fill_memory_scopes(self._crew, self._crew._all_agents, self.inputs, scope)
        given = {name: self.inputs.copy_of(name) for name in self.inputs.given}
        for position, callback in enumerate(self._crew.before_kickoff_callbacks):
            step = scope.child(f"before:{position}", "callback", function_name(callback))
            given = await _run_before_callback(callback, given, step)
        inputs = Inputs(given)
        scope.set_request(inputs.json)
        return inputs


def _prepare_state(
    crew: CrewDefinition, inputs: Inputs, run_id: str | None, scope: Scope | None = None
) -> CrewState:
    state = CrewState(crew, inputs)
    check_definitions(state)
    refuse_second_hand(state, run_id, scope)
    if crew.strict and (errors := ignored_keywords(crew)):
        raise SetupError(f"{errors[0]} (strict=True makes this an error.)")
    check_models_and_tools(state.team)
    check_stores(state.team)
    return state


async def _run_process(state: CrewState, scope: Scope) -> TaskOutput:
    has_servers = any(agent.mcps for agent in state.team.reachable_agents)
    async with _connect_servers(state.team, scope) if has_servers else nullcontext():
        if has_servers and any(getattr(task, "must_use", None) for task in state.crew.tasks):
            check_definitions(state)  # only now are their tools known
        if state.crew.planning:
            state.plans = await plan_tasks(state, scope)
        if state.is_managed:
            return await run_hierarchical(state, scope)
        return await run_sequential(state, scope)


def _crew_output(state: CrewState, answer: TaskOutput, scope: Scope) -> CrewOutput:
    tasks_output = []
    for node in state.plan.nodes:
        if node.name in state.outputs:
            tasks_output.append(state.outputs[node.name])
        elif isinstance(node.task, TaskDefinition) and node.task._condition:
            tasks_output.append(TaskOutput(name=node.name))  # as in CrewAI, it keeps its place
    return CrewOutput(
        _journal=scope.run.writer.location,
        raw=answer.raw,
        pydantic=answer.pydantic,
        json_dict=answer.json_dict,
        items=answer.items,
        tasks_output=tasks_output,
        answered_by=state.answered_by or [answer.name],
        token_usage=scope.trackers[-1].usage,
        run_id=scope.run.id,
        status=scope.status,
        findings=scope.findings,
        skipped=[node.name for node in state.plan.nodes if node.name in state.skipped],
    )


def _connect_servers(team: Team, scope: Scope) -> AbstractAsyncContextManager[None]:
    from clearcrew._crew.mcp_servers import connect_servers  # most crews have none

    return connect_servers(team, scope)


async def _run_before_callback(callback: Callable[..., Any], inputs: dict[str, Any], step: Scope) -> Any:
    """Only what the callback changes is recorded, since another input may be a secret or be redacted."""
    originals, before = dict(inputs), Inputs(inputs)
    left_alone = UnrecordedInput(None)

    def is_unchanged(name: str, value: Any) -> bool:
        return name in originals and value is originals[name] and to_plain(value) == before.plain[name]

    async def call() -> Any:
        returned = await call_to_end(callback, inputs)
        given = inputs if returned is None else returned
        if not isinstance(given, dict):
            return given
        return {name: left_alone if is_unchanged(name, value) else value for name, value in given.items()}

    changed = await call_recorded(step, digest(before.json), call, side_effect="once")
    if not isinstance(changed, dict):
        return inputs if changed is None else changed
    return {
        name: originals[name] if isinstance(value, UnrecordedInput) else value
        for name, value in changed.items()
    }


async def _run_after_callback(callback: Callable[..., Any], output: CrewOutput, step: Scope) -> CrewOutput:
    async def call() -> dict[str, Any]:
        before = [encode_forms(task) for task in output.tasks_output]
        forms = {name: (getattr(output, name), to_plain(getattr(output, name))) for name in _TYPED_FORMS}
        returned = await call_to_end(callback, output)
        final = returned if isinstance(returned, CrewOutput) else output
        raw = returned if isinstance(returned, str) else final.raw
        after = [encode_forms(task) for task in output.tasks_output]
        changes = {"raw": raw}
        for name, (form, plain) in forms.items():  # one that is left alone need not be recordable
            if getattr(final, name) is not form or to_plain(form) != plain:
                changes[name] = getattr(final, name)
        return changes if after == before else changes | {"tasks": after}

    changes = await call_recorded(step, digest(output.raw), call, side_effect="once")
    if isinstance(changes, str):  # a person gave what the callback returned, after a crash
        changes = {"raw": changes}
    if not isinstance(changes, dict) or "raw" not in changes:
        return output
    changes = {name: changes[name] for name in ("raw", *_TYPED_FORMS, "tasks") if name in changes}
    for task, forms in zip(output.tasks_output, changes.pop("tasks", ()), strict=False):
        vars(task).update(decode(forms))
    return dataclasses.replace(output, **changes)
