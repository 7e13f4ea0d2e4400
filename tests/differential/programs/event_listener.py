"""The common events. CrewAI calls handlers on a pool of threads, so they are sorted by their time."""

import json

from crewai import Agent, Crew, Task, events
from crewai.events import BaseEventListener
from crewai.tools import tool

heard = []


class Listener(BaseEventListener):
    def setup_listeners(self, bus):
        def note(kind, detail):
            bus.on(kind)(lambda source, event: heard.append((event.timestamp, kind.__name__, detail(event))))

        note(events.CrewKickoffStartedEvent, lambda event: [event.crew_name, event.inputs])
        note(events.TaskStartedEvent, lambda event: event.task.name)
        note(events.AgentExecutionStartedEvent, lambda event: event.agent.role)
        note(events.LLMCallStartedEvent, lambda event: event.model)
        note(events.ToolUsageStartedEvent, lambda event: [event.tool_name, event.tool_args])
        note(events.ToolUsageFinishedEvent, lambda event: event.output)
        note(events.AgentExecutionCompletedEvent, lambda event: event.output)
        note(events.TaskCompletedEvent, lambda event: event.output.raw)
        note(events.CrewKickoffCompletedEvent, lambda event: event.output.raw)


@tool
def ping(host: str) -> str:
    """Ping a host."""
    return "pong"


listener = Listener()
agent = Agent(role="Clerk", goal="Help", backstory="Careful", tools=[ping])
task = Task(
    description='[[call ping {"host": "a"}]] [[say {word}]]',
    expected_output="A line",
    agent=agent,
    name="check",
)
Crew(name="watch", agents=[agent], tasks=[task]).kickoff(inputs={"word": "up"})
events.crewai_event_bus.flush()
print(json.dumps({"order": [entry[1:] for entry in sorted(heard, key=lambda entry: entry[0])]}))
