import inspect
import pydoc
import subprocess
import sys
from pathlib import Path

import pytest
from crews import solo
from pydantic import AliasChoices, Field

from clearcrew import BaseTool, knowledge, read_file, tool, tools
from clearcrew.compat import tools as crewai_tools
from clearcrew.errors import SetupError
from clearcrew.testing import ScriptedModel

PUBLIC = [
    read_file,
    knowledge.KnowledgeSearch,
    knowledge.Passage,
    *(getattr(knowledge, name) for name in knowledge.__all__ if name.endswith("Source")),
    *(getattr(tools, name) for name in tools.__all__),
    *(getattr(crewai_tools, name) for name in crewai_tools.__all__),
]

TYPED_PROGRAM = """
from pathlib import Path

from pydantic import BaseModel

from clearcrew import BaseTool, tool, tools
from clearcrew.knowledge import CSVKnowledgeSource, KnowledgeSearch


@tool
def add(a: int, b: int) -> int:
    return a + b


@tool("Greet", idempotent=True, timeout=2)
async def greet(name: str) -> str:
    return name


class Query(BaseModel):
    text: str


class Find(BaseTool):
    name: str = "find"
    description: str = "Find text."
    args_schema: type[BaseModel] = Query
    limit: int = 3

    def _run(self, text: str) -> list[str]:
        return [text] * self.limit


async def both() -> str:
    return await greet("Ann") * add(1, 2)


every: list[BaseTool] = [
    add,
    greet,
    Find(limit=2, approve=True),
    tools.FetchPage("https://example.com", allow_private=True),
    tools.WebSearch("serper", results=3),
    tools.ListFiles("notes"),
    tools.ReadFile(Path("notes"), "a.md"),
    tools.SearchFiles("notes", results=2),
    tools.WriteFile("notes", overwrite=True),
    tools.RunPython(seconds=5),
    KnowledgeSearch([CSVKnowledgeSource("a.csv", delimiter=";")]),
]
servers = [tools.MCPServerStdio("npx", ["a"], timeout=5), tools.MCPServerHTTP("https://example.com")]

# Under --strict, an ignore that silences nothing is an error too.
add("one", 2)  # type: ignore[arg-type]
tool(idempotant=True)  # type: ignore[call-overload]
"""


@pytest.mark.parametrize("public", PUBLIC, ids=lambda public: public.__name__)
def test_help_describes_every_keyword(public):
    parameters = inspect.signature(public).parameters.values()
    names = {each.name for each in parameters if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)}
    if public is tool:
        names |= set(BaseTool.model_fields)
    if public in (knowledge.PDFKnowledgeSource, knowledge.ExcelKnowledgeSource):
        names.remove("encoding")  # shared with the other file sources, and without effect here
    names |= set(getattr(public, "model_fields", ()))
    described = {line.strip().partition(": ")[0] for line in pydoc.getdoc(public).splitlines()}
    assert names <= described


def test_a_model_is_sent_none_of_the_help():
    class Bare(BaseTool):
        name: str = "bare"
        description: str = "Does little."

        def _run(self, text: str):
            return text

    model = ScriptedModel(["Done."])
    solo(model, [Bare(), tool(lambda: 1, name="one"), tools.ListFiles("."), tools.FetchPage()]).kickoff()
    sent = repr(model.requests)
    assert "Does little." in sent
    assert not [field for field in BaseTool.model_fields.values() if field.description in sent]
    assert "Subclass it" not in sent


@pytest.mark.slow
def test_tools_pass_a_strict_type_check():
    Path("program.py").write_text(TYPED_PROGRAM)
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "program.py"], capture_output=True, text=True
    )
    assert checked.returncode == 0, checked.stdout


def test_tool_refuses_just_the_keywords_that_it_would_ignore():
    class Query(BaseTool):
        host: str = Field("localhost", validation_alias=AliasChoices("host", "server"))
        schema_name: str = Field("public", alias="schema")

    assert Query(name="query", description="Reads rows.", server="db").host == "db"
    with pytest.raises(SetupError, match=r"Query has no keyword 'schema_name'\. Did you mean 'schema'"):
        Query(name="query", description="Reads rows.", schema_name="sales")
