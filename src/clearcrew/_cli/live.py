"""`check --live`: a few tiny calls to each model, through the same code as a real run."""

from __future__ import annotations

import secrets
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from pydantic import BaseModel

import clearcrew._prompts as prompts
from clearcrew._agent.llm import LLM, BaseLLM
from clearcrew._crew.api import Agent, Crew, Task
from clearcrew._crew.definitions import CrewDefinition, CrewTool
from clearcrew._crew.inputs import Inputs
from clearcrew._crew.outputs import CrewOutput
from clearcrew._crew.retrieval import hosted_embedders
from clearcrew._crew.team import Team
from clearcrew._findings import Finding
from clearcrew._runtime.budget import Budget
from clearcrew._runtime.config import TrialRules, override_runs
from clearcrew._runtime.embedding import try_embedder
from clearcrew._runtime.events import RunEvent
from clearcrew._text import clip, format_count
from clearcrew.errors import RunFailed, SetupError
from clearcrew.models._embed import Embedder
from clearcrew.models._http_model import HttpModel
from clearcrew.models._model import Model
from clearcrew.models._origins import address_origin, key_origin
from clearcrew.tools import tool

Status = Literal["ok", "warning", "failed", "skipped"]

_MOST_CALLS = 8  # of one check
_MOST_SECONDS = 300
_OF_THE_KEY = "auth", "quota"


@dataclass
class Probe:
    """The outcome of one check of one model."""

    check: str
    status: Status
    message: str = ""
    fix: str = ""
    code: str | None = None  # of the finding, if it failed with one
    seconds: float | None = None


@dataclass
class ModelReport:
    model: str
    api: str | None = None
    url: str | None = None
    key_from: str | None = None
    address_from: str | None = None
    checks: list[Probe] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    calls: int = 0
    usd: float | None = None

    @property
    def ok(self) -> bool:
        return all(probe.status != "failed" for probe in self.checks)


class Capital(BaseModel):
    country: str
    city: str


def models_of(crew: CrewDefinition, outer: tuple[CrewDefinition, ...] = ()) -> Iterator[BaseLLM]:
    """Every model that the crew, or a crew among its tools, may call."""
    team = Team(crew, Inputs(None))
    for agent, task in team.assignments:
        yield team.llm(agent)
        for each in team.tools(agent, task):
            if isinstance(each, CrewTool) and each.crew not in (*outer, crew):
                yield from models_of(each.crew, (*outer, crew))
    if crew.process == "hierarchical" and team.has_manager_model:
        yield team.llm(crew.manager_agent)
    if crew.planning and crew.planning_llm:
        yield team.llm_of(crew.planning_llm)


def check_models(llms: list[BaseLLM]) -> Iterator[ModelReport]:
    """A fallback is checked by itself, since it would hide the failure of the model before it."""
    seen: list[object] = []
    for llm in [alone for each in llms for alone in each._each_alone()]:
        identity = llm._source if isinstance(llm, LLM) else llm
        if identity not in seen:
            seen.append(identity)
            yield _ModelCheck(llm).run()


def check_embedders(crew: CrewDefinition) -> Iterator[ModelReport]:
    for embedder in hosted_embedders(crew):
        with override_runs(journal="memory"):
            probe = _run_probe("embedding", partial(_embed, embedder))
        yield ModelReport(embedder.label, checks=[probe])


def _embed(embedder: Embedder) -> None:
    try_embedder(embedder)


def _run_probe(name: str, check: Callable[[], tuple[str, str] | None]) -> Probe:
    """`check` raises if the model fails it, and returns a message and a fix if it only nearly passes."""
    began, probe = time.monotonic(), Probe(name, "ok")
    try:
        if doubt := check():
            probe = Probe(name, "warning", *doubt)
    except RunFailed as error:
        cause = error.findings[-1]
        message = f"{cause.layer}/{cause.code}: {cause.message}"
        probe = Probe(name, "failed", message, _fix(name, cause), cause.code)
    except SetupError as error:
        probe = Probe(name, "failed", str(error))
    probe.seconds = round(time.monotonic() - began, 2)
    return probe


class _ModelCheck:
    def __init__(self, llm: BaseLLM) -> None:
        self._llm = llm
        self._report = ModelReport(llm.model)
        self._model: Model | None = None
        self._events: list[RunEvent] = []  # of the latest kickoff

    def run(self) -> ModelReport:
        others = {"tools": self._tools, "typed output": self._typed_output, "streaming": self._streaming}
        checks = self._report.checks = self._key_and_text()
        for name, check in others.items():
            checks.append(_run_probe(name, check) if checks[1].status == "ok" else Probe(name, "skipped"))
        if self._model:
            self._report.notes += [f"{sentence}." for sentence in self._model._dropped_settings()]
        if checks[1].status == "ok" and self._report.usd is None:
            self._report.notes.append(
                "Its cost is unknown, as it has no price or reports no usage. Budget(usd=) needs LLM(price=)."
            )
        return self._report

    def _key_and_text(self) -> list[Probe]:
        try:
            model = self._model = self._llm._chain().models[0]
        except SetupError as error:
            return [Probe("key", "failed", str(error)), Probe("text", "skipped")]
        if isinstance(model, HttpModel) and not model._is_in_process:
            route = model._settings, model._provider, model._endpoint
            self._report.api = model._endpoint.api
            self._report.key_from, self._report.address_from = key_origin(*route), address_origin(*route)
        self._report.url = model.url
        text = _run_probe("text", self._text)
        if text.code in _OF_THE_KEY:
            return [Probe("key", "failed", text.message, text.fix, text.code), Probe("text", "skipped")]
        return [Probe("key", "ok" if text.status == "ok" else "skipped"), text]

    def _kickoff(self, description: str, *, streams: bool = False, **keywords: object) -> CrewOutput:
        agent = Agent(role="Assistant", goal=prompts.LIVE_GOAL, backstory="", llm=self._llm, max_iter=3)
        task = Task(description=description, expected_output=prompts.LIVE_OUTPUT, agent=agent, **keywords)  # type: ignore[arg-type]
        is_slow = self._model and not self._model.is_ready  # it may have to be downloaded
        budget = Budget(calls=_MOST_CALLS, seconds=None if is_slow else _MOST_SECONDS)
        self._events = []
        # As a trial, it is kept from the listeners that the user's code has registered.
        with override_runs(trial=TrialRules("eval"), listeners=[self._listen], streams=streams):
            return Crew(tasks=[task], name="live check", journal="memory", budget=budget).kickoff()

    def _listen(self, event: RunEvent) -> None:
        self._events.append(event)
        if event.attempt:
            self._report.calls += 1
            if event.attempt.usd is not None:
                self._report.usd = (self._report.usd or 0) + event.attempt.usd

    def _text(self) -> None:
        self._kickoff(prompts.LIVE_TEXT)

    def _tools(self) -> tuple[str, str] | None:
        degrees = str(11 + secrets.randbelow(29))

        @tool(read_only=True)
        def get_weather(city: str) -> str:
            """Get the current weather in a city."""
            return prompts.LIVE_WEATHER.format(city=city, degrees=degrees)

        answer = self._kickoff(prompts.LIVE_TOOL, tools=[get_weather], must_use=[get_weather]).raw
        if degrees in answer:
            return None
        message = f"the tool ran and gave {degrees} degrees, but the answer was {clip(answer, 80)!r}"
        return message, "Check that the server's chat template shows tool results, or use a larger model."

    def _typed_output(self) -> tuple[str, str] | None:
        self._kickoff(prompts.LIVE_TYPED, output_pydantic=Capital)
        replies = [event for event in self._events if event.attempt and event.attempt.status == "ok"]
        if len(replies) == 1:
            return None
        message = f"it took {len(replies)} replies to get valid JSON, so the schema is not enforced"
        return message, "If the server takes a JSON Schema, set LLM(native_schema=True)."

    def _streaming(self) -> tuple[str, str] | None:
        self._kickoff(prompts.LIVE_STREAM, streams=True)
        pieces = sum(event.type == "text" for event in self._events)
        if pieces > 1:
            return None
        fix = (
            "The server may refuse to stream, or a proxy may buffer. A `Model` of your own needs a `stream`."
        )
        return f"the text came in {format_count(pieces, 'piece')}", fix


def _fix(check: str, cause: Finding) -> str:
    is_the_requests = cause.layer == "agent" or cause.code == "bad-request"
    if check == "tools" and is_the_requests and "LLM(" not in cause.fix:
        return "Use a model that can call tools, or describe them in the prompt with LLM(native_tools=False)."
    if check == "typed output" and cause.code == "bad-request":
        return "LLM(native_schema=False) asks for JSON in the prompt alone."
    if check == "streaming" and cause.code == "bad-request":
        return "The server refuses to stream. Runs work as long as nothing listens to their text."
    if cause.code == "budget":
        return "The model is too slow, or keeps failing. Check the server's log."
    return cause.fix
