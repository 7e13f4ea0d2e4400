"""`metadata` and `deps`: what a run's own code gets, and that nothing else does."""

import asyncio

import pytest
from chat import talker

from clearcrew import Crew, Journal, Step, current, tool
from clearcrew.errors import RunPaused, SetupError
from clearcrew.flow import Flow, start
from clearcrew.testing import ScriptedModel, call_tool

ANN = {"user": "ann@example.com"}


def looking(seen, approve=False, **more):
    @tool(approve=approve)
    def look() -> str:
        """Look."""
        run = current()
        seen.append((run.session, run.metadata, run.deps))
        return "seen"

    model = ScriptedModel(lambda asked: "ok" if asked.last == "seen" else call_tool("look"))
    return model, talker(model, tools=[look], **more)


def approved(crew, **options):
    with pytest.raises(RunPaused):
        crew.kickoff({"message": "hi"}, "r", **options)
    Journal().resolve("r", "approve")


def test_tool_gets_them_and_no_model_does():
    seen, database = [], {"password": "hunter22"}
    model, crew = looking(seen)
    crew.kickoff({"message": "hi"}, session="customer-17", metadata=ANN, deps=database)
    assert seen == [("customer-17", ANN, database)] and seen[0][2] is database
    assert not any(
        word in asked.raw for asked in model.requests for word in ("ann@", "hunter", "customer-17")
    )
    assert "hunter" not in str([Journal().sql(f"SELECT * FROM {view}") for view in ("runs", "spans", "seen")])


def test_resume_needs_the_deps_again_and_a_finished_run_does_not():
    seen = []
    _, crew = looking(seen, approve=True)
    approved(crew, metadata=ANN, deps="first")
    with pytest.raises(SetupError, match="deps"):
        crew.kickoff(run_id="r")
    crew.kickoff(run_id="r", deps="second")
    assert seen == [(None, ANN, "second")] and crew.kickoff(run_id="r").raw == "ok"


@pytest.mark.parametrize("kind", ["plain", "async", "generator", "async generator"])
def test_function_makes_them_for_each_attempt_and_a_generator_cleans_up(kind):
    log, seen = [], []

    def plain(metadata):
        log.append("open")
        return metadata["user"].upper()

    async def in_async(metadata):
        return plain(metadata)

    def generator(metadata):
        yield plain(metadata)
        log.append("close")

    async def async_generator(metadata):
        yield plain(metadata)
        log.append("close")

    made = {"plain": plain, "async": in_async, "generator": generator, "async generator": async_generator}
    _, crew = looking(seen, approve=True, deps=made[kind])
    approved(crew, metadata=ANN)
    crew.kickoff(run_id="r")
    crew.kickoff(run_id="r")
    assert seen == [(None, ANN, "ANN@EXAMPLE.COM")]
    assert log == (["open", "close"] if "generator" in kind else ["open"]) * 2


def test_function_that_takes_no_metadata_is_refused_before_any_call():
    model, crew = looking([], deps=lambda: 1)
    with pytest.raises(SetupError, match="lambda metadata"):
        crew.kickoff({"message": "hi"})
    assert not model.requests


@pytest.mark.parametrize("has_key", [True, False])
def test_redacted_metadata_is_restored_or_refused_and_never_a_stand_in(has_key, monkeypatch):
    if has_key:
        monkeypatch.setenv("CLEARCREW_SECRET_KEY", "k" * 32)
    seen, journal = [], Journal(redact=lambda text: text.replace("ann@example.com", "[email]"))
    _, crew = looking(seen, approve=True, journal=journal, deps=lambda metadata: metadata["user"])
    approved(crew, metadata=ANN)
    if not has_key:
        with pytest.raises(SetupError, match="Pass it again"):
            crew.kickoff(run_id="r")
    crew.kickoff(run_id="r", metadata=None if has_key else ANN)
    assert seen == [(None, ANN, "ann@example.com")]


def test_runs_at_once_keep_their_own():
    seen = []
    _, crew = looking(seen, deps=lambda metadata: metadata["n"])

    async def main():
        await asyncio.gather(*(crew.akickoff({"message": "hi"}, metadata={"n": n}) for n in range(20)))

    asyncio.run(main())
    assert sorted((metadata["n"], deps) for _, metadata, deps in seen) == [(n, n) for n in range(20)]


def test_nested_kickoff_inherits_them_unless_it_is_for_somebody_else():
    inner = Crew(tasks=[Step(lambda: str(current().deps), name="peek")])

    class Outer(Flow):
        @start()
        def go(self):
            options = [{}, {"run_id": "own"}, {"deps": "mine"}, {"metadata": {"user": "bob"}}]
            return [inner.kickoff({"n": n}, **each).raw for n, each in enumerate(options)]

    flow = Outer(deps=lambda metadata: metadata["user"])
    assert flow.kickoff(metadata={"user": "ann"}) == ["ann", "ann", "mine", "None"]
