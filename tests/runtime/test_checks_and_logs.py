import json
import logging

import pytest
from crews import agent, codes, solo, task

from clearcrew import Crew
from clearcrew.testing import ScriptedModel, call_tool


def test_check_sees_delegated_spans_and_its_objection_is_a_finding(sql):
    seen = []

    def cites(span):
        seen.append((span.kind, span.agent, span.depth))
        assert span.agent != "HELPER" or "http" in span.output, "no source"

    ask = call_tool("delegate", coworker="HELPER", task="Find it.", expected_output="Text.")
    model = ScriptedModel({"HELPER": "trust me", "BOSS": [ask, "done"]})
    boss = agent("BOSS", model, delegates_to=[agent("HELPER", model)])
    result = Crew(tasks=[task("job", agent=boss)], checks=[cites]).kickoff()
    assert (seen, result.status) == ([("delegation", "HELPER", 1), ("task", "BOSS", 0)], "degraded")
    assert sql("SELECT f.layer, code, kind FROM findings f JOIN spans USING (span_id)") == [
        ("agent", "check", "delegation")
    ]


def wrong() -> list[str]:
    return "Error 503"


def nothing() -> list[str] | None:
    return []


def silent() -> None:
    pass


def whole() -> float:
    return 3


@pytest.mark.parametrize(
    ("function", "found"), [(wrong, ["tool-result"]), (nothing, ["tool-empty"]), (silent, []), (whole, [])]
)
def test_result_that_is_empty_or_of_an_undeclared_type_is_noted(function, found):
    result = solo(ScriptedModel([call_tool(function.__name__), "done"]), [function]).kickoff()
    assert (codes(result), result.status) == (found, "ok")


def test_log_records_are_json_with_ids_and_a_layer_and_no_content(caplog):
    def lookup():
        raise OSError("private detail")

    with caplog.at_level(logging.INFO, "clearcrew"):
        solo(ScriptedModel([call_tool("lookup"), "private reply"]), [lookup]).kickoff()
    records = [json.loads(record.getMessage()) for record in caplog.records if record.name == "clearcrew"]
    assert len({record["trace_id"] for record in records}) == 1
    assert {record["parent_id"] for record in records} - {record["span_id"] for record in records} == {None}
    assert [(r["layer"], r["code"]) for r in records if r["event"] == "finding"] == [("tool", "tool-error")]
    assert (all(record["layer"] for record in records), "private" in caplog.text) == (True, False)
