import os
import subprocess
import sys
from pathlib import Path

import pytest
from crews import task

from clearcrew import Crew, Journal
from clearcrew.testing import ScriptedModel

pytestmark = pytest.mark.sqlite
JOB = """
from clearcrew import Crew, Step
crew = Crew(tasks=[Step(lambda: open({paid!r}, "a").write("x"), name="pay")])
if __name__ == "__main__":
    crew.kickoff(run_id="invoice-7")
"""


def run(journal=None):
    Crew(tasks=[task("job", ScriptedModel("Done."))], journal=journal).kickoff()


def staged():
    def git(*arguments):
        env = {"PATH": os.environ["PATH"], "HOME": os.getcwd(), "GIT_CONFIG_NOSYSTEM": "1"}
        return subprocess.run(["git", *arguments], check=True, capture_output=True, text=True, env=env).stdout

    git("init")
    git("add", "-A")
    return git("ls-files").splitlines()


def make(*files):
    for file in map(Path, files):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()


@pytest.mark.parametrize("first", ["journal.db", "deep/down/trial.db", "saved"])
def test_nothing_in_our_folder_is_staged_even_if_the_first_release_made_it(first):
    make(".clearcrew/journal.db", ".clearcrew/other.db")
    Path(".clearcrew/.gitignore").write_text("staging.db*\n.gitignore")
    run("memory" if first == "saved" else f".clearcrew/{first}")
    if first == "saved":
        Journal("memory").save("last", ".clearcrew/saved")
    assert staged() == []


def test_a_journal_elsewhere_hides_and_changes_none_of_the_users_files():
    make("own/.gitignore")
    for journal in ("own/runs", "new/runs", "new/[b]"):
        run(journal)
    make("new/runs.md", "new/b")
    assert Path("own/.gitignore").read_text() == ""
    assert [file for file in staged() if file.startswith("new/")] == ["new/b", "new/runs.md"]


@pytest.mark.parametrize(
    "mark", ["pyproject.toml", "setup.py", "requirements.txt", ".git", ".clearcrew/journal.db"]
)
def test_the_default_journal_is_the_projects_unless_the_folder_has_its_own(mark, tmp_path, monkeypatch):
    make(f"shop/{mark}", "shop/a/b/file", "shop/old/.clearcrew/journal.db")
    for folder, expected in [("shop/a/b", "shop"), ("shop/old", "shop/old")]:
        monkeypatch.chdir(tmp_path / folder)
        assert Journal().location == str(tmp_path / expected / ".clearcrew/journal.db")


@pytest.mark.parametrize("kind", ["home", "public"])
def test_a_home_folder_or_a_public_one_is_no_project(kind, tmp_path, monkeypatch):
    make("top/.git", "top/.clearcrew/journal.db", "top/work/file")
    if kind == "home":
        monkeypatch.setenv("HOME", str(tmp_path / "top"))
    else:
        os.chmod("top", 0o1777)
    monkeypatch.chdir("top/work")
    assert Journal().location == str(tmp_path / "top/work/.clearcrew/journal.db")


@pytest.mark.parametrize(
    ("mark", "folders", "is_refused"),
    [
        ("pyproject.toml", ["home", "shop"], False),  # as cron starts it
        ("pyproject.toml", ["shop", "a"], True),
        ("pyproject.toml", ["a", "shop"], True),
        ("notes.txt", ["a", "b"], True),
    ],
)
def test_a_run_id_pays_once_from_whichever_folder(mark, folders, is_refused, tmp_path, monkeypatch):
    make(f"shop/{mark}", "a/file", "b/file", "home/file")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (script := tmp_path / "shop/job.py").write_text(JOB.format(paid=str(tmp_path / "paid")))
    first, second = (
        subprocess.run([sys.executable, script], cwd=folder, capture_output=True, text=True, check=False)
        for folder in folders
    )
    assert (first.returncode, Path("paid").read_text()) == (0, "x"), first.stderr
    assert bool(second.returncode) == ("from another folder" in second.stderr) == is_refused


def test_the_command_line_refuses_an_id_from_another_folder_too(cli, tmp_path):
    make("shop/file", "a/file", "b/file")
    (script := tmp_path / "shop/job.py").write_text(JOB.format(paid=str(tmp_path / "paid")))
    cli("run", script, "--run-id", "x", cwd="a")
    cli("show", "last", cwd="a")
    assert "another folder" in cli("run", script, "--run-id", "x", cwd="b", code=2).stderr
    assert Path("paid").read_text() == "x"


def test_a_relative_name_is_checked_as_the_default_is(cli, tmp_path, monkeypatch):
    make("shop/file", "a/file", "b/file")
    (script := tmp_path / "shop/job.py").write_text(JOB.format(paid=str(tmp_path / "paid")))
    monkeypatch.setenv("CLEARCREW_JOURNAL", "runs.db")
    cli("run", script, "--run-id", "x", cwd="a")
    cli("run", script, "--run-id", "x", cwd="b", code=2)
    cli("run", script, "--run-id", "x", "--journal", tmp_path / "b/runs.db", cwd="b")
    assert Path("paid").read_text() == "xx"
