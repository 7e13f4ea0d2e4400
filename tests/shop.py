"""A crew for servers and workers to import. Its tools leave their traces in the working folder."""

import os
import time
from pathlib import Path

from crews import agent, task
from pydantic import BaseModel

from clearcrew import LLM, Crew, Journal, tool
from clearcrew._runtime import rate_limit as rates
from clearcrew.flow import Flow, listen, start

rates.WINDOW = float(os.environ.get("SHOP_MINUTE", rates.WINDOW))
llm = LLM(
    **{
        name: int(os.environ[name])
        for name in ("max_rpm", "max_tpm", "max_tokens", "seed")
        if name in os.environ
    }
)


class Reply(BaseModel):
    text: str


def note(file, line):
    with open(file, "a") as lines:
        lines.write(f"{line}\n")


@tool
def refund(ticket: str):
    note("entered", f"{ticket} {os.getpid()}")
    while Path(f"hold {ticket}").exists():
        time.sleep(0.01)
    time.sleep(float(os.environ.get("SHOP_TOOL_SECONDS", 0)))
    note("refunds", ticket)
    return "refunded"


@tool(approve=True)
async def close_account(ticket: str):
    note("closing", ticket)
    time.sleep(float(os.environ.get("SHOP_BLOCKS", 0)))
    note("closed", ticket)
    return "closed"


crew = Crew(
    name="shop",
    tasks=[
        task(
            "act", description="Act on <{ticket}>", agent=agent("CLERK", llm, tools=[refund, close_account])
        ),
        task("reply", llm, os.environ.get("SHOP_WORDS", "Reply to") + " <{ticket}>", output_pydantic=Reply),
    ],
)
discreet = Crew(
    name="discreet", tasks=crew.tasks, journal=Journal(redact=lambda text: text.replace("4242", "#"))
)


class Rounds(Flow):
    @start(read_only=True)
    def first(self):
        self.state["seen"].append(self.state["ticket"])
        return crew.kickoff({"ticket": self.state["ticket"]}).pydantic

    @listen(first)
    def last(self, reply):
        return {"reply": reply, "seen": self.state["seen"]}


flow = Rounds(seen=[])
