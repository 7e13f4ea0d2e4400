"""A BaseTool with a schema and a field of its own."""

import json

from crewai import Agent, Crew, Task
from crewai.tools import BaseTool
from pydantic import BaseModel, Field


class Order(BaseModel):
    item: str = Field(..., description="What to price")
    amount: int = 1


class Pricer(BaseTool):
    name: str = "Price lookup"
    description: str = "Prices an order."
    args_schema: type[BaseModel] = Order
    unit: int = 0

    def _run(self, item: str, amount: int = 1) -> str:
        return f"{item}: {amount * self.unit}"


agent = Agent(role="Clerk", goal="Help", backstory="Careful", tools=[Pricer(unit=5)])
result = Crew(
    agents=[agent],
    tasks=[
        Task(
            description='[[call price_lookup {"item": "tea", "amount": "3"}]] [[results]]',
            expected_output="A line",
            agent=agent,
        )
    ],
).kickoff()
print(json.dumps({"raw": result.raw, "direct": Pricer(unit=2).run(item="jam")}))
