"""A dict state, async methods and an awaited kickoff."""

import asyncio
import json

from crewai.flow import Flow, listen, start


class Count(Flow):
    @start()
    async def begin(self):
        self.state["total"] = self.state["seed"] + 1

    @listen(begin)
    async def finish(self):
        return self.state["total"] * 10


flow = Count()
result = asyncio.run(flow.kickoff_async(inputs={"seed": 4}))
print(json.dumps({"result": result, "keys": sorted(flow.state), "total": flow.state["total"]}))
