"""Making one reply of the chosen answers."""

from __future__ import annotations

from collections.abc import Sequence

from pydantic import BaseModel

from clearcrew._agent import words
from clearcrew._agent.loop import Conversation, as_text
from clearcrew._agent.prompt import say
from clearcrew._crew.brief import labelled
from clearcrew._crew.code import name_of, recorded
from clearcrew._crew.job import Job
from clearcrew._crew.manager import Manager
from clearcrew._crew.outputs import TaskOutput
from clearcrew._findings import Fault
from clearcrew._json import dumps, to_text
from clearcrew._runtime.checks import inspect
from clearcrew._runtime.scope import Scope
from clearcrew._text import digest
from clearcrew._types import Message


async def merge(job: Job, manager: Manager, answers: Sequence[TaskOutput], scope: Scope) -> TaskOutput:
    if len(answers) == 1:
        return answers[0]
    how, names, typed = job.crew.merge, [answer.name for answer in answers], None
    with scope.child(
        "merge", "merge", f"merge {', '.join(names)}", agent=manager.role if how == "model" else None
    ) as here:
        here.asks(dumps({"inputs": [], "context": names}))
        if callable(how):
            asked = digest(*(answer.raw for answer in answers))
            value = await recorded(
                here.child("function", "code", name_of(how)), asked, lambda: how(list(answers))
            )
            if value is None:
                raise Fault("tool-result", f"{name_of(how)} returned None", "Return the merged reply.")
            typed = value if isinstance(value, BaseModel) else None
            text = typed.model_dump_json() if typed else to_text(value)
        elif how == "sections":
            text = "\n\n".join(f"## {_heading(answer.name)}\n\n{answer.raw.strip()}" for answer in answers)
        else:
            system = Message.of("system", manager.persona())
            conversation = Conversation(job.staff.route(job.crew.manager_agent), [system], "merge")
            conversation.tell(*labelled(answers), say(words.MERGE))
            text = await conversation.answer(here, as_text)
        await inspect(here, "\n\n".join(answer.raw for answer in answers), text)
        here.finish(text)
    return TaskOutput(raw=text, pydantic=typed, name="merge")


def _heading(name: str) -> str:
    return name[0].upper() + name[1:].replace("_", " ")
