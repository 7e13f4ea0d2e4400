"""An agent without a crew."""

import json

from crewai import Agent
from pydantic import BaseModel


class City(BaseModel):
    name: str


agent = Agent(role="Guide", goal="Show #sights", backstory="A #local")
text = agent.kickoff("On #bridges [[tags tour]]")
listed = agent.kickoff([{"role": "user", "content": "[[say hello]]"}])
typed = agent.kickoff('[[say {"name": "York"}]]', response_format=City)
print(
    json.dumps(
        {
            "text": text.raw,
            "listed": listed.raw,
            "typed": repr(typed.pydantic),
            "role": getattr(text, "agent_role", None),
        }
    )
)
