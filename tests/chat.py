"""What the tests of conversations share."""

import asyncio

import pytest
from crews import agent, task

from clearcrew import Crew, Journal
from clearcrew.testing import ScriptedModel, call_tool


def talker(llm, tools=(), **more):
    """A crew whose one task is the message."""
    return Crew(
        tasks=[task("job", description="{message}", agent=agent("JOB", llm, tools=list(tools)))], **more
    )


def said(asked):
    """The text of a request's user and assistant messages, without the task's own words."""
    texts = [each["content"] for each in asked.messages if each["role"] in ("user", "assistant")]
    return [text.partition("\n\nExpected output")[0] for text in texts if text and isinstance(text, str)]


class CrowdModel(ScriptedModel):
    """The model of `talking_shop`. A message is "SESSION.NUMBER", and its reply says whom the tool worked for."""

    def __init__(self):
        super().__init__(self.answer)
        self.replies = 0

    async def answer(self, asked):
        await asyncio.sleep(0.02)
        if asked.messages[-1]["role"] != "tool":
            return (
                call_tool("whoami") if "whoami" in asked.raw else call_tool("ask_user", question="Which one?")
            )
        self.replies += 1
        return f"re {said(asked)[-1]} for {asked.last}"

    def check(self, sessions, turns):
        """No turn was lost, doubled or out of order, and each request had its own session's turns and no other."""
        for session in range(sessions):
            found = [(turn["status"], turn["answer"]) for turn in Journal().history(f"s{session}")]
            assert found == [("ok", f"re {session}.{n} for u{session}") for n in range(turns)]
        assert Journal().sql("SELECT count(*) AS runs FROM runs") == [{"runs": sessions * turns}]
        for asked in self.requests:
            *earlier, message = said(asked)
            session, number = message.split(".")
            pairs = [(f"{session}.{n}", f"re {session}.{n} for u{session}") for n in range(int(number))]
            assert earlier == [text for pair in pairs for text in pair]


CROWDS = [(20, 5), pytest.param(200, 10, marks=[pytest.mark.slow, pytest.mark.timeout(900)])]
