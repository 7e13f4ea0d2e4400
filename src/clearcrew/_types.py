"""The plain values that every layer passes around: messages, requests, replies and usage."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from clearcrew._json import Json
from clearcrew._text import digest

Role = Literal["system", "user", "assistant", "tool"]
StopReason = Literal["end", "tools", "truncated", "refused", "filtered", "unknown"]
PartKind = Literal["role", "instructions", "input", "context", "history", "library"]
SideEffect = Literal["none", "idempotent", "once"]
"""What a step does to the world: nothing, something that is safe to do twice, or something that is not."""


def side_effect_of(*, read_only: bool, idempotent: bool) -> SideEffect:
    if read_only:
        return "none"
    return "idempotent" if idempotent else "once"


class Part(NamedTuple):
    """A stretch of a prompt, and where it came from.

    Attributes:
        kind: "role" and "instructions" are the user's own words, "input" is one of the run's inputs,
            "context" is an earlier output, "history" is from an earlier turn of the session, and
            "library" is clearcrew's wording.
        text: The text, as the model gets it.
        source: The name of the input, task or field that the text came from.
    """

    kind: PartKind
    text: str
    source: str = ""


class ToolCall(NamedTuple):
    """A model's request to run a tool.

    Attributes:
        id: The provider's id for the call, which the tool's result quotes.
        name: The tool's name.
        arguments: JSON text, exactly as the model wrote it.
    """

    id: str
    name: str
    arguments: str


class ToolSpec(NamedTuple):
    """A tool as a model sees it.

    Attributes:
        name: A name that every provider accepts.
        description: What the tool does.
        parameters: The JSON Schema of the tool's arguments.
    """

    name: str
    description: str
    parameters: dict[str, Json]


@dataclass(slots=True)
class Message:
    """One message of a conversation with a model.

    Attributes:
        role: "system", "user", "assistant" or "tool".
        content: The message's text.
        parts: The same text in stretches, each with its origin. Empty for a message that is all one thing.
        images: Images as http(s) or data: URLs.
        calls: The tool calls that an assistant message makes.
        answers: The call that a tool message replies to.
        failed: Whether a tool message reports an error.
        native: An API's name, and an assistant turn in that API's own form, to be sent back untouched.
    """

    role: Role
    content: str
    parts: Sequence[Part] = ()
    images: Sequence[str] = ()
    calls: Sequence[ToolCall] = ()
    answers: ToolCall | None = None
    failed: bool = False
    native: Sequence[Json] = ()
    _digest: str = field(default="", init=False, repr=False, compare=False)
    # The thread and position under which the journal holds a message of an earlier turn. A copy has none.
    _place: tuple[int, int] | None = field(default=None, init=False, repr=False, compare=False)

    @classmethod
    def of(cls, role: Role, parts: Sequence[Part]) -> Message:
        """The message whose text is these parts, joined."""
        return cls(role, "".join([part.text for part in parts]), parts)

    @property
    def digest(self) -> str:
        """A hash of the role, the transcript and the images."""
        if not self._digest:
            self._digest = digest(self.role, self.transcript, *self.images)
        return self._digest

    @property
    def transcript(self) -> str:
        """The content, then a line for each tool call: the message as a reader of the journal sees it."""
        if not self.calls:
            return self.content
        lines = [f"{call.name}({call.arguments})" for call in self.calls]
        return "\n".join([self.content, *lines] if self.content else lines)


@dataclass(slots=True)
class Request:
    """What a model is asked.

    Attributes:
        messages: The conversation so far.
        tools: The tools that the model may call.
        schema: The JSON Schema of the final answer, if the answer is typed.
        must_answer: The tools stay listed, as some providers require, but may not be called.
        max_tokens: The most tokens that the reply may have.
        stream: Whether a listener wants the reply's text as it is written.
    """

    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    schema: dict[str, Json] | None = None
    must_answer: bool = False
    max_tokens: int | None = None
    stream: bool = False
    # Calls that were made, and that the messages do not show: compacted away, or as their tools got them.
    _made: Sequence[ToolCall] = field(default=(), kw_only=True, repr=False, compare=False)
    # The call that `must_use` waits for. Only a model whose decoding is constrained is held to it.
    _must_call: ToolSpec | None = field(default=None, kw_only=True, repr=False, compare=False)


class Tokens(NamedTuple):
    """The usage of one reply.

    Attributes:
        input: All tokens read, including those read from or written to the provider's cache.
        output: All tokens written, including reasoning.
        cached: Input tokens that were read from the cache.
        cache_written: Input tokens that were written to the cache.
        reasoning: Output tokens that were spent on reasoning.
    """

    input: int
    output: int
    cached: int = 0
    cache_written: int = 0
    reasoning: int = 0


@dataclass(slots=True)
class Reply:
    """What a model answered.

    Attributes:
        text: The reply's text.
        calls: The tools that the model wants to run.
        stop: Why the reply ended: "end", "tools", "truncated", "refused", "filtered" or "unknown".
        tokens: The usage, or None if the provider did not say.
        native: An API's name, and the reply in that API's own form, to be sent back in later requests.
        repairs: What had to be repaired to read the reply.
    """

    text: str = ""
    calls: Sequence[ToolCall] = ()
    stop: StopReason = "end"
    tokens: Tokens | None = None
    native: Sequence[Json] = ()
    repairs: Sequence[str] = ()
    # What to tell the model, if the text is neither plainly an answer nor plainly a tool call.
    _unclear: str = field(default="", kw_only=True, repr=False)
    _usd: float | None = field(
        default=None, kw_only=True, repr=False
    )  # what the provider says that it billed

    @property
    def message(self) -> Message:
        """The reply as the assistant message that continues the conversation."""
        return Message("assistant", self.text, calls=self.calls, native=self.native)


class StepResult(NamedTuple):
    """What a step gives back. It is all JSON, so it is the same live and read from the journal."""

    text: str
    data: Json = None


@dataclass(slots=True)
class UsageMetrics:
    """What a run used, summed over every reply that reported usage.

    Attributes:
        total_tokens: Prompt and completion tokens together.
        prompt_tokens: Tokens read, including cached ones.
        cached_prompt_tokens: Prompt tokens that were read from the provider's cache.
        completion_tokens: Tokens written, including reasoning.
        reasoning_tokens: Completion tokens that were spent on reasoning.
        successful_requests: Model calls that gave a reply.
    """

    total_tokens: int = 0
    prompt_tokens: int = 0
    cached_prompt_tokens: int = 0
    completion_tokens: int = 0
    reasoning_tokens: int = 0
    successful_requests: int = 0

    def _add(self, tokens: Tokens) -> None:
        self.total_tokens += tokens.input + tokens.output
        self.prompt_tokens += tokens.input
        self.cached_prompt_tokens += tokens.cached
        self.completion_tokens += tokens.output
        self.reasoning_tokens += tokens.reasoning

    def model_dump(self) -> dict[str, int]:
        """The counts as a dict, by attribute name."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}
