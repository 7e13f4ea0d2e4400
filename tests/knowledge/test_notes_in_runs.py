"""A scope keeps people apart, or is refused, and it holds for the notes that a run's own code stores."""

import pytest

from clearcrew import Agent, Crew, Step, Task
from clearcrew.errors import SetupError
from clearcrew.knowledge import Memory
from clearcrew.testing import ScriptedModel


def ask(**options):
    agent = Agent(role="Clerk", goal="Help", backstory="", llm=ScriptedModel("Done."))
    return Task(description="Help.", expected_output="A line", agent=agent, **options)


@pytest.mark.parametrize(
    "scope", ["{user.id}", "{user['id']}", "{ user }", "{user id}", "{}", "{user", "{a}/{b.c}"]
)
def test_braces_that_no_input_can_fill_are_refused(scope):
    with pytest.raises(SetupError, match="all users would share it"):
        Memory(scope=scope)


def test_a_note_goes_by_the_scope_of_the_crew_whose_code_stores_it():
    def note(user):
        found = [each.text for each in Memory().search("allergy")]
        Memory().add(f"allergy of {user}")
        return found

    crew = Crew(name="clinic", tasks=[ask(), Step(note)], memory=Memory(scope="{user}"))
    recalled = [crew.kickoff({"user": user}).items for user in ("ann", "bob", "ann")]
    assert [[text for text in found if "allergy" in text] for found in recalled] == [
        [],
        [],
        ["allergy of ann"],
    ]
    assert not Memory().search("allergy")


def test_an_evaluation_neither_stores_nor_removes_a_note():
    def meddle(output):
        Memory().reset()
        Memory().add("from a test case")
        return True, None

    Memory().add("from production")
    judge = ScriptedModel(lambda asked: {"reason": "fine", "passed": True})
    Crew(name="desk", tasks=[ask(guardrail=meddle)]).test(1, judge)
    assert [note.text for note in Memory().list()] == ["from production"]


@pytest.mark.parametrize("is_own", [False, True])
def test_the_scope_holds_in_a_crew_of_steps_and_before_its_kickoff(is_own):
    scoped = Memory(scope="{user}")
    memory = scoped if is_own else Memory()

    def before(inputs):
        memory.add(f"allergy of {inputs['user']}")
        return inputs

    def notes():
        return [each.text for each in [*memory.search("allergy"), *memory.list()]]

    crew = Crew(tasks=[Step(notes)], memory=scoped, before_kickoff_callbacks=[before])
    for user in "ann", "bob":
        assert crew.kickoff({"user": user}).items == [f"allergy of {user}"] * 2


def test_a_reset_inside_a_run_leaves_other_sessions_alone():
    for session in "ann", "bob":
        Memory().add(f"of {session}", session=session)
    Crew(tasks=[Step(lambda: Memory().reset(), name="reset")]).kickoff(session="ann")
    assert [note.text for note in Memory().list()] == ["of bob"]
