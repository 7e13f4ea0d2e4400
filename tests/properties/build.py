"""Running a program: the code of its tools, Steps and methods, and the hooks. One process has one builder."""

import asyncio
import contextlib
import contextvars
import threading
from concurrent.futures import Future, ThreadPoolExecutor

from properties import programs
from properties.crews import CrewBuilder
from properties.flows import FlowBuilder
from properties.model import Puppet
from properties.provider import llm_over_http
from properties.values import VALUES, Price, describe, digest

from clearcrew import LLM, current, hooks, record
from clearcrew.errors import BudgetExceeded, RunPaused

STOPS = BudgetExceeded, RunPaused  # no code should go on after these. A bare thread gets a pause as RunPaused
INCOMPLETE = [
    "truncated",
    "refused",
    "empty-output",
    "invalid-output",
    "guardrail",
    "context-overflow",
    "stale-context",
    "dropped-answer",
    "unrouted",
]


class Builder:
    def __init__(self, program, process):
        self.program, self.process = program, process
        self._crews = CrewBuilder(self)

    def llm(self, place, turns=(), decisions=()):
        puppet = Puppet(self.process, self.program, place, turns, decisions)
        if self.program.wire:
            return llm_over_http(puppet, place, self.process, stream=self.program.wire == "stream")
        return LLM(puppet, max_retries=1)

    def inputs(self, topic):
        value = VALUES[self.program.value]
        return {"topic": topic, "value": value(), "rows": ["first", value(), {"third": value()}]}

    def run(self, run_id, *, by_id_alone=False):
        """The program's status and answer."""
        main, inputs = self.program.main, None if by_id_alone else self.inputs("tides")
        budget, accept = self.process.budget, INCOMPLETE if self.program.accepts else ()
        with self._hooks():
            match main:
                case programs.Crew():
                    output = self._crews.crew(main, budget, accept).kickoff(inputs, run_id=run_id)
                    return output.status, output
                case programs.Flow():
                    flow = FlowBuilder(self, main).build(budget=budget, accept=accept)
                    answer = flow.kickoff(inputs and without_rows(inputs), run_id=run_id)
                    return flow.status, answer
                case programs.Record(name, actions):
                    with record(name, run_id=run_id, budget=budget, accept=accept) as run:
                        answer = [self._perform(action, "tides") for action in actions]
                    return run.status, answer
                case programs.ForEach():
                    outputs = self._kickoff_for_each(main, "tides", budget, accept, run_id=run_id)
                    return "ok" if all(output.status == "ok" for output in outputs) else "degraded", outputs

    # The body of a tool, a Step or a method. `given` describes its arguments.

    def run_code(self, code, given, place=None):
        topic = self._begin(code, given)
        return self._finish(code, topic, [self._perform(action, topic) for action in code.actions], place)

    async def arun_code(self, code, given, place=None):
        topic = self._begin(code, given)
        return self._finish(
            code, topic, [await self._aperform(action, topic) for action in code.actions], place
        )

    def _begin(self, code, given):
        topic = self.process.see(code.name, given)
        if self.program.is_unmarked:
            self.process.have_effect(f"the start of {code.name}", topic)
        return topic

    def _finish(self, code, topic, results, place):
        """The effect comes last, so a step in doubt has either done all of its work or may do it again."""
        process, place = self.process, place or code.name
        seen = process.see(code.name, topic + "".join(map(describe, results)))
        if code.raises or process.loses(place, "code raises ValueError"):
            raise ValueError("there is no such invoice")
        if process.loses(place, "code raises ConnectionError"):
            raise ConnectionError("the bank is down")
        result = VALUES[code.value]() if code.is_bare else [seen, VALUES[code.value]()]
        if not code.name.startswith("method") and process.loses(place, "a result that has no text"):
            return {"receipt": object()}
        process.have_effect(code.name, seen, result, idempotent=code.idempotent)
        return result

    # Actions

    def _perform(self, action, topic):
        match action:
            case programs.Ask(name, typed):
                return self.llm(name).call(
                    f"Do {name} about {topic}.", response_model=Price if typed else None
                )
            case programs.Agent():
                return self._crews.agent(action).kickoff(f"Help with {topic}.").raw
            case programs.Crew():
                return self._crews.crew(action).kickoff(self.inputs(topic))
            case programs.Flow():
                flow = FlowBuilder(self, action).build()
                return flow.kickoff(without_rows(self.inputs(topic))), flow.status
            case programs.ForEach():
                return self._kickoff_for_each(action, topic)
            case programs.Record(name, actions):
                with record(name):
                    return [self._perform(inner, topic) for inner in actions]
            case programs.Catch(actions, tries):
                for _ in range(tries):
                    try:
                        return [self._perform(inner, topic) for inner in actions]
                    except STOPS:
                        raise
                    except Exception as error:
                        caught = f"caught {type(error).__name__}"
                return caught
            case programs.Parallel("gather"):
                return asyncio.run(self._aperform(action, topic))
            case programs.Parallel(how, actions):
                return in_threads(how, lambda inner: self._perform(inner, topic), actions)

    async def _aperform(self, action, topic):
        match action:
            case programs.Ask(name, typed):
                prompt = f"Do {name} about {topic}."
                return await self.llm(name).acall(prompt, response_model=Price if typed else None)
            case programs.Crew():
                return await self._crews.crew(action).akickoff(self.inputs(topic))
            case programs.Record(name, actions):
                async with record(name):
                    return [await self._aperform(inner, topic) for inner in actions]
            case programs.Parallel("gather", actions):
                work = [self._aperform(inner, topic) for inner in actions]
                return results_of(await asyncio.gather(*work, return_exceptions=True))
        # As `asyncio.to_thread`, whose few threads would all end up waiting for nested work.
        pool = ThreadPoolExecutor(1)
        future = pool.submit(contextvars.copy_context().run, self._perform, action, topic)
        pool.shutdown(wait=False)
        return await asyncio.wrap_future(future)

    def _kickoff_for_each(self, spec, topic, budget=None, accept=(), **options):
        inputs = [self.inputs(f"{topic} {n}") for n in range(spec.count)]
        return self._crews.crew(spec.crew, budget, accept).kickoff_for_each(
            inputs, at_once=spec.at_once, **options
        )

    @contextlib.contextmanager
    def _hooks(self):
        """Each hook's change would show if it were made twice, or not at all."""
        see = self.process.see

        def before_model(context):
            last = context.messages[-1]
            last["content"] += f" ({see('a hook', last['content'])})"

        def after_model(context):
            mark = see("a hook", context.response)
            return f"{context.response} {mark}" if context.response.startswith("Answer") else None

        def before_tool(context):
            see("a hook", context.tool_name)
            if isinstance(context.tool_input.get("n"), int):
                context.tool_input["n"] += 10
            return self.program.is_careful or not digest(context.tool_name).startswith("0")

        def after_tool(context):
            return f"{context.tool_result} {see('a hook', context.tool_result)}"

        points = {
            "before model": (hooks.before_llm_call, before_model),
            "after model": (hooks.after_llm_call, after_model),
            "before tool": (hooks.before_tool_call, before_tool),
            "after tool": (hooks.after_tool_call, after_tool),
        }
        try:
            for register, hook in map(points.get, self.program.hooks):
                register(hook)
            yield
        finally:
            hooks.clear_all_global_hooks()


def without_rows(inputs):
    return {name: value for name, value in inputs.items() if name != "rows"}


def results_of(outcomes):
    """Once all branches have ended. What stops the run comes before a failure, which might be caught."""
    errors = [outcome for outcome in outcomes if isinstance(outcome, BaseException)]
    stops = [error for error in errors if isinstance(error, STOPS) or not isinstance(error, Exception)]
    if errors:
        raise (stops or errors)[0]
    return outcomes


def in_threads(how, perform, actions):
    if how != "threads":
        with ThreadPoolExecutor(len(actions)) as pool:
            futures = [
                pool.submit(current().carry(perform) if how == "carry" else perform, a) for a in actions
            ]
        return results_of([future.exception() or future.result() for future in futures])

    def work(future, action):
        try:
            future.set_result(perform(action))
        except BaseException as error:
            future.set_exception(error)

    futures = [Future() for _ in actions]
    threads = [threading.Thread(target=work, args=pair) for pair in zip(futures, actions, strict=True)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return results_of([future.exception() or future.result() for future in futures])
