import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import BaseModel, Field

from clearcrew import errors, flow, hooks, knowledge
from clearcrew._help import document_fields
from clearcrew.testing import replay

TYPED_PROGRAM = """
import enum
from typing import assert_type

from pydantic import BaseModel

from clearcrew import Crew
from clearcrew.flow import Flow, and_, listen, or_, persist, router, start
from clearcrew.hooks import LLMCallHookContext, ToolCallHookContext, after_llm_call, before_tool_call
from clearcrew.routing import Match
from clearcrew.testing import replay


class Post(BaseModel):
    drafts: list[str] = []


class Grade(enum.Enum):
    GOOD = "good"


@persist()
class Writing(Flow[Post]):
    @start("again")
    def write(self) -> str:
        return self.state.drafts[-1]

    @router(write)
    async def judge(self, draft: str) -> Grade:
        return Grade.GOOD

    @persist()
    @listen(or_(Grade.GOOD, and_(write, "checked")), idempotent=False)
    def publish(self) -> int:
        return len(self.state.drafts)


class Visits(Flow):
    @persist
    @start()
    def count(self) -> int:
        self.state["visits"] = 1
        return 1


@before_tool_call(tools=["refund"])
def cap(context: ToolCallHookContext) -> bool:
    return bool(context.tool_input["amount"] <= 100)


@after_llm_call
async def shout(context: LLMCallHookContext) -> str:
    return (context.response or "").upper()


class Keywords:
    on = "ticket"

    async def match(self, text: str) -> Match:
        return Match(["billing"], True, text)


def use(context: ToolCallHookContext) -> None:
    assert_type(Writing().state, Post)
    assert_type(Writing().publish(), int)
    assert_type(Visits().count(), int)
    assert_type(cap(context), bool)
    replay(Writing(), "last")
    replay(Crew(tasks=[], process="hierarchical", router=Keywords()), "last")
    # Strict mode reports an ignore that is not needed, so each of these mistakes must be caught.
    Writing().state.draft  # type: ignore[attr-defined]
    after_llm_call(cap)  # type: ignore[type-var]
"""


def test_a_typed_flow_with_hooks_and_a_router_passes_strict_mypy():
    pytest.importorskip("mypy")
    Path("program.py").write_text(TYPED_PROGRAM)
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "program.py"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    "public",
    [
        *(getattr(flow, name) for name in flow.__all__),
        *(getattr(hooks, name) for name in hooks.__all__ if name.endswith("_call")),
        flow.Flow.kickoff,
        flow.Flow.plot,
        knowledge.Knowledge,
        knowledge.Memory,
        knowledge.Memory.add,
        knowledge.Memory.search,
        knowledge.Remembered,
        errors.RunFailed,
        errors.RunPaused,
        replay,
    ],
    ids=lambda public: public.__qualname__,
)
def test_help_describes_every_parameter(public):
    function = public.__init__ if public is flow.Flow else public
    described = re.findall(r"^ +\**(\w+): \S", inspect.getdoc(public), re.MULTILINE)
    # `**unknown` takes no keyword: it is there to refuse them.
    assert set(inspect.signature(function).parameters) - {"self", "message", "unknown"} <= set(described)


def test_a_field_with_a_new_default_keeps_its_description():
    class Base(BaseModel):
        size: int = Field(1, description="How large.")

    @document_fields
    class Larger(Base):
        size: int = 2

    assert "size: How large." in Larger.__doc__
