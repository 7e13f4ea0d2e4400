"""What the API takes and gives."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from clearcrew._findings import Finding
from clearcrew._types import UsageMetrics

Decision = Literal["approve", "edit", "deny", "happened", "retry"]
Status = Literal["queued", "running", "paused", "ok", "degraded", "failed", "cancelled", "interrupted"]


class Start(BaseModel):
    model_config = ConfigDict(extra="forbid")

    inputs: dict[str, Any] = Field(default={}, description="The crew's inputs, by name.")


class Answer(BaseModel):
    model_config = ConfigDict(extra="forbid")

    decision: Decision
    value: Any = Field(default=None, description="The edit, the reason to deny, or the result that happened.")
    span_id: str | None = Field(
        default=None, description="Which question. Only a run's first and only one can do without."
    )


class Question(BaseModel):
    span_id: str
    for_: Literal["approval", "doubt"] = Field(alias="for")
    name: str
    agent: str | None
    task: str | None
    request: str
    decisions: list[Decision]


class Run(BaseModel):
    run_id: str
    status: Status
    raw: str | None = Field(description="The answer, once the status is ok or degraded.")
    value: Any = Field(description="The typed result, if there is one.")
    tasks: dict[str, str] = Field(description="The output of each finished task.")
    skipped: list[str]
    token_usage: UsageMetrics | None
    error: str | None
    waiting: list[Question] = Field(description="What a paused run needs a person to decide.")
    findings: list[Finding]


class Health(BaseModel):
    status: Literal["ok", "unavailable"]


class Problem(BaseModel):
    error: str
