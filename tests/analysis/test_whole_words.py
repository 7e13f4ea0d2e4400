"""`watch` and `follow` match whole words, and only in what a task was handed."""

import json

import pytest
from crews import BOTH, agent, codes, desk, task
from hypothesis import given, strategies as st
from terms import MATCHES, MISSES, QUOTES

from clearcrew import Crew, Journal, tool
from clearcrew._analysis.follow import find_losses, follow_text
from clearcrew._matching import Term
from clearcrew.errors import RunFailed
from clearcrew.journal import JournalReader
from clearcrew.testing import ScriptedModel, call_tool, decide

TICKET = {"ticket": "The fee is wrong. I am going to the Regulator on Monday."}
FLAG = "Flag any threat to go to the regulator."


def last():
    return JournalReader(Journal()).find("last")


def chain(summary, description=None, role="RISK", **more):
    model = ScriptedModel({"SUMMARY": summary, "": "There is no risk."})
    risk = task("risk", description=description, agent=agent(role, model))
    return Crew(tasks=[task("summary", model, "Sum up {ticket}"), risk], **more)


def blamed(text):
    return [vanishing.hand_off.name for vanishing in follow_text(last(), text).vanished]


@pytest.mark.parametrize(("term", "text"), MATCHES)
def test_term_matches(term, text):
    assert Term(term).is_in(text)
    assert Term(term).quote(text)


@pytest.mark.parametrize(("term", "text"), MISSES)
def test_term_does_not_match(term, text):
    assert not Term(term).is_in(text)


@pytest.mark.parametrize(("term", "text", "quote"), QUOTES, ids=range(len(QUOTES)))
def test_match_is_quoted_as_it_is_written(term, text, quote):
    assert Term(term).quote(text) == Term(term).quote([{"body": text}]) == quote


@given(st.text(), st.text(), st.integers(1, 60))
def test_quote_holds_the_match_whatever_is_around_it(before, after, times):
    assert "Regulator" in Term("regulator").quote(f"x{before * times} Regulator {after}")


def test_longer_word_does_not_satisfy_a_watch_and_the_message_quotes_the_source():
    with pytest.raises(RunFailed, match="going to the Regulator on Monday") as failed:
        chain("A regulatory matter came up.", watch=["regulator"]).kickoff(TICKET)
    assert codes(failed.value) == ["lost-input"]
    assert chain("A regulatory matter came up.", watch=["regulat*"]).kickoff(TICKET).status == "ok"


def test_watch_guards_a_plural_and_not_letters_inside_a_word():
    crew = chain("The fee is wrong.", watch=["refund", "sue"], accept=["lost-input"])
    assert codes(crew.kickoff({"ticket": "I want both refunds."})) == ["lost-input"]
    assert codes(crew.kickoff({"ticket": "I have an issue."})) == []


def test_quote_in_a_message_holds_no_part_of_what_is_redacted():
    journal = Journal(redact=lambda text: text.replace("4000 1234 1234 1234", "[card]"))
    crew = chain("The fee is wrong.", watch=["regulator"], accept=["lost-input"], journal=journal)
    [finding] = crew.kickoff({"ticket": "My card is 4000 1234 1234 1234, so tell the regulator."}).findings
    assert "[card], so tell the regulator" in finding.message
    assert "1234" not in finding.message


@pytest.mark.parametrize("own", [{"description": FLAG}, {"role": "Regulator liaison"}])
def test_a_tasks_own_words_do_not_stand_in_for_the_customers(own):
    result = chain("The fee is wrong.", watch=["regulator"], accept=["lost-input"], **own).kickoff(TICKET)
    assert codes(result) == ["lost-input"]
    trail = follow_text(last(), "regulator")
    assert [(each.fate, each.in_instructions) for each in trail.hand_offs] == [
        ("dropped", False),
        ("never saw", True),
    ]
    assert blamed("regulator") == ["summary"]


def test_phrase_that_only_a_tasks_instructions_hold_blames_nobody(cli):
    chain("The fee is wrong.", FLAG).kickoff({"ticket": "The fee is wrong."})
    printed = cli("follow", "last", "regulator").stdout
    assert "task risk (RISK) was not given it: only its own instructions name it" in printed
    assert "vanished" not in printed


def test_text_pasted_into_a_description_enters_there():
    model = ScriptedModel("The fee is wrong.")
    Crew(tasks=[task("summary", model, f"Sum up: {TICKET['ticket']}"), task("risk", model, FLAG)]).kickoff()
    assert blamed("regulator") == ["summary"]


def test_input_is_unread_though_instructions_name_the_phrase():
    Crew(tasks=[task("risk", ScriptedModel("There is no risk."), FLAG)]).kickoff(TICKET)
    assert follow_text(last(), "regulator").unread


def test_role_that_names_the_phrase_does_not_hide_the_tool_that_gave_it():
    @tool
    def look() -> str:
        """Look it up."""
        return TICKET["ticket"]

    liaison = agent("Regulator liaison", ScriptedModel([call_tool("look"), "All is calm."]), tools=[look])
    Crew(tasks=[task("job", agent=liaison)]).kickoff()
    calls = follow_text(last(), "regulator").calls
    assert [[carrier.kind for carrier in call.through] for call in calls] == [["role"], ["role", "tool"]]


def test_merge_that_has_only_a_longer_word_gives_way_to_the_answers():
    def manage(asked):
        return decide("technical", "billing") if asked.is_decision else "It is a regulatory matter."

    model = ScriptedModel({"TECHNICAL": "Clean the fan.", "BILLING": "We told the regulator.", "": manage})
    assert "We told the regulator." in desk(model, watch=["regulator"]).kickoff({"ticket": BOTH}).raw


def test_follow_blames_the_task_that_wrote_a_longer_word_and_quotes_each_match(cli):
    chain("A regulatory matter came up.").kickoff(TICKET)
    assert blamed("regulator") == ["summary"]
    printed = cli("follow", "last", "regulat*").stdout
    assert 'in the input ticket: "…is wrong. I am going to the Regulator on Monday."' in printed
    assert 'kept it: "A regulatory matter came up."' in printed
    trail = json.loads(cli("follow", "last", "regulat*", "--json").stdout)
    assert "Regulator on Monday" in trail["entered"][0]["quote"]
    assert [each["name"] for each in trail["vanished"]] == ["risk"]


def test_follow_suggests_a_star_for_letters_inside_a_longer_word(cli):
    chain("The fee is wrong.").kickoff({"ticket": "A Regulatory issue."})
    printed = cli("follow", "last", "regulator").stdout
    assert 'only inside a longer word: "A Regulatory issue."' in printed
    assert "follow 'regulator*'" in printed
    assert follow_text(last(), "sue").near_miss.suggestion == "*sue"


def test_lost_marks_only_sentences_with_the_whole_word():
    crew = chain("The fee is wrong.", watch=["sue"], accept=["lost-input"])
    crew.kickoff({"ticket": "I have an issue. I will sue."})
    [source] = find_losses(last()).hand_offs[0].sources
    assert [(each.text, each.watched) for each in source.lost] == [
        ("I will sue.", ["sue"]),
        ("I have an issue.", []),
    ]
