"""`task.output` and `crew.usage_metrics` are the caller's own."""

import asyncio
import copy
from concurrent.futures import ThreadPoolExecutor

from crews import task

from clearcrew import Crew
from clearcrew.flow import Flow, listen, start
from clearcrew.testing import ScriptedModel


def greeter(**more):
    greet = task("greet", ScriptedModel(lambda asked: asked.last.split()[1]), "Greet {who} now")
    return greet, Crew(tasks=[greet], **more)


def test_each_thread_reads_its_own_and_one_with_no_kickoff_reads_nothing():
    greet, crew = greeter()
    own = crew.kickoff({"who": "Ann"})
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(lambda: (greet.output, crew.usage_metrics)).result() == (None, None)
        pool.submit(crew.kickoff, {"who": "Bartholomew-the-third"}).result()
    assert (greet.output.raw, crew.usage_metrics) == ("Ann", own.token_usage)


def test_each_async_caller_reads_its_own():
    greet, crew = greeter()

    async def main():
        both_ended = asyncio.Barrier(2)

        async def handle(who):
            await crew.akickoff({"who": who})
            await both_ended.wait()
            return greet.output.raw

        return await asyncio.gather(handle("Ann"), handle("Bob"))

    assert asyncio.run(main()) == ["Ann", "Bob"]


def test_plain_program_reads_its_latest_however_it_kicked_off():
    greet, crew = greeter()

    async def gathered():
        await asyncio.gather(crew.akickoff({"who": "Cy"}))
        return greet.output.raw

    crew.kickoff({"who": "Ann"})
    asyncio.run(crew.akickoff({"who": "Bob"}))
    assert (greet.output.raw, asyncio.run(gathered())) == ("Bob", "Cy")
    crew.kickoff_for_each([{"who": "Di"}, {"who": "Ed"}])
    assert (greet.output.raw, crew.usage_metrics.successful_requests) == ("Ed", 2)
    assert copy.copy(greet).output is None


def test_callback_and_later_flow_method_read_the_run_they_are_in():
    seen = []
    greet, crew = greeter(task_callback=lambda _: seen.append(greet.output.raw))

    class Greeting(Flow):
        @start()
        async def first(self):
            await crew.akickoff({"who": "Bob"})

        @listen(first)
        async def second(self):
            return greet.output.raw

    crew.kickoff({"who": "Ann"})
    assert (Greeting().kickoff(), seen, greet.output.raw) == ("Bob", ["Ann", "Bob"], "Bob")
