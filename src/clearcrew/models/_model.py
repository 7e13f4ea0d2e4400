"""What the runtime needs from a model, whatever stands behind it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from clearcrew._types import Reply, Request, Tokens


@dataclass(slots=True)
class RawResponse:
    """What came back, filled in as it arrives, so that a failed attempt is on record too."""

    status: int | None = None
    body: str = ""
    on_text: Callable[[str], None] | None = None  # hears a streamed reply's text


class Model(ABC):
    name: str
    settings: str = ""  # whatever else shapes a reply, as JSON: a change makes it a different request
    url: str | None = None  # for the journal, so it holds no credentials
    max_tokens: int | None = None
    context_window: int | None = None
    concurrency: int = 512  # calls at once, over all runs in the process, unless the user says otherwise
    rpm: int | None = None
    tpm: int | None = None
    is_ready: bool = True  # whether `prepare` can be left out
    schema_with_tools: bool = True  # whether one request may have both tools and an answer schema

    def check(self) -> None:  # noqa: B027
        """Raise SetupError if no call could succeed, as without a key."""

    async def prepare(self) -> None:  # noqa: B027
        """Do slow, one-time work that no attempt's timeout should count."""

    def price(self, tokens: Tokens) -> float | None:
        """In dollars, or None where that is unknown."""
        return None

    @abstractmethod
    def encode(self, request: Request) -> str:
        """The exact body to send. Credentials are added later, by `send`."""

    @abstractmethod
    async def send(self, body: str, request: Request, wire: RawResponse) -> Reply:
        """Make one attempt. Every failure is a `Fault`."""


class ModelChain(NamedTuple):
    """The models to try, in order, and how often to retry each."""

    models: Sequence[Model]
    retries: int
    rpm: int | None = None
