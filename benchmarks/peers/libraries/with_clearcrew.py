from texts import DESK, MANAGER, MODEL

from clearcrew import LLM, Agent, Crew, Process, Task

llm = LLM(MODEL)


def task(role, suffix, **more):
    agent = Agent(**role.profile, llm=llm)
    return Task(
        name=role.name, description=role.task + suffix, expected_output=role.expected, agent=agent, **more
    )


def runner(crew):
    async def run(text):
        return (await crew.akickoff({"text": text})).raw

    return run


def chain(roles):
    return runner(Crew(tasks=[task(role, "" if n else " {text}") for n, role in enumerate(roles)]))


def desk(merge="model", marked=True):
    triage, *specialists = DESK
    tasks = [task(triage, " {text}", internal=marked, required=marked)]
    tasks += [task(role, " {text}") for role in specialists]
    manager = Agent(**MANAGER.profile, llm=llm)
    return runner(Crew(tasks=tasks, process=Process.hierarchical, manager_agent=manager, merge=merge))
