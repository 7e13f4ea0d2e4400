"""What tasks and crews give back."""

from __future__ import annotations

import copy
import enum
import json
from dataclasses import asdict, dataclass, field
from typing import Any, Generic, Literal, Self, TypeVar

import pydantic_core

from clearcrew._findings import Finding
from clearcrew._types import UsageMetrics
from clearcrew._values import NOT_RECORDED, to_plain

T = TypeVar("T")
_USER_VALUES = "pydantic", "json_dict", "items", "_value"


class OutputFormat(enum.StrEnum):
    RAW = "raw"
    JSON = "json"
    PYDANTIC = "pydantic"


@dataclass(kw_only=True)
class _Output:
    raw: str = ""
    pydantic: Any = None
    json_dict: dict[str, Any] | None = None
    items: list[Any] | None = None

    def to_dict(self) -> dict[str, Any]:
        """The typed answer as a dict, or {} if the answer is plain text."""
        if self.json_dict is not None:
            return dict(self.json_dict)
        return dict(self.pydantic.model_dump()) if self.pydantic is not None else {}

    @property
    def json(self) -> str | None:
        """The typed answer as JSON text, or None if the answer is plain text."""
        if self.pydantic is not None:
            return str(self.pydantic.model_dump_json())
        return None if self.json_dict is None else json.dumps(to_plain(self.json_dict))

    def model_dump(self) -> dict[str, Any]:
        """All of its public fields, as plain values."""
        return {name: _dump(value) for name, value in vars(self).items() if not name.startswith("_")}

    def model_dump_json(self, indent: int | None = None) -> str:
        """As `model_dump`, in JSON."""
        return json.dumps(self.model_dump(), indent=indent, ensure_ascii=False)

    def _answer(self) -> Any:
        """The answer in its fullest form."""
        return next(
            form for form in (self.pydantic, self.json_dict, self.items, self.raw) if form is not None
        )

    def __getstate__(self) -> dict[str, Any]:
        from clearcrew._pickling import portable

        return {name: portable(v) if name in _USER_VALUES else v for name, v in vars(self).items()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if isinstance(self.pydantic, dict):  # this process lacks its class
            self.pydantic, self.json_dict = None, self.pydantic

    # The default copies would go through `__getstate__`, and so pickle the values.
    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin

    def __getitem__(self, key: str) -> Any:
        if self.pydantic is not None and key in type(self.pydantic).model_fields:
            return getattr(self.pydantic, key)
        return self.to_dict()[key]

    def __str__(self) -> str:
        return str(next(value for value in (self.pydantic, self.json_dict, self.raw) if value is not None))


@dataclass(kw_only=True)
class TaskOutput(_Output):
    """What one task gave.

    Attributes:
        raw: The output's text.
        pydantic: The typed output, if the task has `output_pydantic`.
        json_dict: The output as a dict, if the task has `output_json`.
        items: A result for each item, if the task has `for_each`. An item with no result is None.
        name: The task's name.
        description: The task's description, with the inputs put in.
        expected_output: The task's expected output, with the inputs put in.
        agent: The role of the agent that did the task.
        messages: The agent's conversation, as dicts of "role" and "content".
    """

    name: str = ""
    description: str = ""
    expected_output: str = ""
    agent: str = ""
    messages: list[dict[str, str]] = field(default_factory=list, repr=False)
    # The JSON that was validated.
    _source: Any = field(default=None, repr=False, compare=False, metadata=NOT_RECORDED)
    _value: Any = field(default=None, repr=False, compare=False)  # what a Step or `when` is handed

    @property
    def output_format(self) -> OutputFormat:
        """Which of `raw`, `json_dict` and `pydantic` holds the output in its fullest form."""
        if self.pydantic is not None:
            return OutputFormat.PYDANTIC
        return OutputFormat.RAW if self.json_dict is None else OutputFormat.JSON

    @property
    def summary(self) -> str:
        """The first words of the description."""
        return " ".join(self.description.split()[:10]) + "..."


@dataclass(kw_only=True)
class CrewOutput(_Output):
    """What a kickoff gave.

    Attributes:
        raw: The answer's text.
        pydantic: The typed answer, if its task has `output_pydantic`.
        json_dict: The answer as a dict, if its task has `output_json`.
        items: A result for each item, if the answer's task has `for_each`.
        tasks_output: The output of each task that ran.
        token_usage: What the run used.
        run_id: The run's id in the journal.
        status: "ok", or "degraded" if something went wrong on the way to the answer.
        findings: What went wrong, including what was put right.
        skipped: The names of the tasks that did not run.
        answered_by: The names of the tasks whose outputs form the answer.
    """

    tasks_output: list[TaskOutput] = field(default_factory=list, repr=False)
    token_usage: UsageMetrics = field(default_factory=UsageMetrics)
    run_id: str = ""
    status: Literal["ok", "degraded"] = "ok"
    findings: list[Finding] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    answered_by: list[str] = field(default_factory=list)
    # Where the run is recorded, for a notebook to draw its tree.
    _journal: str | None = field(default=None, repr=False, compare=False, metadata=NOT_RECORDED)

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        """How IPython and Jupyter display it."""
        from clearcrew._display.notebook import display_result

        return display_result(self.raw, self.status, self.findings, self.run_id, self._journal)


@dataclass(kw_only=True)
class AgentOutput(CrewOutput, Generic[T]):
    """What `Agent.kickoff` gave: a `CrewOutput`, with one more field.

    Attributes:
        pydantic: The answer as the `response_format`, or None without one.
        agent_role: The agent's role.
    """

    pydantic: T
    agent_role: str = ""

    @property
    def usage_metrics(self) -> dict[str, int]:
        return self.token_usage.model_dump()


@dataclass(frozen=True, slots=True)
class AgentTurn:
    """What a `step_callback` is given after each reply of an agent.

    Attributes:
        agent: The agent's role.
        task: The name of the task that is running.
        text: The reply's text, which is also `output`.
        tools: The names of the tools that the reply called.
    """

    agent: str | None
    task: str | None
    text: str
    tools: list[str]

    @property
    def output(self) -> str:
        return self.text


def output_to_json(result: CrewOutput) -> dict[str, Any]:
    """A result as `--json` and the HTTP API give it."""
    value = result.items if result.items is not None else result.to_dict() or None
    return {
        "run_id": result.run_id,
        "status": result.status,
        "raw": result.raw,
        "value": to_json_value(value),
        "tasks": {output.name: output.raw for output in result.tasks_output},
        "skipped": result.skipped,
        "findings": [asdict(finding) for finding in result.findings],
        "token_usage": result.token_usage.model_dump(),
    }


def to_json_value(value: Any) -> Any:
    try:
        return pydantic_core.to_jsonable_python(value, inf_nan_mode="null", bytes_mode="base64", fallback=str)
    except (ValueError, TypeError):  # such as a value that holds itself
        return None


def _dump(value: Any) -> Any:
    if isinstance(value, list):
        return [_dump(member) for member in value]
    return value.model_dump() if isinstance(value, _Output) else to_plain(value)
