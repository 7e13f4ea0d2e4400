"""A crew that holds conversations, for servers, workers and plain programs to import."""

import asyncio
import sys

from chat import talker

from clearcrew import LLM, current, tool
from clearcrew.tools import AskUser


@tool(read_only=True)
def whoami() -> str:
    """Say whose turn it is."""
    return current().deps


crew = talker(LLM(), tools=[whoami], name="talk", deps=lambda metadata: metadata["user"])
asking = talker(LLM(), tools=[AskUser()], name="ask")


async def send_all(sessions, turns):
    """Every message at once. Their ids make it harmless to do this again."""
    await asyncio.gather(
        *(
            crew.akickoff({"message": f"{s}.{n}"}, f"{s}.{n}", session=f"s{s}", metadata={"user": f"u{s}"})
            for n in range(turns)
            for s in range(sessions)
        )
    )


if __name__ == "__main__":
    asyncio.run(send_all(*map(int, sys.argv[1:])))
