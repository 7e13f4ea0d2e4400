"""`runs`, `cost` and `doctor` pick and group runs by their labels and their time."""

import gc
import itertools
import json
import time
from datetime import datetime

import pytest
from click.testing import CliRunner
from crews import solo

from clearcrew import Crew, Journal, Step
from clearcrew._analysis import groups
from clearcrew._cli import cli as commands
from clearcrew.journal import JournalReader, RunRow, _lookup
from clearcrew.testing import ScriptedModel, call_tool

PRICE = 1000, 2000


def price(metal: str) -> str:
    """The price of a metal."""
    raise ConnectionError("the feed is down")


def run(run_id, *, at=None, breaks=False, words=1, journal=None, **labels):
    script = [call_tool("price", metal="gold")] * breaks + ["word " * words]
    crew = solo(ScriptedModel(script, price=PRICE), [price])
    with pytest.MonkeyPatch.context() as patch:
        if at:
            shift, now = datetime.fromisoformat(at).timestamp() - time.time(), time.time
            patch.setattr(time, "time", lambda: now() + shift)
        if journal:
            crew = Crew(tasks=crew.tasks, journal=journal)
        return crew.kickoff(run_id=run_id, **labels).token_usage


def report(*arguments):
    done = CliRunner().invoke(commands, [*arguments, "--json"], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def listed(*arguments):
    return [each["run_id"] for each in report("runs", *arguments)]


def counted(command, *arguments):
    return [(*group["key"].values(), group["runs"]) for group in report(command, *arguments)["groups"]]


def test_metadata_is_found_however_the_shell_spells_it():
    run("number", metadata={"user": 17, "plan": "pro"})
    run("text", metadata={"user": "17"})
    run("longer", metadata={"user": 170})
    run("nested", metadata={"org": {"id": 4, "name": "a=b"}})
    run("dotted", metadata={"org.id": 4})
    run("bare")
    assert listed("--metadata", "user=17") == ["text", "number"]
    assert listed("--metadata", '{"user": 17}') == ["number"]
    assert listed("--metadata", "user=17", "--metadata", "plan=pro") == ["number"]
    assert listed("--metadata", "org.id=4") == ["dotted", "nested"]
    assert listed("--metadata", "org.name=a=b") == ["nested"]
    assert listed("--metadata", "a." * 2000 + "b=1") == []
    assert report("cost", "--metadata", "user=17")["runs"] == ["number", "text"]
    assert report("doctor", "--metadata", "org.id=4")["runs"] == 2
    assert [each["run_id"] for each in Journal().runs(metadata={"org": {"id": 4}})] == ["nested"]
    assert [each["run_id"] for each in Journal().runs(metadata={"user": "17"})] == ["text"]
    assert counted("runs", "--by", "user") == [("17", 2), ("170", 1), (None, 3)]
    assert counted("runs", "--by", "metadata.org.id") == [("4", 2), (None, 4)]


def test_a_filter_applies_before_the_limit_and_across_pages(monkeypatch):
    monkeypatch.setattr(_lookup, "_PAGE", 2)
    for n in range(7):
        run(f"r{n}", session=f"s{n % 2}", metadata={"old": n < 3})
    assert listed("--metadata", "old=true", "-n", "2") == ["r2", "r1"]
    assert listed("--session", "s0", "-n", "3") == ["r6", "r4", "r2"]
    assert listed("--session", "s0", "--metadata", "old=true") == ["r2", "r0"]
    assert report("doctor", "--metadata", "old=true", "--runs", "2")["runs"] == 2
    assert report("cost", "--metadata", "old=false")["runs"] == ["r3", "r4", "r5", "r6"]
    assert counted("runs", "--by", "session", "-n", "3") == [("s0", 2), ("s1", 1)]
    [newest] = report("runs", "-n", "1")
    assert (newest["session"], newest["metadata"]) == ("s0", {"old": False})


def test_a_redacted_value_is_found_and_never_shown(cli):
    journal = Journal(
        redact=lambda text: text.replace("ann@x.org", "[email]").replace("bob@x.org", "[email]")
    )
    for name in "ann", "bob":
        run(name, journal=journal, metadata={"email": f"{name}@x.org"})
    assert listed("--metadata", "email=ann@x.org") == ["ann"]
    assert counted("cost", "--by", "email") == [("[email]", 2)]
    assert "@x.org" not in cli("runs").stdout


def test_days_and_iso_weeks_are_local(cli, monkeypatch):
    run("sunday", at="2021-01-03T23:30+00:00")
    run("monday", at="2021-01-04T09:00+00:00")
    run("earlier", at="2020-12-28T09:00+00:00")

    def by(zone, level):
        monkeypatch.setenv("TZ", zone)
        found = json.loads(cli("runs", "--by", level, "--json").stdout)
        return found["time_zone"], {group["key"][level]: group["runs"] for group in found["groups"]}

    assert by("UTC0", "week") == ("UTC", {"2020-W53": 2, "2021-W01": 1})
    zone, days = by("JST-9", "day")
    assert (zone, list(days.items())) == ("JST", [("2020-12-28", 1), ("2021-01-04", 2)])
    printed = cli("cost", "--by", "day", "--since", "2021-01-01", "--until", "2021-01-05").stdout
    assert printed.splitlines()[1].split()[:2] == ["2021-01-04", "2"]
    assert "Days are in local time (JST)." in printed


def test_two_levels_give_each_command_its_own_figures(cli):
    first, second = "2026-03-02T12:00", "2026-03-10T12:00"
    used = {
        ("2026-W10", "ann"): [
            run(f"a{n}", at=first, breaks=True, metadata={"user": "ann"}) for n in range(2)
        ],
        ("2026-W11", "bob"): [run("b", at=second, words=900, metadata={"user": "bob"})],
        ("2026-W11", "ann"): [run("a", at=second, metadata={"user": "ann"})],
        ("2026-W11", None): [run("nobody", at=second, words=2000)],
    }
    levels = "--by", "week", "--by", "user"
    costs = report("cost", *levels)
    assert costs["by"] == ["week", "metadata.user"]
    assert [tuple(group["key"].values()) for group in costs["groups"]] == list(used)
    counts = {tuple(group["key"].values()): group for group in report("runs", *levels)["groups"]}
    for group, (key, usages) in zip(costs["groups"], used.items(), strict=True):
        read, written = sum(u.prompt_tokens for u in usages), sum(u.completion_tokens for u in usages)
        assert (group["input_tokens"], group["output_tokens"]) == (read, written)
        assert sum(group["input_split"].values()) == read
        assert (
            group["usd"] == counts[key]["usd"] == pytest.approx((read * PRICE[0] + written * PRICE[1]) / 1e6)
        )
    assert counts["2026-W10", "ann"]["statuses"] == {"degraded": 2}
    broken, *healthy = report("doctor", *levels)["groups"]
    assert [(found["code"], found["run_ids"]) for found in broken["recurring"]] == [
        ("tool-error", ["a1", "a0"])
    ]
    assert [group["recurring"] for group in healthy] == [[], [], []]
    printed = cli("doctor", *levels).stdout
    assert "week 2026-W10, metadata.user ann  2 runs: 2 degraded." in printed
    assert "week 2026-W11, metadata.user (none)  1 run: 1 ok. Nothing recurs." in printed
    assert printed.count("A fact in 2 of 2 runs.") == 1
    heading, row, *_ = map(str.split, cli("runs", "--by", "user").stdout.splitlines())
    assert list(zip(heading, row, strict=True))[:5] == [
        ("metadata.user", "ann"),
        ("runs", "3"),
        ("ok", "1"),
        ("degraded", "2"),
        ("calls", "5"),
    ]


def test_a_missing_price_is_not_zero_in_a_group(cli):
    run("priced", metadata={"user": "ann"})
    for user in "ann", "bob":
        solo(ScriptedModel("Done.")).kickoff(metadata={"user": user})
    ann, bob = cli("cost", "--by", "user").stdout.splitlines()[1:3]
    assert ("+" in ann, "unknown" in ann, "unknown" in bob) == (True, False, True)


def test_metadata_named_like_a_level_needs_its_prefix(cli):
    run("one", at="2026-03-02T12:00", metadata={"day": "Monday"})
    assert counted("runs", "--by", "day", "--by", "metadata.day") == [("2026-03-02", "Monday", 1)]
    assert "None of these runs has 'month' in its metadata" in cli("runs", "--by", "month").stderr


@pytest.mark.parametrize("arguments", ["runs", "runs --by user", "cost --by user", "doctor --by user"])
def test_metadata_cannot_steer_the_terminal(cli, arguments):
    run("one", metadata={"user": "[red]\x1b[2J\nroot\ud800"})
    assert "[red]\\x1b[2J root\\ud800" in cli(*arguments.split()).stdout


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("runs --metadata user", "NAME=VALUE"),
        ("runs --by metadata", "such as metadata.user"),
        ("cost --by day --by day", "two different ones"),
        ("cost --by day --by session --by user", "two different ones"),
        ("cost last --by day", "either a run"),
        ("doctor last --session s", "either one RUN"),
        ("doctor --since 1d --until 2d", "later than --until"),
    ],
)
def test_a_bad_selection_is_explained(cli, arguments, said):
    assert said in cli(*arguments.split(), code=2).stderr


def test_only_a_page_of_runs_is_held_at_a_time(monkeypatch):
    monkeypatch.setattr(_lookup, "_PAGE", 5)
    crew = Crew(tasks=[Step(lambda: "done", name="job")])
    for _ in range(40):
        crew.kickoff(metadata={"user": "ann"})

    def rows_held():
        gc.collect()
        return sum(type(each) is RunRow for each in gc.get_objects())

    before, held, seen = rows_held(), [], itertools.count(1)

    def look(tally, record):
        if next(seen) % 10 == 0:
            held.append(rows_held())

    [group] = groups.tally_groups(JournalReader(Journal()).runs(), ["metadata.user"], list, look)
    assert group.runs == 40
    assert max(held) - before <= 10
