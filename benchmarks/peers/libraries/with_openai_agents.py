from agents import Agent, OpenAIChatCompletionsModel, Runner, set_tracing_disabled
from openai import AsyncOpenAI
from texts import DESK, MANAGER, MODEL

set_tracing_disabled(True)
model = OpenAIChatCompletionsModel(MODEL, AsyncOpenAI())


def agent(role, **more):
    return Agent(name=role.title, instructions=role.instructions, model=model, **more)


def runner(agents):
    async def run(text):
        for each in agents:
            text = (await Runner.run(each, text)).final_output
        return text

    return run


def chain(roles):
    return runner([agent(role) for role in roles])


def desk():
    return runner([agent(MANAGER, tools=[agent(role).as_tool(role.name, role.goal) for role in DESK])])
