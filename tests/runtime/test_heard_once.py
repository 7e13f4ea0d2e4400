"""A resumed run does not tell a listener or a callback again of work that it had finished."""

import pytest

from clearcrew import Crew, Step
from clearcrew.errors import RunChanged, RunFailed
from clearcrew.events import TaskCompletedEvent, TaskStartedEvent, crewai_event_bus


def crew_of(errors, callback=None, **options):
    def book():
        return "booked"

    def report():
        if errors:
            raise errors.pop()
        return "report"

    return Crew(tasks=[Step(book, callback=callback), Step(report, read_only=True)], **options)


def test_a_finished_task_has_its_events_once():
    started, completed = [], []
    crew = crew_of([ValueError()])
    with crewai_event_bus.scoped_handlers():
        crewai_event_bus.on(TaskStartedEvent)(lambda _, event: started.append(event.task_name))
        crewai_event_bus.on(TaskCompletedEvent)(lambda _, event: completed.append(event.task_name))
        with pytest.raises(RunFailed):
            crew.kickoff(run_id="r")
        crew.kickoff(run_id="r")
    assert (started, completed) == (["book", "report", "report"], ["book", "report"])


@pytest.mark.parametrize("places", [("callback", "task_callback"), ("task_callback", "callback")])
def test_a_callback_that_is_moved_between_task_and_crew_does_not_run_again(places):
    mails = []

    def mail(output):
        mails.append(output.name)

    with pytest.raises(RunFailed):
        crew_of([ValueError()], **{places[0]: mail}).kickoff(run_id="r")
    with pytest.raises(RunChanged, match="moved"):
        crew_of([], **{places[1]: mail}).kickoff(run_id="r")
    assert mails == ["book"]
