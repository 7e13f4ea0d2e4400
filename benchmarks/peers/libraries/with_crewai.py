from crewai import LLM, Agent, Crew, Process, Task
from texts import DESK, MANAGER, MODEL

llm = LLM(model=f"openai/{MODEL}")


def task(role, suffix):
    agent = Agent(**role.profile, llm=llm)
    return Task(description=role.task + suffix, expected_output=role.expected, agent=agent)


async def kickoff(tasks, text, **more):
    # A crew holds the state of its run, so each run needs its own.
    crew = Crew(agents=[task.agent for task in tasks], tasks=tasks, **more)
    return (await crew.akickoff({"text": text})).raw


def chain(roles):
    return lambda text: kickoff([task(role, "" if n else " {text}") for n, role in enumerate(roles)], text)


def desk():
    manager = Agent(**MANAGER.profile, llm=llm, allow_delegation=True)
    tasks = [task(role, " {text}") for role in DESK]
    return lambda text: kickoff(tasks, text, process=Process.hierarchical, manager_agent=manager)
