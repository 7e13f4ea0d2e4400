"""A router sends the flow back until a draft is good."""

import json

from crewai.flow.flow import Flow, listen, or_, router, start
from pydantic import BaseModel

order = []


class Drafts(BaseModel):
    count: int = 0


class Revise(Flow[Drafts]):
    @start()
    def begin(self):
        order.append("begin")

    @listen(or_(begin, "again"))
    def draft(self):
        self.state.count += 1
        order.append(f"draft {self.state.count}")

    @router(draft)
    def review(self):
        return "good" if self.state.count == 3 else "again"

    @listen("good")
    def publish(self):
        return f"published draft {self.state.count}"


print(json.dumps({"result": Revise().kickoff(), "order": order}))
