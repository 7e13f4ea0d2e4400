"""A router's label picks the listener."""

import json

from crewai.flow import Flow, listen, router, start


class Triage(Flow):
    @start()
    def read(self):
        return self.state["size"]

    @router(read)
    def sort(self, size):
        return "large" if size > 10 else "small"

    @listen("large")
    def by_van(self):
        return "van"

    @listen("small")
    def by_bike(self, label):
        return f"bike for {label}"


print(json.dumps({"results": [Triage().kickoff(inputs={"size": size}) for size in (50, 2)]}))
