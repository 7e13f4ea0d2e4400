"""In a notebook, approvals and questions are asked in the cell. These tests drive a real kernel."""

import getpass
from queue import Empty

import pytest

pytest.importorskip("ipykernel")
manager = pytest.importorskip("jupyter_client.manager")

INTERRUPT = object()
SETUP = """
from crews import solo
from clearcrew import Budget, Crew, Journal, tool
from clearcrew.testing import ScriptedModel, call_tool
from clearcrew.tools import AskUser

@tool(approve=True)
def refund(amount: int):
    return f"refunded {amount}"

def desk(**more):
    script = [call_tool("ask_user", question="Which laptop?"), call_tool("refund", amount=80)]
    model = ScriptedModel([*script, lambda asked: " / ".join(each.last for each in model.requests[1:])])
    return Crew(tasks=solo(model, [AskUser(), refund]).tasks, **more)
"""


@pytest.fixture
def cell(tmp_path, monkeypatch):
    """Runs a cell, types each of `typed` at a prompt, and gives all that it showed, with its error's name."""
    for name in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    kernel, client = manager.start_new_kernel()

    def run(code, *typed, allow_stdin=True):
        request, shown = client.execute(code, allow_stdin=allow_stdin, stop_on_error=False), []
        for text in typed:
            shown.append(client.get_stdin_msg(timeout=60)["content"]["prompt"])
            kernel.interrupt_kernel() if text is INTERRUPT else client.input(text)
        shown.append(client.get_shell_msg(timeout=60)["content"].get("ename", ""))
        while True:
            message = client.get_iopub_msg(timeout=60)
            shown.append(message["content"].get("text", ""))
            is_idle = message["content"].get("execution_state") == "idle"
            if is_idle and message["parent_header"].get("msg_id") == request:
                break
        with pytest.raises(Empty):
            client.get_stdin_msg(timeout=0)
        return "\n".join(shown)

    try:
        assert not run(SETUP).strip()
        yield run
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)


KICKOFFS = ["desk().kickoff", "await desk().akickoff", "desk(budget=Budget(seconds=600)).kickoff"]


def test_questions_and_approvals_ask_in_the_cell(cell, sql):
    for kickoff in KICKOFFS:
        shown = cell(f"print(({kickoff}()).raw)", "A Dell", "e", '{"amount": "x"}', "e", '{"amount": 8}')
        assert "JOB asks: Which laptop?" in shown
        assert '{"amount":80}\nMay JOB call refund?' in shown
        assert "amount must be of the type integer" in shown
        assert "A Dell / A person changed the arguments to" in shown
        assert "refunded 8\n" in shown
    reasons = [
        reason.partition(", at ")[0] for (reason,) in sql("SELECT reason FROM spans WHERE kind = 'approval'")
    ]
    assert set(reasons) == {f"decided when asked: {it}, by {getpass.getuser()}" for it in ("answer", "edit")}


def test_a_question_can_be_left_for_later(cell):
    assert "RunPaused" in cell("desk().kickoff()", allow_stdin=False)
    assert "RunPaused" in cell("desk().kickoff()", "A Dell", "")
    assert "RunPaused" in cell("desk().kickoff()", INTERRUPT)
    for kickoff in KICKOFFS[1:]:
        cell(f"{kickoff}()", INTERRUPT)
        assert "got it" in cell("print('got', input())", "it")
    waiting = cell("print([entry['for'] for entry in Journal().waiting()])")
    assert "['answer', 'approval', 'answer', 'answer', 'answer']" in waiting
