import asyncio
import contextlib
import os
import shutil
import subprocess
import sys
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from crews import BOTH, HOT, agent, desk, desk_model, items_in, results, solo, task
from terms import MATCHES, MISSES, QUOTES

from clearcrew import Crew, Journal, tool
from clearcrew._viewer.html import _asset
from clearcrew.errors import BudgetExceeded
from clearcrew.testing import Answer, ScriptedModel, call_tool

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)
MARKUP = '</script><img src=x onerror="document.title=1"><b id=injected>'


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("CLEARCREW_CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if not path:
        pytest.skip("there is no Chromium on PATH or in CLEARCREW_CHROMIUM")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser):
    errors = []
    with contextlib.closing(browser.new_page(viewport={"width": 1280, "height": 760})) as page:
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        yield page
    assert errors == []


@pytest.fixture
def link():
    with subprocess.Popen(
        [sys.executable, "-m", "clearcrew", "view"], stdout=subprocess.PIPE, text=True
    ) as viewer:
        yield viewer.stdout.readline().strip()
        viewer.terminate()


def lost_sentence():
    model = ScriptedModel("Fees are too high.")
    tasks = [task("group", model, "Group {complaints}"), task("risk", model), task("report", model)]
    return Crew(tasks=tasks).kickoff({"complaints": "Fees are too high. I will go to the\nRegulator."}).run_id


def test_desk_run_from_the_list_to_what_an_agent_saw_by_keyboard(page, link, no_pauses):
    page.goto(link)
    expect(page.get_by_text("No runs yet")).to_be_visible()
    desk(desk_model(), name="desk").kickoff({"ticket": HOT})
    solo(ScriptedModel([Answer("busy", status=503), "other"])).kickoff()
    expect(page.locator("tbody tr")).to_have_count(2)
    page.keyboard.press("/")
    page.keyboard.type("OVERHEATS")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.locator("tbody a").focus()
    page.keyboard.press("Enter")
    expect(page.locator(".row.skipped")).to_have_count(2)
    page.keyboard.press("ArrowDown")
    expect(page.locator(".detail")).to_contain_text("as scripted")
    expect(page.locator(".detail .links")).to_have_text("triagebilling")
    for _ in range(3):
        page.keyboard.press("ArrowDown")
    expect(page.locator(".detail")).to_contain_text("Clean the fan.")
    page.reload()
    expect(page.locator('.part[data-origin="input: ticket"]')).to_have_text(HOT)
    labelled = page.locator(".message").first.locator("[data-origin]")
    expect(labelled).to_have_count(1)
    expect(labelled).to_have_attribute("data-origin", "role")
    expect(page.locator(".part.library").first).to_contain_text("Expected output")
    page.get_by_text("Attempt 1").click()
    expect(page.locator("details")).to_contain_text('{"model":"scripted"')
    page.get_by_role("link", name="Cost").click()
    expect(page.locator("tbody").last).to_contain_text("TECHNICAL")


@pytest.mark.parametrize("exported", [False, True])
def test_lost_sentence_marks_its_edge(page, link, cli, exported):
    run_id = lost_sentence()
    if exported:
        cli("export", "last", "--html", "run.html")
    page.goto(Path("run.html").resolve().as_uri() if exported else f"{link}#run={run_id}")
    page.get_by_role("link", name="Data flow").click()
    page.get_by_role("searchbox").fill("go to the regulator")
    expect(page.get_by_role("status")).to_have_text("It was lost at group, and never reached risk, report.")
    expect(page.locator(".edge.lost")).to_have_count(2)
    page.get_by_role("link", name="Call 1").click()
    expect(page.locator(".part.input")).to_contain_text("Regulator")


def open_data_flow(page, link, cli, exported):
    if exported:
        cli("export", "last", "--html", "run.html")
    page.goto(Path("run.html").resolve().as_uri() if exported else f"{link}#run=last")
    page.get_by_role("link", name="Data flow").click()


@pytest.mark.parametrize("exported", [False, True])
def test_whole_words_are_followed_and_quoted_and_a_label_is_not_blamed(page, link, cli, exported):
    model = ScriptedModel(
        {"CLASSIFY": "billing", "GROUP": "A regulatory matter came up.", "": "All is well."}
    )
    tasks = [task(name, model, "Read {ticket}", context=[]) for name in ("classify", "group")]
    Crew(tasks=[*tasks, task("risk", model, "Flag the regulator.")]).kickoff(
        {"ticket": "Tell the Regulators."}
    )
    open_data_flow(page, link, cli, exported)
    page.get_by_role("searchbox").fill("regulator")
    expect(page.get_by_role("status")).to_have_text("It was lost at group, and never reached risk.")
    expect(page.locator(".quote")).to_contain_text("Tell the Regulators.")
    expect(page.locator(".node.labelled b")).to_have_text("classify")
    page.get_by_role("searchbox").fill("regul")
    expect(page.get_by_role("status")).to_contain_text("follow regul*")


@pytest.mark.parametrize("exported", [False, True])
def test_label_that_was_the_only_way_marks_its_edge(page, link, cli, exported):
    model = ScriptedModel({"CLASSIFY": "billing", "": "We will look into it."})
    Crew(tasks=[task("classify", model, "Sort {ticket}"), task("reply", model)]).kickoff({"ticket": HOT})
    open_data_flow(page, link, cli, exported)
    page.get_by_role("searchbox").fill("overheats")
    expect(page.get_by_role("status")).to_have_text("It was lost at classify, and never reached reply.")


def test_exported_page_matches_and_quotes_as_the_library_does(page):
    page.add_script_tag(content=_asset("matching.js"))

    def quote(term, text):
        return page.evaluate("([term, text]) => quoteOf(termPattern(term), text)", [term, text])

    assert [case for case in MATCHES if not quote(*case)] == []
    assert [case for case in MISSES if quote(*case)] == []
    assert [(term, text, quote(term, text)) for term, text, _ in QUOTES] == QUOTES


def test_delegation_loop_opens_at_its_origin(page, link):
    model = ScriptedModel(
        lambda a: call_tool("delegate", coworker="B" if "are A" in a.system else "A", task="Help.")
    )
    a, b = agent("A", model, allow_delegation=True), agent("B", model, allow_delegation=True)
    with pytest.raises(BudgetExceeded):
        Crew(agents=[a, b], tasks=[task("job", agent=a)]).kickoff()
    page.goto(f"{link}#run=last")
    expect(page.locator(".row[aria-current] .badge")).to_have_text("loop")
    expect(page.locator(".detail .finding")).to_contain_text("A → B → A → B")


def test_running_crew_updates_live(page, link):
    arrived, release = threading.Event(), threading.Event()

    def slow(asked):
        arrived.set()
        return "finished at last" if release.wait(60) else "timed out"

    with ThreadPoolExecutor() as pool:
        pool.submit(solo(ScriptedModel(slow)).kickoff)
        assert arrived.wait(60)
        page.goto(f"{link}#run=last")
        expect(page.locator(".heading .status")).to_have_text("running")
        release.set()
    expect(page.locator(".detail")).to_contain_text("finished at last")
    expect(page.locator(".heading .status")).to_have_text("ok")


def test_two_runs_side_by_side(page, link):
    first = desk(desk_model()).kickoff({"ticket": HOT}).run_id
    desk(desk_model()).kickoff({"ticket": BOTH})
    page.goto(f"{link}#run={first}")
    page.get_by_role("link", name="Compare").click()
    page.locator("tbody a").first.click()
    expect(page.locator("ins").filter(has_text="I was charged twice.").first).to_be_visible()


@pytest.mark.parametrize("exported", [False, True])
def test_markup_stays_text(page, link, cli, exported):

    marked = tool(MARKUP)(lambda: MARKUP)
    model = ScriptedModel(lambda asked: call_tool(asked.tools[0]) if asked.turn == 1 else MARKUP)
    job = task(MARKUP, description="On {ticket}", agent=agent(MARKUP, model, tools=[marked]))
    Crew(name=MARKUP, tasks=[job]).kickoff({"ticket": MARKUP})
    cli("export", "last", "--html", "run.html")
    start = Path("run.html").resolve().as_uri() if exported else link
    spans = [f"#run=last&span={row['span_id']}" for row in Journal().sql("SELECT span_id FROM spans")]
    for place in ["#", *spans, "#run=last&tab=flow", "#run=last&tab=cost"]:
        page.goto("about:blank")
        page.goto(start + place)
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("img, #injected").count() == 0


def test_large_journal_run_and_prompt_are_not_loaded_whole(page, link):
    solo(ScriptedModel("x")).kickoff()
    Journal()._store.query(
        """INSERT INTO _runs (run, run_id, name, status, started, attributes)
        WITH RECURSIVE old (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM old WHERE n < 9999)
        SELECT n, 'old-' || n, 'old', 'ok', 0, '{}' FROM old"""
    )

    async def echo(asked):
        await asyncio.sleep(0)
        return results(items_in(asked).items()) if asked.schema else "read"

    model = ScriptedModel(echo)
    tasks = [
        task("read", model, "Read {book}"),
        task("each", model, for_each="rows", batch_size=1, at_once=200),
    ]
    Crew(tasks=tasks).kickoff({"book": "word " * 200_000, "rows": list(map(str, range(5000)))})
    sizes = []
    page.on("response", lambda response: sizes.append(int(response.headers["content-length"])))
    page.goto(link)
    expect(page.locator("tbody tr")).to_have_count(50)
    page.locator("tbody a").first.click()
    expect(page.get_by_text("Spans 1 to 200 of 10,004")).to_be_visible()
    page.locator(".row").nth(2).click()
    page.get_by_role("button", name="Show more (992,000 characters left)").click()
    expect(page.get_by_role("button", name="Show more (912,000 characters left)")).to_be_visible()
    page.get_by_role("link", name="Later").click()
    expect(page.get_by_text("Spans 201 to 400")).to_be_visible()
    assert max(sizes) < 200_000


def test_nothing_is_served_without_the_token_or_to_another_host(link):
    def status(url, **headers):
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                urllib.request.Request(url, headers=headers)
            ) as reply:
                return reply.status, "default-src 'none'" in reply.headers["Content-Security-Policy"]
        except urllib.error.HTTPError as error:
            return error.code

    base = link.partition("?")[0]
    assert status(link) == (200, True)
    assert [
        status(base),
        status(f"{base}api/runs"),
        status(f"{link}x"),
        status(link, Host="evil.example"),
    ] == [403] * 4
    assert status(link.replace("/?", "/api/record?") + "&run=last") == 404
