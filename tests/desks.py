"""A desk for the tests of web apps. What it does depends on the customer's message."""

import asyncio
import json
import re
import threading

from crews import agent, task

from clearcrew import Crew, current, tool
from clearcrew.testing import Answer, ScriptedModel, call_tool
from clearcrew.tools import AskUser

QUESTION = "Which laptop is it?"
TOKEN = "a-token-for-staff"
STAFF = {"Authorization": f"Bearer {TOKEN}"}


def as_user(name):
    return {"Authorization": f"Bearer key-of-{name}"}


def login(request):
    user = request.headers.get("Authorization", "").partition("key-of-")[2]
    return {"user": user, "plan": "gold"} if user else None


def events_in(response):
    return [json.loads(line[6:]) for line in response.iter_lines() if line.startswith("data: ")]


class Desk:
    """Messages are `refund AMOUNT`, `ask`, `break`, or any other, which is echoed. `hold` waits for `go_on`."""

    def __init__(self, name="desk", **options):
        self.refunds, self.go_on = [], threading.Event()
        self.model = ScriptedModel(self._answer)

        @tool(approve=lambda amount: amount > 50)
        def refund(amount: int):
            self.refunds.append((current().metadata.get("user"), amount))
            return f"Refunded {amount}."

        clerk = agent("CLERK", self.model, tools=[refund, AskUser()])
        self.crew = Crew(
            name=name, tasks=[task("reply", None, "Reply to <<{message}>>", agent=clerk)], **options
        )

    async def _answer(self, asked):
        if asked.body["messages"][-1]["role"] == "tool":
            return asked.last
        message = re.findall(r"Reply to <<(.*?)>>", asked.text, re.DOTALL)[-1]
        while "hold" in message and not self.go_on.is_set():
            await asyncio.sleep(0.01)
        if message.startswith("refund"):
            return call_tool("refund", amount=int(message.split()[1]))
        if message == "ask":
            return call_tool("ask_user", question=QUESTION)
        return Answer("an inner detail", status=400) if message == "break" else f"You said {message}."
