from typing import TypedDict

from langchain_openai import ChatOpenAI
from langgraph.graph import START, StateGraph
from texts import DESK, MANAGER, MODEL

model = ChatOpenAI(model=MODEL, use_responses_api=False)


class State(TypedDict):
    text: str


def node(role):
    async def step(state):
        reply = await model.ainvoke([("system", role.instructions), ("user", state["text"])])
        return {"text": reply.content}

    return role.name, step


def chain(roles):
    graph = StateGraph(State).add_sequence([node(role) for role in roles])
    app = graph.add_edge(START, roles[0].name).compile()

    async def run(text):
        return (await app.ainvoke({"text": text}))["text"]

    return run


def desk():
    from langgraph.prebuilt import create_react_agent
    from langgraph_supervisor import create_handoff_tool, create_supervisor

    agents = [create_react_agent(model, [], prompt=role.instructions, name=role.name) for role in DESK]
    tools = [create_handoff_tool(agent_name=role.name, description=role.goal) for role in DESK]
    app = create_supervisor(agents, model=model, tools=tools, prompt=MANAGER.instructions).compile()

    async def run(text):
        return (await app.ainvoke({"messages": [("user", text)]}))["messages"][-1].content

    return run
