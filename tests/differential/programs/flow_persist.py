"""A persisted state comes back by its id."""

import json

from crewai.flow.flow import Flow, start
from crewai.flow.persistence import persist
from pydantic import BaseModel


class Visits(BaseModel):
    id: str = ""
    count: int = 0


@persist()
class Counter(Flow[Visits]):
    @start()
    def visit(self):
        self.state.count += 1
        return self.state.count


print(json.dumps({"counts": [Counter().kickoff(inputs={"id": name}) for name in ("ada", "ada", "bo")]}))
