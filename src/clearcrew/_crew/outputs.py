"""What tasks and crews give back."""

from __future__ import annotations

import enum
import json
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import pydantic_core

from clearcrew._findings import Finding
from clearcrew._types import UsageMetrics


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
        if self.json_dict is not None:
            return dict(self.json_dict)
        return dict(self.pydantic.model_dump()) if self.pydantic is not None else {}

    @property
    def json(self) -> str | None:
        if self.pydantic is not None:
            return str(self.pydantic.model_dump_json())
        return None if self.json_dict is None else json.dumps(self.json_dict)

    def model_dump(self) -> dict[str, Any]:
        """All of its public fields, as plain values."""
        return {name: _dumped(value) for name, value in vars(self).items() if not name.startswith("_")}

    def model_dump_json(self, indent: int | None = None) -> str:
        return json.dumps(self.model_dump(), indent=indent, ensure_ascii=False)

    def __getitem__(self, key: str) -> Any:
        if self.pydantic is not None and key in type(self.pydantic).model_fields:
            return getattr(self.pydantic, key)
        return self.to_dict()[key]

    def __str__(self) -> str:
        return str(next(value for value in (self.pydantic, self.json_dict, self.raw) if value is not None))


@dataclass(kw_only=True)
class TaskOutput(_Output):
    name: str = ""
    description: str = ""
    expected_output: str = ""
    agent: str = ""
    messages: list[dict[str, str]] = field(default_factory=list, repr=False)
    _work: Any = field(default=None, repr=False, compare=False)
    _value: Any = field(default=None, repr=False, compare=False)  # what a Step or `when` is handed

    @property
    def output_format(self) -> OutputFormat:
        return OutputFormat(
            "pydantic" if self.pydantic is not None else "raw" if self.json_dict is None else "json"
        )

    @property
    def summary(self) -> str:
        return " ".join(self.description.split()[:10]) + "..."


@dataclass(kw_only=True)
class CrewOutput(_Output):
    tasks_output: list[TaskOutput] = field(default_factory=list, repr=False)
    token_usage: UsageMetrics = field(default_factory=UsageMetrics)
    run_id: str = ""
    status: Literal["ok", "degraded"] = "ok"
    findings: list[Finding] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    answered_by: list[str] = field(default_factory=list)  # the tasks whose outputs form the answer


@dataclass(kw_only=True)
class AgentOutput(CrewOutput):
    agent_role: str = ""

    @property
    def usage_metrics(self) -> dict[str, int]:
        return self.token_usage.model_dump()


@dataclass(frozen=True, slots=True)
class Turn:
    """What a `step_callback` is given after each reply of an agent."""

    agent: str | None
    task: str | None
    text: str
    tools: list[str]

    @property
    def output(self) -> str:
        return self.text


def as_output(value: Any, ran: Any) -> CrewOutput:
    """A flow gives whatever its last method returned, and keeps its status and usage to itself."""
    if not hasattr(ran, "_afresh"):
        return value  # type: ignore[no-any-return]
    raw = "" if value is None else str(value)
    return CrewOutput(raw=raw, run_id=ran.run_id, status=ran.status, token_usage=ran.token_usage)


def report_of(result: CrewOutput) -> dict[str, Any]:
    value = result.items if result.items is not None else result.to_dict() or None
    return {
        "run_id": result.run_id,
        "status": result.status,
        "raw": result.raw,
        "value": as_json(value),
        "tasks": {output.name: output.raw for output in result.tasks_output},
        "skipped": result.skipped,
        "findings": [asdict(finding) for finding in result.findings],
        "token_usage": result.token_usage.model_dump(),
    }


def as_json(value: Any) -> Any:
    try:
        return pydantic_core.to_jsonable_python(value, inf_nan_mode="null", bytes_mode="base64", fallback=str)
    except (ValueError, TypeError):  # such as a value that holds itself
        return None


def _dumped(value: Any) -> Any:
    if isinstance(value, list):
        return [_dumped(member) for member in value]
    return value.model_dump() if isinstance(value, _Output) else pydantic_core.to_jsonable_python(value)
