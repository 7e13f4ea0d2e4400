from pydantic_ai import Agent, Tool
from pydantic_ai.models.openai import OpenAIChatModel
from texts import DESK, MANAGER, MODEL

model = OpenAIChatModel(MODEL)


def runner(agents):
    async def run(text: str) -> str:
        for agent in agents:
            text = (await agent.run(text)).output
        return text

    return run


def chain(roles):
    return runner([Agent(model, instructions=role.instructions) for role in roles])


def desk():
    tools = [Tool(chain([role]), name=role.name, description=role.goal) for role in DESK]
    return runner([Agent(model, instructions=MANAGER.instructions, tools=tools)])
