"""kickoff_for_each goes on where it stopped."""

import asyncio
import os

import pytest
from crews import task

from clearcrew import Crew, Journal, Step, record
from clearcrew.errors import RunChanged, RunFailed, RunPaused
from clearcrew.testing import ScriptedModel


class Billing:
    def __init__(self, down="c"):
        self.paid, self.down = [], down

        def check(who):
            assert who != self.down

        def pay(who):
            self.paid.append(who)
            return who.upper()

        self.crew = Crew(tasks=[Step(check, read_only=True), Step(pay)])

    def run(self, names, **options):
        return "".join(
            output.raw for output in self.crew.kickoff_for_each([{"who": n} for n in names], **options)
        )

    def fail(self, names, **options):
        with pytest.raises(RunFailed) as stopped:
            self.run(names, **options)
        self.down = None
        return stopped.value


@pytest.mark.parametrize("names", ["abacd", "dcaba", "abacde", "ab", "abade", ""])
def test_same_id_pays_each_item_once_and_keeps_the_order(names):
    billing = Billing()
    error = billing.fail("abacd", run_id="week-51")
    assert [output.raw for output in error.outputs] == ["A", "B", "A"]
    for _ in range(2):
        assert billing.run(names, run_id="week-51") == names.upper()
    assert sorted(billing.paid) == sorted("aba" + "".join(n for n in names if n not in "ab"))


def test_edited_item_is_refused_before_any_work():
    billing = Billing()
    billing.fail("abc", run_id="week-51")
    with pytest.raises(RunChanged, match="'who' has changed"):
        billing.run("xbc", run_id="week-51")
    assert billing.paid == ["a", "b"]


def test_error_of_a_call_without_an_id_says_how_to_go_on():
    billing = Billing()
    error = billing.fail("abcd")
    assert "2 of 4 items have finished. To go on, call kickoff_for_each again" in str(error)
    assert repr(error.run_id.partition(".")[0]) in str(error)
    assert (billing.run("abcd", run_id=error.run_id), billing.paid) == ("ABCD", list("abcd"))


def test_paused_items_go_on_once_they_are_approved():
    model = ScriptedModel("fine")
    crew = Crew(tasks=[task("job", model, "Greet {who}", human_input=True)])
    inputs = [{"who": "ann"}, {"who": "bob"}]
    for finished in range(2):
        with pytest.raises(RunPaused) as paused:
            asyncio.run(crew.akickoff_for_each(inputs, run_id="week-51"))
        assert len(paused.value.outputs) == finished
        Journal().resolve(paused.value.run_id, "approve")
    outputs = asyncio.run(crew.kickoff_for_each_async(inputs, run_id="week-51"))
    assert ([output.raw for output in outputs], len(model.requests)) == (["fine", "fine"], 2)


@pytest.mark.parametrize("run_id", [None, "week-51"])
def test_batch_inside_a_run_resumes_with_it(run_id):
    billing = Billing()
    with pytest.raises(RunFailed) as stopped, record("job", run_id="r", journal="own.db"):
        billing.run("abacd", run_id=run_id)
    billing.down = None
    with record("job", run_id="r", journal="own.db") as run:
        assert billing.run("abacd", run_id=run_id) == "ABACD"
    assert (len(stopped.value.outputs), billing.paid, run.status) == (3, list("abacd"), "ok")
    assert Journal().runs() == []


def test_items_share_a_journal_though_one_changes_directory(tmp_path):
    moves = []
    crew = Crew(tasks=[Step(lambda to: moves.append(to) or os.chdir(tmp_path / to), name="move")])
    for name in "ab":
        (tmp_path / name).mkdir()
    journal = Journal()
    for _ in range(2):
        crew.kickoff_for_each([{"to": "a"}, {"to": "b"}], run_id="moves")
    assert (moves, len(journal.runs())) == (["a", "b"], 2)
