from agno.agent import Agent
from agno.models.openai import OpenAIChat
from texts import DESK, MANAGER, MODEL

model = OpenAIChat(id=MODEL)


def agent(role, /, **more):
    return Agent(model=model, instructions=role.instructions, telemetry=False, **more)


def runner(agents):
    async def run(text):
        for each in agents:
            text = (await each.arun(text)).content
        return text

    return run


def chain(roles):
    return runner([agent(role) for role in roles])


def desk():
    from agno.team import Team

    members = [agent(role, id=role.name, name=role.title, role=role.goal) for role in DESK]
    return runner([Team(members=members, model=model, instructions=MANAGER.instructions, telemetry=False)])
