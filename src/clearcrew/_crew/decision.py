"""A manager's decision: its schema, and the replies that code accepts as one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from clearcrew._agent.structured_output import AnswerRejected, invalid_output
from clearcrew._crew.plan import Node, with_needs
from clearcrew._crew.state import CrewState
from clearcrew._json import Json, dumps, to_text
from clearcrew._runtime.scope import Scope
from clearcrew._text import format_list
from clearcrew._types import Part


@dataclass(frozen=True, slots=True)
class Decision:
    reason: str
    run: Sequence[str]
    then: str = "finish"  # or "review"
    answer: Sequence[str] | None = None  # the tasks whose outputs form the reply
    note: str | Mapping[str, str] = ""  # for every task of `run`, or by task
    parts: Mapping[str, Part] = field(default_factory=dict)  # by task, its own words of the request

    def why(self, task: str) -> str:
        """What to tell a task that is sent back."""
        return self.note_for(task) or self.reason

    def note_for(self, task: str) -> str:
        return self.note if isinstance(self.note, str) else self.note.get(task, "")

    def to_json(self) -> str:
        return dumps({name: getattr(self, name) for name in ("reason", "run", "then", "answer", "note")})

    def record(self, scope: Scope) -> None:
        name = f"run {', '.join(self.run) or 'nothing'}, then {self.then}"
        if self.answer and self.answer != self.run and self.then == "finish":
            name += f" with {', '.join(self.answer)}"
        scope.span.name, scope.span.reason = name, self.reason
        scope.finish(self.to_json())


def decision_schema(offered: Sequence[Node]) -> dict[str, Json]:
    text = {"type": "string"}
    properties = {
        "reason": text,
        "run": _list_of([node.name for node in offered]),
        "then": {"type": "string", "enum": ["finish", "review"]},
        "answer": _list_of([node.name for node in offered if not node.task.internal]),
    }
    return {"type": "object", "properties": properties | {"note": text}, "required": list(properties)}


def _list_of(names: list[str]) -> dict[str, Json]:
    return {"type": "array", "items": {"type": "string", "enum": names}}


def read_decision(value: Json, offered: Sequence[Node], state: CrewState) -> Decision:
    if not isinstance(value, dict) or "run" not in value or value.get("then") not in ("finish", "review"):
        raise bad_decision('a decision needs "reason", "run", "answer", and "then" as "finish" or "review"')
    run, then = _read_names(value["run"], offered), value["then"]
    answer = None if value.get("answer") is None else _read_names(value["answer"], offered)
    note = _read_note(value.get("note"), run)
    if then == "review" and not run:
        raise bad_decision('"review" needs a task to run; to end, say "finish"')
    if then == "finish":
        coming = with_needs(node for node in offered if node.name in run or node.task.required)
        if absent := [
            n for n in answer or () if n not in state.outputs and state.plan.by_name[n] not in coming
        ]:
            raise bad_decision(
                f'the answer names {format_list(absent)}, which has not run and is not in "run"'
            )
    internal = {node.name for node in offered if node.task.internal}
    answer = answer and [name for name in answer if name not in internal]
    if run and not answer and internal.issuperset(run):  # no reply can come of these alone
        if note or state.outputs.keys().isdisjoint(run):
            then = "review"
        elif then == "finish":
            run, answer = [], answer or []
    return Decision(str(value.get("reason") or ""), run, then, answer, note)


def _read_names(value: Json, offered: Sequence[Node]) -> list[str]:
    names = [node.name for node in offered]
    given = value if isinstance(value, list) else [value]
    if unknown := [name for name in given if name not in names]:
        raise bad_decision(
            f"the decision names the unknown task {format_list(unknown)}; the tasks are {format_list(names)}"
        )
    return [name for name in names if name in given]


def _read_note(value: Json, run: Sequence[str]) -> str | dict[str, str]:
    if value and isinstance(value, dict) and value.keys() <= set(run):
        return {name: to_text(note).strip() for name, note in value.items() if note}
    return to_text(value).strip() if value else ""


def bad_decision(problem: str) -> AnswerRejected:
    return invalid_output(problem, "Give the manager a stronger model, or the crew a router.")
