import os
import shutil
from pathlib import Path

import pytest
from crews import agent, task

from clearcrew import Crew, Journal
from clearcrew._viewer.run_view import RunView
from clearcrew.errors import RunPaused
from clearcrew.journal import JournalReader
from clearcrew.testing import ScriptedModel, call_tool
from clearcrew.tools import AskUser

MARKUP = "<b id=injected>c17"
SUMMARY = "the summary of earlier turns"


@pytest.fixture
def third_turn():
    script = [
        "I am sorry.",
        "I see.",
        call_tool("ask_user", question="Which laptop?"),
        "The fan needs paste.",
    ]
    model = ScriptedModel({"REPLY": script, "": "A parcel is late."})
    reply = task("reply", description="Answer {message}", agent=agent("REPLY", model, tools=[AskUser()]))
    crew = Crew(tasks=[reply], max_history=60)
    for message in "My parcel is late. It is order 4417.", "My fan is loud.":
        crew.kickoff({"message": message}, session=MARKUP)
    with pytest.raises(RunPaused):
        crew.kickoff({"message": "Can you fix it?"}, session=MARKUP)
    return crew.kickoff({"message": "A Dell XPS 13"}, session=MARKUP).run_id


def test_earlier_turns_and_their_summary_are_in_the_data_flow(third_turn):
    view = RunView(JournalReader(Journal()).find(third_turn))
    flow = view.flow()
    names = {node["id"]: node["name"] for node in flow["sources"] + flow["hand_offs"]}
    assert {(names[edge["from"]], names[edge["to"]]) for edge in flow["edges"]} == {
        ("earlier turns", SUMMARY),
        (SUMMARY, "reply"),
        ("earlier turns (2)", "reply"),
        ("message", "reply"),
    }
    trail = view.follow("4417")
    assert (trail["inputs"], list(trail["fates"].values())) == (["earlier turns"], ["dropped", "never saw"])


def test_an_exported_turn_shows_its_history_and_its_question(third_turn, cli):
    playwright = pytest.importorskip("playwright.sync_api")
    path = os.environ.get("CLEARCREW_CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if not path:
        pytest.skip("there is no Chromium on PATH or in CLEARCREW_CHROMIUM")
    cli("export", third_turn, "--html", "run.html")
    expect = playwright.expect
    expect.set_options(timeout=30_000)
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(
            executable_path=path, args=["--disable-gpu", "--disable-quic"]
        ).new_page()
        page.goto(Path("run.html").resolve().as_uri())
        expect(page.locator(".heading")).to_contain_text(f"session {MARKUP} · turn 3")
        page.locator(".row", has_text="Which laptop?").click()
        expect(page.locator(".detail pre")).to_have_text(["Which laptop?", "A Dell XPS 13"])
        page.locator(".row", has_text="Call 2").click()
        expect(page.locator('.part[data-origin="earlier turn"]').nth(2)).to_have_text("My fan is loud.")
        page.get_by_role("link", name="Cost").click()
        expect(page.locator("tbody").first).to_contain_text("Earlier turns")
        page.get_by_role("link", name="Data flow").click()
        page.get_by_role("searchbox").fill("order 4417")
        expect(page.get_by_role("status")).to_have_text(f"It was lost at {SUMMARY}, and never reached reply.")
        page.get_by_role("searchbox").fill("fan")
        expect(page.locator(".node.has-it b")).to_have_text(["earlier turns (2)", "the answer"])
        expect(page.locator(".node.kept b")).to_have_text("reply")
