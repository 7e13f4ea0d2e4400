"""Inputs fill a typed state, and values pass from method to method."""

import json

from crewai.flow.flow import Flow, listen, start
from pydantic import BaseModel


class Basket(BaseModel):
    owner: str = ""
    items: list[str] = []


class Shop(Flow[Basket]):
    @start()
    def pick(self):
        self.state.items.append("tea")
        return 3

    @listen(pick)
    def double(self, price):
        return price * 2

    @listen("double")
    def bill(self, price):
        return f"{self.state.owner} pays {price}"


flow = Shop()
print(
    json.dumps(
        {
            "result": flow.kickoff(inputs={"owner": "Ada"}),
            "items": flow.state.items,
            "has_id": bool(flow.state.id),
        }
    )
)
