"""A guard on a tool is never off in silence."""

import copy
from functools import partial
from typing import ClassVar

import pytest
from crews import solo
from pydantic import BaseModel, ConfigDict

from clearcrew import BaseTool, tool
from clearcrew.errors import RunPaused, SetupError
from clearcrew.testing import ScriptedModel, call_tool
from clearcrew.tools import FetchPage, MCPServerHTTP, MCPServerStdio


class Refund(BaseTool):
    name: str = "refund"
    description: str = "Pays back."

    def _run(self):
        return "paid"


class Open(Refund):
    model_config = ConfigDict(extra="allow")


class MisspeltField(Refund):
    aprove: bool = True


class MisspeltConstant(Refund):
    requires_approval: ClassVar[bool] = True


@pytest.mark.parametrize(
    "make",
    [
        lambda: Refund(aprove=True),
        lambda: Open(aprove=True),
        lambda: FetchPage(aprove=True),
        lambda: tool(aprove=True),
        lambda: setattr(Refund(), "aprove", True),
        lambda: setattr(Open(), "aprove", True),
        lambda: Refund().model_copy(update={"aprove": True}),
        lambda: MCPServerStdio("server", aprove=["refund"]),
        lambda: MCPServerHTTP("http://localhost/mcp", aprove=["refund"]),
        MisspeltField,
        MisspeltConstant,
    ],
)
def test_misspelt_guard_is_an_error(make):
    with pytest.raises(SetupError, match="Did you mean 'approve'"):
        make()


def test_subclass_keeps_its_own_names():
    class Careful(Refund):
        approved: bool = True

        def _run(self):
            return self.approved

    assert (Careful().run(), Open(region="north").region) == (True, "north")


def test_printed_tool_shows_no_field_of_a_subclass():
    assert "hunter2" not in f"{Open(login='hunter2')} {Open(login='hunter2')!r}"


class Foreign:
    name, description, approve = "refund", "Pays back.", True

    class args_schema(BaseModel):
        pass

    def _run(self):
        return "paid"


@pytest.mark.parametrize(
    "make",
    [
        lambda: copy.deepcopy(Refund(approve=True)),
        lambda: tool(Refund(approve=True), timeout=5),
        lambda: tool("refund")(Refund(approve=True).run),
        lambda: tool("refund")(partial(Refund(approve=True).run)),
        Foreign,
    ],
)
def test_approval_survives_copies_and_adapters(make):
    with pytest.raises(RunPaused):
        solo(ScriptedModel([call_tool("refund"), "Done."]), [make()]).kickoff()
