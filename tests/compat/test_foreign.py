"""The tests that need LangChain or CrewAI skip where those are not installed."""

from types import SimpleNamespace

import pytest
from crews import solo
from pydantic import BaseModel

from clearcrew._agent.foreign import as_llm
from clearcrew.errors import SetupError
from clearcrew.testing import ScriptedModel, call_tool


@pytest.fixture(autouse=True)
def no_telemetry(monkeypatch):
    for name in ("CREWAI_DISABLE_TELEMETRY", "OTEL_SDK_DISABLED"):
        monkeypatch.setenv(name, "true")
    for name in ("CREWAI_TRACING_ENABLED", "LANGSMITH_TRACING"):
        monkeypatch.setenv(name, "false")


def real(name):
    module = pytest.importorskip(name)
    if not getattr(module, "__file__", None):
        pytest.skip(f"clearcrew stands in for {name}")
    return module


def told(tool, name, /, **arguments):
    model = ScriptedModel([call_tool(name, **arguments), "Done."])
    solo(model, [tool]).kickoff()
    return model.requests[-1].last


def test_an_object_with_invoke_is_a_model():
    chat = SimpleNamespace(invoke=lambda messages: SimpleNamespace(content=[{"text": messages[0]["role"]}]))
    assert solo(as_llm(chat)).kickoff().raw == "system"


def test_anything_else_is_refused():
    with pytest.raises(SetupError, match="int is not a model"):
        as_llm(3)


def test_an_object_shaped_like_a_tool_is_one():
    class Number(BaseModel):
        n: int

    double = SimpleNamespace(name="double", description="Doubles.", args_schema=Number, _run=lambda n: 2 * n)
    assert told(double, "double", n="4") == "8"


def test_langchain_tools():
    tools = real("langchain_core.tools")

    @tools.tool
    def double(n: int) -> int:
        """Doubles."""
        return 2 * n

    assert told(double, "double", n=4) == "8"
    assert "integer" in told(double, "double", n="four")
    assert told(tools.Tool("shout", str.upper, "Shouts."), "shout", tool_input="hi") == "HI"


def test_a_real_crewai_tool(tmp_path):
    (tmp_path / "a.txt").write_text("words")
    assert told(real("crewai_tools").FileReadTool(), "Read_a_file_s_content", file_path="a.txt") == "words"


@pytest.mark.parametrize(("package", "kind"), [("langchain_openai", "ChatOpenAI"), ("crewai", "LLM")])
def test_a_chat_objects_settings_are_read(package, kind):
    model = ScriptedModel(["Hello."])
    chat = getattr(real(package), kind)(model="gpt-4o", base_url=model.base_url, api_key="k", temperature=0)
    llm = as_llm(chat)
    assert (solo(llm).kickoff().raw, llm.model) == ("Hello.", "openai/gpt-4o")
    assert (model.requests[0].body["model"], model.requests[0].body["temperature"]) == ("gpt-4o", 0)


def test_another_langchain_model_is_invoked():
    chat = real("langchain_core.language_models").FakeListChatModel(responses=["Hello."])
    assert solo(as_llm(chat)).kickoff().raw == "Hello."
