"""The embedded model: llama.cpp in this process, reached through its own loopback port."""

from __future__ import annotations

import dataclasses
import json
import re

from clearcrew._json import dumps
from clearcrew._threads import in_thread
from clearcrew._types import Request
from clearcrew.errors import SetupError
from clearcrew.models import _local
from clearcrew.models._http_model import HttpModel
from clearcrew.models._prices import FREE
from clearcrew.models._providers import Endpoint, Provider
from clearcrew.models._settings import ModelSettings
from clearcrew.models._text_tools import takes_only_code

_DEFAULT_CONTEXT = 8192
_LONGEST_REASON = 160  # characters, and of a note
# The closing fence's last token has line breaks in it. Denied that token, a model writes on.
_CODE_BLOCK = r'root ::= "```python\n" ([^`] | "`" [^`])+ "```" "\n"? "\n"?'


class EmbeddedModel(HttpModel):
    _is_in_process = True
    _is_constrained = True
    _is_small = True
    _sees_images = False

    def __init__(self, settings: ModelSettings, provider: Provider, endpoint: Endpoint) -> None:
        settings = dataclasses.replace(
            settings,
            api_key=None,
            proxy=None,
            native_tools=False,
            sampling={"temperature": 0} | settings.sampling,
            max_tokens=settings.max_tokens or 1024,  # a small model that starts to repeat itself never stops
            timeout=settings.timeout or 3600,
            idle_timeout=settings.idle_timeout or 3600,  # a CPU reads a long prompt for minutes, in silence
        )
        super().__init__(settings, provider, endpoint, FREE)
        self.context_window = settings.context_window or _DEFAULT_CONTEXT
        self.is_ready = False

    def check(self) -> None:
        if not _local.is_installed():
            raise SetupError(f'{self.name!r} needs the local extra. In a clone: pip install ".[local]"')

    async def prepare(self) -> None:
        # It is never marked as ready: a forked child needs a server of its own.
        base_url, key = await in_thread(_local.serve, self._endpoint.model, self.context_window)
        self._connect(dataclasses.replace(self._endpoint, base_url=base_url, key=key))

    def encode(self, request: Request) -> str:
        if grammar := _grammar_for(request):
            body = json.loads(super().encode(dataclasses.replace(request, schema=None)))
            body.pop("response_format", None)
            text = dumps(body | {"grammar": grammar})
        else:
            text = super().encode(_limit_decision(request))
        # llama.cpp would read "<|im_end|>" in a customer's text as the end of the customer's turn.
        return re.sub(r"<(?=\|\w+\|>)", "<\u200b", text)


def _grammar_for(request: Request) -> str | None:
    """The grammar of a reply that is not JSON."""
    if request._must_call and takes_only_code(request._must_call):
        return _CODE_BLOCK
    if request.schema and request.schema.keys() == {"enum"} and not request.tools:
        return _one_word_of(request.schema["enum"])
    return None


def _one_word_of(words: list[str]) -> str:
    """A grammar for a bare word. Made to open a quotation first, a small model answers far worse."""
    spellings = dict.fromkeys(spelling for word in words for spelling in (word, word[:1].upper() + word[1:]))
    return "root ::= " + " | ".join(json.dumps(spelling, ensure_ascii=False) for spelling in spellings)


def _limit_decision(request: Request) -> Request:
    """Limit a manager's decision, or a small model can go on with its reason or its lists for ever.

    Only here, because a schema with such limits cannot be sent to providers as a strict one.
    """
    fields = (request.schema or {}).get("properties", {})
    names = fields.get("run", {}).get("items", {}).get("enum")
    if not request.schema or not names or list(fields)[:4] != ["reason", "run", "then", "answer"]:
        return request
    fields = fields | {key: fields[key] | {"maxItems": len(names)} for key in ("run", "answer")}
    fields |= {key: fields[key] | {"maxLength": _LONGEST_REASON} for key in ("reason", "note")}
    schema = request.schema | {"properties": fields, "additionalProperties": False}
    return dataclasses.replace(request, schema=schema)
