"""The parts of OpenAI's Chat Completions API that a crew can honour."""

from __future__ import annotations

import json
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from clearcrew._types import UsageMetrics
from clearcrew.errors import SetupError

END_OF_STREAM = b"data: [DONE]\n\n"
_ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    424: "run_error",
    429: "rate_limit_error",
}


class TextContent(BaseModel):
    type: Literal["text"]
    text: str


class ImageAddress(BaseModel):
    url: str = Field(description="A data: or https: URL.")

    @field_validator("url")
    @classmethod
    def _names_no_file(cls, url: str) -> str:
        if not url.startswith(("data:", "https://", "http://")):
            raise ValueError("an image is a data: or https: URL")
        return url


class ImageContent(BaseModel):
    type: Literal["image_url"]
    image_url: ImageAddress


class ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant"]
    content: list[Annotated[TextContent | ImageContent, Field(discriminator="type")]] = Field(default=[])

    @field_validator(
        "content", mode="before", json_schema_input_type=str | list[TextContent | ImageContent] | None
    )
    @classmethod
    def _as_parts(cls, content: object) -> object:
        return [{"type": "text", "text": content or ""}] if isinstance(content, str | None) else content

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.content if isinstance(part, TextContent))

    @property
    def images(self) -> list[str]:
        return [part.image_url.url for part in self.content if isinstance(part, ImageContent)]

    def to_json(self) -> dict[str, Any]:
        return self.model_dump() if self.images else {"role": self.role, "content": self.text}


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class ChatRequest(BaseModel):
    """A conversation that ends with the user's message. `model`, `temperature` and the like are ignored."""

    model_config = ConfigDict(title="Chat", extra="allow")

    messages: list[ChatMessage] = Field(min_length=1)
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    user: str | None = Field(default=None, description="Who is writing. Under a login, it is ignored.")
    metadata: dict[str, Any] | None = Field(default=None, description="`session` names the session.")

    def check_can_be_honoured(self) -> None:
        asked, last = self.model_extra or {}, self.messages[-1]
        if asked.get("n") not in (None, 1):
            raise SetupError("A crew gives one answer, so n must be 1.")
        for name, choice in ("tools", "tool_choice"), ("functions", "function_call"):
            if asked.get(name) and asked.get(choice) != "none":
                raise SetupError(
                    f"A crew uses its own tools, and cannot call the client's. Leave out {name}."
                )
        if asked.get("response_format") not in (None, {"type": "text"}):
            raise SetupError("The crew's tasks decide the form of its answer. Leave out response_format.")
        for name in "audio", "logprobs":
            if asked.get(name):
                raise SetupError(f"A crew answers only with text. Leave out {name}.")
        if last.role != "user" or not (last.text.strip() or last.images):
            raise SetupError("The last message must be the user's, and must have text or an image.")


class Completion:
    """Formats one reply, whole or in chunks."""

    def __init__(self, run_id: str, model: str, created: float) -> None:
        self._head = {"id": f"chatcmpl-{run_id}", "created": int(created), "model": model}

    def whole(self, text: str, usage: UsageMetrics | None) -> dict[str, Any]:
        message = {"role": "assistant", "content": text, "refusal": None}
        choice = {"index": 0, "message": message, "finish_reason": "stop", "logprobs": None}
        return {**self._head, "object": "chat.completion", "choices": [choice], "usage": _usage(usage)}

    def chunk(self, delta: dict[str, str], finish_reason: str | None = None) -> bytes:
        return self._chunk(choices=[{"index": 0, "delta": delta, "finish_reason": finish_reason}])

    def usage_chunk(self, usage: UsageMetrics | None) -> bytes:
        return self._chunk(choices=[], usage=_usage(usage))

    def _chunk(self, **fields: object) -> bytes:
        return format_data({**self._head, "object": "chat.completion.chunk", **fields})


def format_data(content: object) -> bytes:
    return f"data: {json.dumps(content)}\n\n".encode()


def model_list(name: str, created: float) -> dict[str, Any]:
    model = {"id": name, "object": "model", "created": int(created), "owned_by": "clearcrew"}
    return {"object": "list", "data": [model]}


def chat_error(status: int, message: str) -> dict[str, Any]:
    kind = _ERROR_TYPES.get(status, "server_error" if status >= 500 else "invalid_request_error")
    return {"error": {"message": message, "type": kind, "param": None, "code": None}}


def _usage(usage: UsageMetrics | None) -> dict[str, int]:
    read, written = (usage.prompt_tokens, usage.completion_tokens) if usage else (0, 0)
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
