"""What `output_file` may replace, and the formats that it writes."""

import csv
import errno
import json
import os
from decimal import Decimal
from pathlib import Path

import pytest
from crews import solo
from pydantic import BaseModel

from clearcrew import Crew, Step
from clearcrew.errors import RunFailed, SetupError
from clearcrew.testing import ScriptedModel


class Row(BaseModel):
    name: str
    total: Decimal


class Rows(BaseModel):
    items: list[Row]


class Report(Rows):
    summary: str


def report(text, topic="tides", journal=None, **options):
    crew = solo(ScriptedModel(text), output_file="out/{topic}.md", **options)
    crew.journal = journal
    return crew.kickoff({"topic": topic})


def written(file, reply, **options):
    solo(ScriptedModel(lambda _: reply), output_file=file, **options).kickoff()
    return Path(file).read_text()


def step(name, value="text", **options):
    return Step(lambda: value, name=name, **options)


@pytest.mark.parametrize(
    "name", ["README.md", "knowledge/policy.md", "link.md", ".env", ".git/hooks/x", "knowledge"]
)
def test_an_input_cannot_name_a_file_of_the_users(name):
    Path("knowledge").mkdir()
    for file in ("README.md", "knowledge/policy.md"):
        Path(file).write_text("Mine.")
    Path("link.md").symlink_to("README.md")
    model = ScriptedModel("The model's.")
    with pytest.raises(SetupError, match="cannot write"):
        solo(model, output_file="{name}").kickoff({"name": name})
    assert not model.requests
    assert Path("README.md").read_text() == Path("knowledge/policy.md").read_text() == "Mine."


def test_a_copied_report_is_still_known_from_the_journal():
    report("First.")
    Path("out/tides.md").unlink()
    Path("out/tides.md").write_text("First.")
    report("Second.")
    assert Path("out/tides.md").read_text() == "Second."


def test_a_report_is_replaced_after_its_run_has_left_the_journal():
    report("First.", journal="one.db")
    if not hasattr(os, "listxattr") or not os.listxattr("out/tides.md"):
        pytest.skip("this file system has no extended attributes")
    report("Second.", journal="two.db")
    assert Path("out/tides.md").read_text() == "Second."


def test_a_report_that_a_person_edited_is_kept():
    first = report("First.")
    Path("out/tides.md").write_text("First, with my notes.")
    with pytest.raises(SetupError, match="no run wrote"):
        report("Second.")
    crew = solo(ScriptedModel("First."), output_file="out/{topic}.md")
    assert crew.kickoff(run_id=first.run_id).raw == "First."
    assert Path("out/tides.md").read_text() == "First, with my notes."


def test_a_file_that_appears_during_the_run_is_kept_and_the_run_can_go_on():
    def reply(_):
        Path("tides.md").write_text("Mine.")
        return "The model's."

    model = ScriptedModel(reply)
    crew = solo(model, output_file="{topic}.md")
    with pytest.raises(RunFailed, match="no run wrote"):
        crew.kickoff({"topic": "tides"}, run_id="r")
    Path("tides.md").rename("mine.md")
    crew.kickoff(run_id="r")
    assert (Path("mine.md").read_text(), Path("tides.md").read_text()) == ("Mine.", "The model's.")
    assert len(model.requests) == 1


def test_a_file_that_the_author_named_is_replaced_whole_or_not_at_all(monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("report.md").write_text("Old.")
    with monkeypatch.context() as patch, pytest.raises(RunFailed, match="No space"):
        patch.setattr(os, "fsync", full)
        written("report.md", "New.")
    assert Path("report.md").read_text() == "Old."
    assert written("report.md", "New.") == "New."


def test_two_tasks_cannot_write_one_file():
    crew = Crew(tasks=[step("a", output_file="x.md"), step("b", output_file="./{name}.md")])
    for call in (crew.check, crew.kickoff):
        with pytest.raises(SetupError, match="'a' and 'b' both write"):
            call({"name": "x"})
    assert not Path("x.md").exists()


def test_alternatives_may_share_a_file_unless_both_run():
    a = step("a", "A", output_file="x.md", when=lambda n: n > 0)
    crew = Crew(tasks=[a, step("b", "B", output_file="x.md", when=lambda n: n < 5)])
    crew.kickoff({"n": 0})
    assert Path("x.md").read_text() == "B"
    with pytest.raises(RunFailed, match="both write"):
        crew.kickoff({"n": 1})
    assert Path("x.md").read_text() == "A"


@pytest.mark.parametrize(("file", "delimiter"), [("x.csv", ","), ("x.TSV", "\t")])
def test_typed_rows_are_a_table_in_which_text_is_no_formula(file, delimiter):
    rows = [{"name": 'Lee, "Ann"\nJr', "total": "-5.10"}, {"name": "=1+1", "total": 6}]
    written(file, {"items": rows}, output_pydantic=Rows)
    with open(file, newline="") as table:
        cells = list(csv.reader(table, delimiter=delimiter))
    assert cells == [["name", "total"], ['Lee, "Ann"\nJr', "-5.10"], ["'=1+1", "6"]]


def test_a_table_with_no_rows_has_its_header():
    assert written("x.csv", {"items": []}, output_pydantic=Rows) == "name,total\n"


@pytest.mark.parametrize(
    ("file", "value", "data"),
    [
        ("x.csv", [{"a": 1}, {"b": [2]}], b"a,b\r\n1,\r\n,[2]\r\n"),
        ("x.csv", [["a", "b"], [1, 2]], b"a,b\r\n1,2\r\n"),
        ("x.jsonl", [{"a": 1}, {"a": 2}], b'{"a": 1}\n{"a": 2}\n'),
        ("x.pdf", b"%PDF-\xff", b"%PDF-\xff"),
    ],
)
def test_a_steps_value_takes_the_files_format(file, value, data):
    Crew(tasks=[step("make", value, output_file=file)]).kickoff()
    assert Path(file).read_bytes() == data


@pytest.mark.parametrize(
    ("file", "reply", "text"),
    [
        ("x.csv", "name;total\nAnn;-5,10\nBob;6", "name;total\nAnn;-5,10\nBob;6"),
        ("x.csv", "name\nAnn", "name\nAnn"),
        ("x.csv", "Here it is:\n```csv\na,b\n1,2\n```", "a,b\n1,2\n"),
        ("x.csv", '[{"a": 1}]', "a\n1\n"),
        ("x.json", '```json\n{"a": 1.10}\n```', '{"a": 1.10}\n'),
        ("x.json", 'Sure.\n```\n{"a": 1}\n```\nAnything else?', '{"a": 1}\n'),
        ("x.jsonl", "[1, 2]", "1\n2\n"),
        ("x.html", "```html\n<p>Hi</p>\n```", "<p>Hi</p>\n"),
        ("x.md", "```json\n{}\n```", "```json\n{}\n```"),
    ],
)
def test_a_models_text_is_written_in_the_files_format(file, reply, text):
    assert written(file, reply) == text


def test_a_typed_answer_is_json_without_its_fence():
    reply = '```json\n{"name": "Ann", "total": "5"}\n```'
    assert json.loads(written("x.json", reply, output_pydantic=Row)) == {"name": "Ann", "total": "5"}


@pytest.mark.parametrize(
    ("file", "reply"),
    [
        ("x.json", "There are five."),
        ("x.json", '{"a": NaN}'),
        ("x.jsonl", '{"a": 1}\nThat is all.'),
        ("x.csv", "| a | b |\n|---|---|\n| 1 | 2 |"),
        ("x.csv", "name,total\nLee, Ann,5"),
        ("x.csv", "Sorry, I found none."),
        ("x.tsv", "a,b\n1,2"),
        ("x.xml", "<a>"),
    ],
)
def test_text_in_another_format_is_not_written(file, reply):
    Path(file).write_text("Old.")
    with pytest.raises(RunFailed, match="is not valid"):
        written(file, reply)
    assert Path(file).read_text() == "Old."


@pytest.mark.parametrize(
    ("file", "kind"), [("x.xlsx", Rows), ("x.pdf", None), ("x.DOCX", None), ("x.xml", Row), ("x.csv", Report)]
)
def test_a_format_that_cannot_be_written_is_refused_before_any_call(file, kind):
    model = ScriptedModel("Text.")
    crew = solo(model, output_file=file, output_pydantic=kind)
    for call in (crew.check, crew.kickoff):
        with pytest.raises(SetupError, match=r"cannot write.*Step"):
            call()
    assert not model.requests


def test_items_of_a_batch_cannot_write_one_file():
    model = ScriptedModel("Text.")
    topics = [{"topic": "a"}, {"topic": "b"}]
    with pytest.raises(SetupError, match="would both write"):
        solo(model, description="On {topic}.", output_file="x.md").kickoff_for_each(topics)
    assert not model.requests
    assert len(solo(model, output_file="{topic}.md").kickoff_for_each(topics)) == 2
