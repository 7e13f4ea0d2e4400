"""Turning a program's crew into agents, tasks and tools."""

from typing import Any

from properties import programs
from properties.values import Price, describe, price_fields
from properties.world import REVISE, REVISED
from pydantic import BaseModel

from clearcrew import Agent, BaseTool, Crew, Step, Task, tool


class Arguments(BaseModel):
    n: int
    price: Price | None = None


class PlainTool(BaseTool):
    args_schema: type[BaseModel] = Arguments
    body: Any

    def _run(self, n, price=None):
        return self.body(n, price)


class AsyncTool(PlainTool):
    async def _run(self, n, price=None):
        return await self.body(n, price)


class CrewBuilder:
    def __init__(self, builder):
        self._builder, self._process = builder, builder.process

    def crew(self, spec, budget=None, accept=()):
        tasks = []
        for task in spec.tasks:
            # Tasks that overlap all start together, and the next waits for them all.
            earlier = [] if task.is_async or spec.manager == "all at once" else list(tasks)
            tasks.append((self._step if isinstance(task, programs.Step) else self._task)(task, earlier))
        options = self._crew_callbacks(spec) | (self._management(spec) if spec.manager else {})
        if spec.planning:
            options |= {"planning": True, "planning_llm": self._builder.llm(f"{spec.name}'s planner")}
        if budget:
            options["budget"] = budget
        return Crew(name=spec.name, tasks=tasks, strict=spec.strict, accept=accept, **options)

    def _management(self, spec):
        names = [task.name for task in spec.tasks if getattr(task, "when", None) is not False]
        rounds = [names] if spec.manager == "all at once" else [[name] for name in names]
        if spec.manager == "sends back":  # sending the first back leaves the others with stale context
            rounds.append([names[-1] if self._builder.program.is_careful else names[0]])
        decisions = [
            {"reason": f"Round {n}.", "run": run, "then": "review", "answer": [], "note": REVISE}
            for n, run in enumerate(rounds)
        ]
        decisions[-1] |= {"then": "finish", "answer": names}
        workers = [task.agent for task in spec.tasks if getattr(task, "is_open", False)]
        turns = [[delegation(worker)] for worker in workers]

        def merge(outputs):
            return f"Merged {self._process.see(f'the merge of {spec.name}', describe(outputs))}."

        return {
            "process": "hierarchical",
            "agents": [self.agent(worker) for worker in workers],
            "manager_llm": self._builder.llm(f"{spec.name}'s manager", turns, decisions),
            "merge": merge if spec.merge == "function" else spec.merge,
        }

    def _crew_callbacks(self, spec):
        options = {}
        if "task" in spec.callbacks:
            options["task_callback"] = self._callback(f"{spec.name}'s task_callback")
        if "before" in spec.callbacks:
            change = self._callback(
                f"before {spec.name}", lambda given: given | {"topic": f"{given['topic']}!"}
            )
            options["before_kickoff_callbacks"] = [change]
        after = {"after": lambda output: None, "after, with a new answer": lambda output: f"{output.raw}!"}
        options["after_kickoff_callbacks"] = [
            self._callback(f"{kind} {spec.name}", result)
            for kind, result in after.items()
            if kind in spec.callbacks
        ]
        return options

    def _callback(self, name, result=lambda given: None):
        def callback(given):
            shown = dict(sorted(given.items())) if isinstance(given, dict) else given
            seen = self._process.see(name, describe(getattr(given, "text", shown)))
            if self._process.loses(name, "a callback raises"):
                raise ConnectionError("nobody was told")
            self._process.have_effect(name, seen, result(given))
            return result(given)

        return callback

    def _step(self, spec, earlier):
        code, builder = spec.code, self._builder

        def run(*given):
            return builder.run_code(code, "".join(map(describe, given)))

        async def arun(*given):
            return await builder.arun_code(code, "".join(map(describe, given)))

        return Step(
            arun if code.is_async else run,
            name=code.name,
            description=f"Do {code.name} about {{topic}}.",
            reads=["topic", "value"],
            context=earlier,
            async_execution=spec.is_async,
            callback=self._callback(f"{code.name}'s callback") if spec.callback else None,
            **code.mark,
        )

    def _task(self, spec, earlier):
        options = {}
        if spec.output != "text":
            options[f"output_{spec.output}"] = Price
        if spec.batch_size:
            options |= {"for_each": "rows", "batch_size": spec.batch_size, "context": earlier}
            options["at_once"] = 16 if spec.batches_at_once else 1
        if spec.when is not None:
            options["when"] = lambda topic: self._process.see(f"{spec.name}'s when", topic) and spec.when
        return Task(
            name=spec.name,
            description=f"Do {spec.name} about {{topic}}.",
            expected_output="A line.",
            agent=None if spec.is_open else self.agent(spec.agent),
            reads=["value"],
            guardrail=self._guardrail(spec),
            human_input=spec.human_input,
            async_execution=spec.is_async,
            callback=self._callback(f"{spec.name}'s callback") if spec.callback else None,
            **options,
        )

    def _guardrail(self, spec):
        if spec.guardrail in ("", "sentence"):
            return "It is polite." if spec.guardrail else None
        name = f"{spec.name}'s guardrail"

        def guardrail(output):
            seen = self._process.see(name, describe(output))
            if self._process.loses(name, "a guardrail rejects every try"):
                return False, "No."
            if spec.guardrail == "rejects once" and REVISED not in output.raw:
                return False, REVISE
            if spec.guardrail != "rewrites":
                return True, output.pydantic or output
            if output.pydantic:
                return True, output.pydantic.model_copy(update={"note": f"{output.pydantic.note} {seen}"})
            return True, output if output.json_dict else f"{output.raw} {seen}"

        return guardrail

    def agent(self, spec):
        calls = [call for each in spec.tools for call in calls_of(each)]
        calls += [delegation(coworker) for coworker in spec.coworkers]
        return Agent(
            role=spec.name,
            goal="Help",
            backstory="",
            llm=self._builder.llm(spec.name, [calls] if spec.calls_at_once else [[call] for call in calls]),
            tools=[self._tool(each) for each in spec.tools],
            reasoning=spec.reasoning,
            step_callback=self._callback(f"{spec.name}'s step_callback") if spec.step_callback else None,
            **{"delegates_to": [self.agent(coworker) for coworker in spec.coworkers]}
            if spec.coworkers
            else {},
        )

    def _tool(self, spec):
        if isinstance(spec, programs.Crew):
            return self.crew(spec).as_tool()
        if isinstance(spec, programs.Agent):
            return self.agent(spec).as_tool()
        code, builder = spec.code, self._builder

        def run(n: int, price: Price | None = None):
            """Does its part."""
            return builder.run_code(code, describe([n, price]), f"{code.name}({n})")

        async def arun(n: int, price: Price | None = None):
            """Does its part."""
            return await builder.arun_code(code, describe([n, price]), f"{code.name}({n})")

        body = arun if code.is_async else run
        options = code.mark | {"approve": spec.approve, "result_as_answer": spec.is_answer}
        if spec.is_function:
            return tool(code.name, **options)(body)
        kind = AsyncTool if code.is_async else PlainTool
        return kind(name=code.name, description="Does its part.", body=body, **options)


def calls_of(spec):
    """The calls that a model makes of a tool: each a name and arguments."""
    if isinstance(spec, programs.Crew):
        return [(spec.name, {"topic": "tides", "value": "plain", "rows": ["a", "b"]})]
    if isinstance(spec, programs.Agent):
        return [(spec.name, {"task": f"Do the part of {spec.name}.", "expected_output": "A line."})]
    first = int(spec.code.name.removeprefix("tool")) * 100  # so that no two tools get the same arguments
    return [(spec.code.name, {"n": first + n, "price": price_fields()}) for n in range(spec.calls)]


def delegation(coworker):
    return "delegate", {"coworker": coworker.name} | calls_of(coworker)[0][1]
