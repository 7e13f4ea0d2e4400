"""`or_` fires once, and `and_` waits for all."""

import json

from crewai.flow import Flow, and_, listen, or_, start

order = []


class Join(Flow):
    @start()
    def first(self):
        order.append("first")
        return "one"

    @listen(first)
    def second(self):
        order.append("second")
        return "two"

    @listen(or_(first, second))
    def either(self, value):
        self.state.setdefault("either", []).append(value)

    @listen(and_(second, either))
    def both(self):
        order.append("both")
        return "joined"


flow = Join()
print(json.dumps({"result": flow.kickoff(), "order": order, "either": flow.state["either"]}))
