"""A result as IPython displays it."""

import os
import pickle
import subprocess
import sys
import threading
from html.parser import HTMLParser

import pytest
from crews import BOTH, agent, desk, desk_model, solo
from IPython.core.formatters import DisplayFormatter

from clearcrew import Crew, CrewOutput, Journal
from clearcrew._display import notebook
from clearcrew.testing import ScriptedModel, call_tool

MARKUP = '</pre><script>alert(1)</script><img src=x onerror="alert(2)"> [link=https://x.org]$a$ {code}[/link]'


class Page(HTMLParser):
    def __init__(self, result):
        super().__init__()
        self.tags, self.attributes, self.text, self.loose_text, self._in_pre = set(), set(), "", "", False
        bundle, _ = DisplayFormatter().format(result)
        self.plain, self.html = bundle["text/plain"], bundle["text/html"]
        self.feed(self.html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(dict(attrs))
        self._in_pre |= tag == "pre"

    def handle_endtag(self, tag):
        self._in_pre &= tag != "pre"

    def handle_data(self, data):
        self.text += data
        self.loose_text += "" if self._in_pre else data


def look(page: str) -> str:
    """Look up a page."""
    raise ConnectionError(page)


def test_a_result_shows_its_answer_and_the_tree_that_show_prints(cli):
    result = desk(desk_model()).kickoff({"ticket": BOTH})
    page, tree = Page(result), cli("show").stdout.partition("\n\n")[0]
    assert "task billing (BILLING)" in tree
    assert page.plain == f"{result.raw}\n\nok  {result.run_id}\n\n{tree}"
    assert page.text.startswith(result.raw)
    assert all(line in page.text for line in tree.splitlines())


def test_an_agents_result_shows_its_tree_too():
    page = Page(agent("JOB", ScriptedModel("Done.")).kickoff("Do it."))
    assert "call 1" in page.text


def test_a_models_words_stay_text_in_the_answer_the_findings_and_the_tree():
    result = solo(ScriptedModel([call_tool("look", page=MARKUP), MARKUP + "\x1b[2J"]), [look]).kickoff()
    page = Page(result)
    assert (page.tags, page.attributes) == ({"div", "pre", "span", "details", "summary"}, {"style"})
    assert page.loose_text == "The run's tree"
    assert page.text.startswith(MARKUP + "\\x1b[2J")
    assert (
        f"degraded  {result.run_id}\n! tool/tool-error: look raised ConnectionError: </pre><script>"
        in page.text
    )
    assert "\x1b" not in page.plain


def test_a_key_is_hidden_even_across_the_cut_of_a_long_answer(monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", key := "sk-notebook-0123456789abcdef")
    page = Page(CrewOutput(raw=f"{key} ".ljust(99_985, "x") + key + "y" * 5000))
    assert "sk-note" not in page.plain + page.html
    assert page.text.startswith("[hidden] x")
    assert "more characters (`raw` has them all)" in page.text


def test_the_tree_is_found_from_another_folder_and_after_pickling(monkeypatch, tmp_path):
    crew = Crew(tasks=solo(ScriptedModel("Done.")).tasks, journal=Journal("own.db"))
    result = pickle.loads(pickle.dumps(crew.kickoff()))
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    assert "task job (JOB)" in Page(result).text
    assert os.listdir() == []
    assert "own.db" not in repr(result) + result.model_dump_json()


def test_a_pruned_run_still_shows_its_answer():
    result = solo(ScriptedModel("Done.")).kickoff()
    Journal().prune(keep=0)
    assert Page(result).plain.startswith(
        f"Done.\n\nok  {result.run_id}\n\nThe run's tree cannot be shown. The run is no longer in"
    )


@pytest.mark.parametrize(("content", "said"), [(None, "no longer in"), (b"no database" * 500, "damaged")])
def test_a_missing_or_damaged_journal_still_shows_the_answer(tmp_path, content, said):
    path = tmp_path / "gone.db"
    if content:
        path.write_bytes(content)
    text = Page(CrewOutput(raw="Done.", run_id="r1", _journal=str(path))).text
    assert text.startswith("Done.")
    assert said in text
    assert path.exists() == bool(content)


def test_a_journal_that_does_not_answer_does_not_hold_the_cell(monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(notebook, "_WAIT_SECONDS", 0.01)
    monkeypatch.setattr(notebook.JournalReader, "exists", lambda _: not released.wait())
    try:
        text = Page(CrewOutput(raw="Done.", run_id="r1", _journal="memory")).text
    finally:
        released.set()
    assert text.startswith("Done.")
    assert "Try `clearcrew show r1`" in text


def test_nothing_is_loaded_until_a_result_is_displayed():
    code = "import sys; from clearcrew import Crew, CrewOutput; repr(CrewOutput()); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "clearcrew._display" not in loaded.split()
