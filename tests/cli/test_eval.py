import csv
import json
from pathlib import Path

import pytest
from crews import BOTH, HOT, TWICE, desk_model, solo

from clearcrew import BaseLLM
from clearcrew._eval.report import rate
from clearcrew.errors import SetupError
from clearcrew.testing import Answer, ScriptedModel, decide

CODE = """
from crews import *
from pydantic import BaseModel
from clearcrew import LLM, Step

crew = desk(None)
lazy = desk(None, router=lambda inputs: ["billing"])

class Bill(BaseModel):
    amount: float
    paid: bool

typed = solo(None, description="Read {ticket}", output_pydantic=Bill)
flagging = Crew(tasks=[Step(lambda rows: ["court" in row for row in rows], read_only=True)])

def plain(ticket):
    return {"tasks": teams_for(ticket), "reply": LLM().call(ticket)}

def is_short(case, result):
    return len(result.raw) < 20
"""


@pytest.fixture(autouse=True)
def cases(isolated):
    Path("desk.py").write_text(CODE)
    rows = [
        f"{HOT},technical,fan,refund",
        f"{TWICE},billing,refund,",
        f"{BOTH},technical; billing,fan|refund,",
    ]
    Path("cases.csv").write_text("\n".join(["Ticket,Team,Expect contains,Expect absent", *rows]))


@pytest.fixture
def evaluate(cli):
    def run(*arguments, cases="cases.csv", code=0):
        renaming = ["--rename", "team=expect_tasks"] * (cases == "cases.csv")
        return json.loads(
            cli("eval", arguments[0], cases, *renaming, *arguments[1:], "--json", code=code).stdout
        )

    return run


def right(side, metric, kind="accuracy"):
    figure = side["metrics"][metric][kind]
    return figure["right"], figure["of"]


def test_two_crews_are_compared_case_by_case(evaluate, use_model, cli):
    model = use_model(desk_model())
    report = evaluate("desk.py:crew", "--vs", "desk.py:lazy", "--scorer", "desk.py:is_short")
    good, lazy = report["sides"]
    assert [right(good, name) for name in ("tasks", "contains", "absent", "is_short")] == [
        (3, 3),
        (4, 4),
        (1, 1),
        (2, 3),
    ]
    assert [right(lazy, "tasks", kind) for kind in ("accuracy", "precision", "recall")] == [
        (1, 3),
        (2, 3),
        (2, 4),
    ]
    assert lazy["metrics"]["tasks"]["confusion"]["technical"] == {"billing": 1}
    assert (report["versus"]["first_better"], report["versus"]["second_better"]) == ([1, 3], [])
    assert (good["calls"], lazy["calls"], good["tokens"] + lazy["tokens"], good["usd"]) == (
        8,
        3,
        model.billed,
        None,
    )
    assert "task technical  skipped" in cli("show", lazy["misses"][0]["run_id"]).stdout


def test_crew_against_plain_code_and_against_another_model(evaluate, use_model):
    model = use_model(desk_model())
    _, plain = evaluate("desk.py:crew", "--vs", "desk.py:plain")["sides"]
    assert (right(plain, "tasks"), plain["calls"]) == ((3, 3), 3)
    del model.requests[:]
    evaluate("desk.py:crew", "--vs", "model=cheaper")
    assert sorted(asked.body["model"] for asked in model.requests) == ["cheaper"] * 8 + ["scripted"] * 8


def test_failed_run_is_a_miss_with_its_finding_and_fails_the_threshold(cli, use_model):
    use_model(desk_model(lambda asked: decide(answer=[]) if HOT in asked.text else decide("billing")))
    done = cli(
        "eval", "desk.py:crew", "cases.csv", "--rename", "team=expect_tasks", "--min", "tasks=0.5", code=1
    )
    assert "33.3% (6% to 79%), 1 of 3" in done.stdout
    assert "orchestration/unrouted" in done.stdout
    assert "tasks: accuracy is 33.3%, below 50.0%" in done.stderr


def test_typed_fields_and_flagged_items(evaluate, use_model):
    use_model(ScriptedModel({"": '{"amount": 12.0, "paid": true}'}))
    Path("bills.csv").write_text("ticket,expect_amount,expect_paid\na,12,Yes\nb,120,no")
    [side] = evaluate("desk.py:typed", cases="bills.csv")["sides"]
    assert (right(side, "amount"), right(side, "paid")) == ((1, 2), (1, 2))
    Path("rows.jsonl").write_text(
        '{"inputs": {"rows": ["court", "sue", "courtesy"]}, "expect": {"flagged": [0, 1]}}'
    )
    [side] = evaluate("desk.py:flagging", cases="rows.jsonl")["sides"]
    assert (right(side, "flagged", "precision"), right(side, "flagged", "recall")) == ((1, 2), (1, 2))


def test_budget_stops_it_and_resume_pays_only_for_the_rest(evaluate, use_model):
    model = use_model(desk_model())
    first = evaluate("desk.py:crew", "--repeats", 2, "--at-once", 1, "--budget", "calls=5", code=1)
    assert (len(model.requests), first["sides"][0]["runs"], "calls=5" in first["stopped"]) == (5, 2, True)
    [side] = evaluate("desk.py:crew", "--repeats", 2, "--resume", first["name"])["sides"]
    assert (right(side, "tasks"), side["calls"], len(model.requests)) == ((6, 6), 16, 16)


def test_judge_is_named_and_the_sheet_is_safe(evaluate, use_model):
    def script(asked):
        return {"reason": "x", "passed": HOT in asked.text} if asked.schema else "=cmd()"

    use_model(ScriptedModel(script))
    [side] = evaluate("desk.py:lazy", "--judge", "It is polite", "--csv", "out.csv")["sides"]
    assert right(side, "It is polite (judged by scripted)") == (2, 3)
    with open("out.csv", encoding="utf-8-sig", newline="") as sheet:
        assert [row["answer"] for row in csv.DictReader(sheet)] == ["'=cmd()"] * 3


@pytest.mark.parametrize(
    ("table", "more", "message"),
    [
        ("tickt,expect_tasks\na,b", [], "case 1"),
        ("ticket\na", [], "Nothing says"),
        ("ticket,expect_tasks\na,b", ["--min", "task=1"], "metrics are"),
    ],
)
def test_mistake_is_refused_before_any_call(cli, use_model, table, more, message):
    model = use_model(ScriptedModel(Answer("x")))
    Path("bad.csv").write_text(table)
    assert (message in cli("eval", "desk.py:crew", "bad.csv", *more, code=2).stderr, model.requests) == (
        True,
        [],
    )


def test_interval_is_wilsons_and_repeats_do_not_narrow_it():
    once, repeated = rate(8, 10, repeats=1), rate(80, 100, repeats=10)
    assert (once["low"], once["high"]) == pytest.approx((0.4902, 0.9433), abs=1e-4)
    assert repeated["low"] == pytest.approx(once["low"])


def test_crew_test_judges_each_task(capsys):
    judge = ScriptedModel([{"reason": "", "passed": passed} for passed in (True, False)], model="judge")
    [side] = solo(ScriptedModel("text")).test(2, judge)["sides"]
    assert right(side, "job (judged by judge)") == (1, 2)
    assert "50.0%" in capsys.readouterr().out


@pytest.mark.parametrize(
    "scorer", ["lambda case, result: 'sorry' not in str(result)", "lambda case, result: None"]
)
def test_failed_run_never_passes_the_threshold(cli, use_model, scorer):
    use_model(ScriptedModel(Answer("no", status=401)))
    Path("desk.py").write_text(f"{CODE}\nscorer = {scorer}")
    Path("plain.csv").write_text("ticket\nhello")
    cli("eval", "desk.py:crew", "plain.csv", "--scorer", "desk.py:scorer", "--min", 1, code=1)


@pytest.mark.parametrize(
    ("more", "message"), [(["--csv", "cases.csv"], "overwrite"), (["--resume", "typo"], "no ")]
)
def test_cases_are_not_overwritten_and_a_mistyped_resume_starts_nothing(cli, use_model, more, message):
    model, before = use_model(desk_model()), Path("cases.csv").read_bytes()
    assert message in cli("eval", "desk.py:crew", "cases.csv", *more, code=2).stderr
    assert (Path("cases.csv").read_bytes(), model.requests) == (before, [])


def test_judges_prompt_is_redacted_as_the_crews_are(evaluate, use_model, sql):
    use_model(ScriptedModel(lambda asked: {"reason": "x", "passed": True} if asked.schema else "Done."))
    hook = "from clearcrew import Journal\nlazy.journal = Journal(redact=lambda text: text.replace('laptop', '#'))"
    Path("desk.py").write_text(CODE + hook)
    evaluate("desk.py:lazy", "--judge", "It is polite")
    assert sql("SELECT count(*) FROM seen WHERE content LIKE '%My # overheats%'") == [(4,)]
    assert sql("SELECT count(*) FROM seen WHERE content LIKE '%laptop%'") == [(0,)]


def test_crew_test_asks_for_a_judge_before_running_a_crew_on_a_custom_model():
    class Mine(BaseLLM):
        def call(self, messages):
            pytest.fail("it ran")

    with pytest.raises(SetupError, match="eval_llm"):
        solo(Mine()).test()


def test_resume_reuses_verdicts_after_the_judges_prompt_is_reworded(cli, use_model):
    model = use_model(
        ScriptedModel(lambda asked: {"reason": "x", "passed": True} if asked.schema else "Done.")
    )
    command = ["eval", "desk.py:lazy", "cases.csv", "--judge", "It is polite", "--json"]
    first = json.loads(cli(*command).stdout)
    calls = len(model.requests)
    Path("desk.py").write_text(
        CODE + "\nimport clearcrew._prompts\nclearcrew._prompts.JUDGE = 'Apply: {rule}'"
    )
    again = json.loads(cli(*command, "--resume", first["name"]).stdout)
    assert (again["sides"][0]["metrics"], len(model.requests)) == (first["sides"][0]["metrics"], calls)
    cli(*command)
    assert "Apply: It is polite" in next(asked.text for asked in reversed(model.requests) if asked.schema)


def test_a_version_is_compared_as_typed_and_an_amount_as_a_number(evaluate):
    Path("echo.py").write_text(
        "def echo(text):\n    return {'version': text, 'amount': float(text), 'land': 'false'}"
    )
    Path("v.csv").write_text("text,expect_version,expect_amount,expect_land\n1.1,1.10,1.10,NO\n")
    (side,) = evaluate("echo.py:echo", cases="v.csv")["sides"]
    assert [right(side, name) for name in ("version", "amount", "land")] == [(0, 1), (1, 1), (0, 1)]


@pytest.mark.parametrize(
    "case", [{"expect_answer": "a", "expected_answer": "b"}, {"ticket": "a", "inputs": {"ticket": "b"}}]
)
def test_a_case_cannot_give_one_name_two_values(cli, case):
    Path("twice.jsonl").write_text(json.dumps(case))
    assert "case 1: two columns give" in cli("eval", "desk.py:crew", "twice.jsonl", code=2).stderr


def test_an_option_for_the_cases_works_as_the_error_spells_it(cli):
    Path("sums.csv").write_text("ticket,expect_amount\nFan,4\nCable,9\nTotal,13\n")
    Path("sums.py").write_text("def price(ticket):\n    return {'amount': 4}\n")
    spelled = "@sums.csv?keep_rows=True"
    assert f'"{spelled}"' in cli("eval", "sums.py:price", "sums.csv", code=2).stderr
    assert "1 of 3" in cli("eval", "sums.py:price", spelled).stdout
