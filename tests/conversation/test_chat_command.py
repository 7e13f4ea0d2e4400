"""`clearcrew chat`, and the example desk's conversation."""

import json
import subprocess
import sys
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from crews import EXAMPLES

from clearcrew import Journal
from clearcrew._cli.chat import chat
from clearcrew.testing import ScriptedModel, call_tool, decide


def clearcrew(*arguments, lines=()):
    command = [sys.executable, "-m", "clearcrew", *map(str, arguments)]
    typed = "".join(f"{line}\n" for line in lines)
    return subprocess.run(command, input=typed, capture_output=True, text=True, check=True).stdout


def hold_conversation():
    """Five messages, with a new process after the refund has paused. Gives the lines that the desk printed."""
    chat = "chat", EXAMPLES / "support_desk", "--session", "s"
    first = ["My laptop keeps overheating.", "A Dell XPS 13", "Also, I was charged twice for order 1042."]
    shown = clearcrew(*chat, lines=[*first, "When will I get the money back?"])
    [waiting] = json.loads(clearcrew("waiting", "--json"))
    assert waiting["request"] == '{"order":1042}'
    clearcrew("resolve", waiting["run_id"], "--approve", "--by", "dana")
    shown += clearcrew(*chat, lines=["Thanks, that is all."])

    turns = Journal().history("s")
    assert [turn["status"] for turn in turns] == ["ok"] * 4
    assert [each["answer"] for each in turns[0]["questions"]] == ["A Dell XPS 13"]
    ran = Journal().sql("SELECT name FROM spans WHERE kind = 'task' AND status = 'ok' ORDER BY started_at")
    assert [row["name"] for row in ran] == ["laptop", "technical", "refund", "billing", "billing", "triage"]
    assert Journal().sql("SELECT tool FROM tool_calls") == [{"tool": "refund"}]
    assert (
        shown.split()
        == " ".join([turns[0]["questions"][0]["question"], *(t["answer"] for t in turns)]).split()
    )
    return shown


@pytest.mark.real_model
@pytest.mark.smoke
def test_example_desk_on_a_scripted_model(use_model):
    def reply(asked):
        if asked.is_decision:
            return decide(
                *(["billing"] if "money" in asked.last else []), answer=None if "money" in asked.last else []
            )
        if "make and model" in asked.last:
            return call_tool("ask_user", question="Which laptop is it?")
        return (
            call_tool("refund", order=1042) if asked.tools else f"A reply to {len(asked.messages)} messages."
        )

    use_model(ScriptedModel(reply))
    assert hold_conversation().splitlines()[:3] == [
        "Which laptop is it?",
        "A reply to 2 messages.",
        "A reply to 6 messages.",
    ]


@pytest.mark.real_model
@pytest.mark.timeout(900)
def test_example_desk_on_the_embedded_model(monkeypatch):
    monkeypatch.setenv("MODEL", "local/HuggingFaceTB/SmolLM3-3B")
    print(shown := hold_conversation())
    assert "<output" not in shown


@pytest.mark.parametrize(("platform", "key"), [("linux", "Ctrl-D"), ("win32", "Ctrl-Z then Enter")])
def test_chat_names_the_key_that_ends_input_on_this_system(use_model, monkeypatch, platform, key):
    use_model(ScriptedModel("x"))
    monkeypatch.setattr("clearcrew._runtime.approvals.sys", SimpleNamespace(platform=platform))
    done = CliRunner().invoke(chat, [str(EXAMPLES / "support_desk")], catch_exceptions=False)
    assert f"{key} ends the chat" in done.stderr
