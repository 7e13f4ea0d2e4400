"""What lookups, prune and exports leave alone."""

import os
import stat
from pathlib import Path

import pytest
from crews import solo, task

from clearcrew import Crew, Journal, Step, record
from clearcrew.errors import RunChanged, RunFailed, RunPaused, SetupError
from clearcrew.flow import Flow, persist, start
from clearcrew.journal import JournalReader
from clearcrew.testing import ScriptedModel


def run(run_id=None, **labels):
    return solo(ScriptedModel("Done.")).kickoff(run_id=run_id, **labels).run_id


def as_evaluation(run_id):
    Journal()._store.query("UPDATE _runs SET origin = 'eval' WHERE run_id = ?", [run(run_id)])


def test_the_runs_view_has_inputs_answer_and_labels(sql):
    crew = Crew(tasks=[task("job", ScriptedModel("Done."), "Do {what}.")])
    crew.kickoff({"what": "it"}, session="ann", metadata={"user": 17})
    expected = ('{"what":"it"}', "Done.", "ann", '{"user":17}', "live")
    assert sql("SELECT inputs, answer, session, metadata, origin FROM runs") == [expected]


def test_an_evaluation_is_found_by_its_id_but_is_neither_listed_nor_last_nor_counted():
    as_evaluation("old-trial")
    run("real")
    as_evaluation("new-trial")
    reader = JournalReader(Journal())
    assert [each["run_id"] for each in Journal().runs()] == [reader.find("last").run_id] == ["real"]
    assert len(Journal().runs(origin=None)) == 3 and reader.find("new-trial")
    assert Journal().prune(keep=1) == ["old-trial"]


@pytest.mark.parametrize("short", ["ticket-1", "last"])
def test_resolve_takes_only_a_whole_id(short):
    with pytest.raises(RunPaused):
        solo(ScriptedModel("draft"), human_input=True).kickoff(run_id="ticket-12")
    with pytest.raises(SetupError, match="whole id"):
        Journal().resolve(short, "approve")
    assert Journal().waiting("ticket-12")


@pytest.mark.parametrize("chosen", ["ticket-12", "1000000000000012", "deadbeefdeadbeef"])
def test_a_prefix_of_a_chosen_id_is_good_only_for_looking(chosen):
    reader = JournalReader(Journal())
    assert reader.find(run(chosen)[:-1]).run_id == chosen
    for use in (Journal().waiting, lambda prefix: Journal().save(prefix, "run.db")):
        with pytest.raises(SetupError, match="whole id"):
            use(chosen[:-1])


def test_prune_keeps_a_run_that_failed_after_paying_and_its_id_never_pays_again():
    paid = []
    crew = Crew(
        tasks=[Step(lambda: paid.append(1), name="pay"), Step(lambda: 1 / 0, name="sum", read_only=True)]
    )
    with pytest.raises(RunFailed):
        crew.kickoff(run_id="invoice")
    with pytest.raises(RunFailed):
        Crew(tasks=crew.tasks[1:]).kickoff(run_id="harmless")
    assert Journal().prune(keep=0) == ["harmless"]
    assert Journal().prune(keep=0, paused=True) == ["invoice"]
    with pytest.raises(SetupError, match="new run_id"):
        crew.kickoff(run_id="invoice")
    assert paid == [1]


def test_an_embedders_runs_do_not_push_others_out():
    for name, run_id in [("job", "real"), ("(embedding)", "vectors")]:
        with record(name, run_id=run_id):
            pass
    assert Journal().prune(keep=1) == []


def test_prune_keeps_only_the_latest_run_of_each_persisted_state():
    @persist()
    class Visits(Flow):
        @start()
        def count(self):
            self.state["n"] = self.state.get("n", 0) + 1
            return self.state["n"]

    for run_id in ("ann-1", "ann-2", "bob-1"):
        Visits().kickoff({"id": run_id[:3]}, run_id=run_id)
    Journal()._store.query("INSERT INTO _flow_states (key, runs) VALUES ('state_left_over', '[1]')")
    assert Journal().prune(keep=0, paused=True) == ["ann-1"]
    assert len(Journal()._store.query("SELECT 1 FROM _flow_states")) == 2
    assert Visits().kickoff({"id": "ann"}) == 3


def test_exports_are_private_even_in_place_of_a_public_file(cli):
    run()
    Path("run.html").write_text("old")
    cli("save", "last", "run.db")
    for name in ("run.html", "run.db"):
        os.chmod(name, 0o644)
    cli("export", "last", "--html", "run.html")
    cli("save", "last", "run.db")
    assert [stat.S_IMODE(os.stat(name).st_mode) for name in ("run.html", "run.db")] == [0o600] * 2


@pytest.mark.parametrize("keep", [0, 1])
def test_prune_keeps_a_batch_whole_until_it_has_finished(keep):
    paid, closed = [], {"c"}

    def check(who):
        if who in closed:
            raise ValueError("The account is closed.")

    crew = Crew(tasks=[Step(check, read_only=True), Step(lambda who: paid.append(who), name="pay")])
    items = [{"who": who} for who in "abc"]
    run("week")
    with pytest.raises(RunFailed):
        crew.kickoff_for_each(items, run_id="week")
    assert Journal().prune(keep=keep) == ["week"]
    assert len(Journal().prune(keep=0, paused=True, dry_run=True)) == 3
    closed.clear()
    crew.kickoff_for_each(items, run_id="week")
    assert (paid, len(Journal().prune(keep=0))) == (["a", "b", "c"], 3)


@pytest.mark.sqlite
@pytest.mark.parametrize("file", ["saved", "link", ".clearcrew/journal.db", ".clearcrew/journal.db-wal"])
def test_an_export_replaces_no_journal(file, cli):
    Journal().save(run("kept"), "saved")
    Path("link").symlink_to(Journal().location)
    assert "is a database" in cli("export", "kept", "--html", file, code=2).stderr
    assert [len(Journal(each).runs()) for each in (None, "saved")] == [1, 1]
    Path("page.html").write_text("x" * 1024)
    cli("export", "kept", "--html", "page.html")


def test_a_pruned_item_is_not_paid_again_under_another_number():
    paid = []
    pay = Step(lambda who: paid.append(who), name="pay", when=lambda who: who != "nobody")
    crew = Crew(tasks=[pay, Step(lambda: "Done.", name="report", read_only=True)])
    crew.kickoff_for_each([{"who": "nobody"}, {"who": "ann"}], run_id="week")
    Journal().prune(keep=0)
    with pytest.raises(RunChanged, match="new run_id"):
        crew.kickoff_for_each([{"who": "ann"}], run_id="week")
    assert paid == ["ann"]
