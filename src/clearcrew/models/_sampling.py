"""Which of a user's sampling settings are sent: what each API accepts, and what a model has refused."""

from __future__ import annotations

import re
from collections.abc import Mapping

from clearcrew._json import Json, dumps
from clearcrew._text import clip
from clearcrew.errors import SetupError
from clearcrew.models._codecs import claude, gpt
from clearcrew.models._providers import Endpoint
from clearcrew.models._settings import SAMPLING, ModelSettings, Quirks, WireApi

_COMMON = frozenset({"temperature", "top_p", "reasoning_effort", "thinking"})
_PENALTIES = frozenset({"presence_penalty", "frequency_penalty"})
_LOGPROBS = frozenset({"logprobs", "top_logprobs"})
_OF_A_CALL = frozenset({"service_tier", "parallel_tool_calls", "user"})
_SAFEGUARDS = frozenset({"safety_settings", "guardrail_config"})  # never dropped

ACCEPTED: dict[WireApi, frozenset[str]] = {
    "chat": frozenset(SAMPLING) - _SAFEGUARDS,  # servers differ, so `Quirks.refused_settings` says the rest
    "responses": _COMMON | _OF_A_CALL | _LOGPROBS | {"verbosity"},
    "anthropic": _COMMON | _OF_A_CALL | {"top_k", "stop"},
    "ollama": _COMMON | _PENALTIES | _LOGPROBS | {"top_k", "min_p", "stop", "seed", "repeat_penalty"},
    "gemini": _COMMON | _PENALTIES | _LOGPROBS | {"top_k", "stop", "seed", "service_tier", "safety_settings"},
    "converse": _COMMON | {"top_k", "stop", "service_tier", "guardrail_config"},
}
"""Each codec translates these, from Chat Completions' names to its own."""

# To leave one of these out changes nothing, so it is not worth a finding.
_DEFAULTS = {
    **dict.fromkeys(["temperature", "top_p", "parallel_tool_calls"], 1),
    **dict.fromkeys(["presence_penalty", "frequency_penalty", "logprobs"], 0),
    "stop": [],
}
_FIRST_VERSION_WITHOUT_SAMPLING = "2026-10-21"  # of Anthropic's API

_REFUSAL = r"unsupported|not support|unknown|unrecogni[sz]ed|unexpected|not permitted|not allowed|invalid"
# How errors name each setting, the least wanted first. A plain word counts only as the name of a field.
_NAMES = {
    "user": r"(parameter|argument( supplied)?|field|property|name)s?:? \W?user\b|body\W+user\W",
    "parallel_tool_calls": r"parallel_tool_(calls|use)",
    "top_logprobs": r"top_?logprobs",
    "logprobs": r"logprobs",
    "logit_bias": r"logit_?bias",
    "verbosity": r"verbosity",
    "repeat_penalty": r"repe(at|tition)_penalty",
    "presence_penalty": r"presence_?penalty|^[^_]*\bpenalty is not",
    "frequency_penalty": r"frequency_?penalty|^[^_]*\bpenalty is not",
    "min_p": r"\bmin_?p\b",
    "top_k": r"\btop_?k\b",
    "top_p": r"\btop_?p\b",
    "temperature": r"\btemperature\b",
    "seed": r"\b(random_)?seed\b",
    "stop": rf"stop_?sequences|['\"`]stop['\"`]|({_REFUSAL}).{{0,40}}\bstop\b|\bstop\b.{{0,40}}({_REFUSAL})",
    "reasoning_effort": r"reasoning[_. ]?(effort|config)|\beffort\b|thinking[_ ]?level|not support thinking",
    "thinking": r"^(?!.*(signature|blocks?\b|messages\.\d)).*(thinking|reasoning[_. ]?(effort|config))",
}
TOOLS_NEED_RESPONSES = r"(?i)function tools with reasoning_effort"
_NO_REASONING = "reasoning"

_learnt: dict[tuple[str, str, str], dict[str, str]] = {}
"""The settings that a model has refused in this process, and its words, by its address, name and settings."""


class Sampling:
    """One model's sampling settings, as they are to be sent."""

    def __init__(self, settings: ModelSettings, endpoint: Endpoint, quirks: Quirks) -> None:
        self._name, self._given, self._quirks = settings.model, settings.sampling, quirks
        self._wanted = _as_effort(settings.sampling) if _lacks_thinking(endpoint, quirks) else self._given
        self._refused = _refused_settings(self._wanted, settings, endpoint, quirks)
        self._key = endpoint.base_url, endpoint.model, dumps(self._given)

    def check(self) -> None:
        if lost := _SAFEGUARDS & self._refused.keys():
            raise SetupError(
                f"The API of {self._name!r} has no {min(lost)!r}. Remove it, or change the model."
            )

    @property
    def revision(self) -> int:
        """It grows whenever `sent` changes."""
        return len(_learnt.get(self._key, ()))

    def sent(self, *, has_tools: bool) -> dict[str, Json]:
        refused, names = self._refused | _learnt.get(self._key, {}), self._quirks.renamed_settings
        sent = {names.get(name, name): value for name, value in self._wanted.items() if name not in refused}
        if not has_tools:
            sent.pop("parallel_tool_calls", None)  # which is refused without them
        elif _NO_REASONING in refused:
            sent["reasoning_effort"] = "none"
        return sent

    def dropped(self) -> list[str]:
        """A sentence for each setting that is left out."""
        return [
            f"{self._name} is called without {name}: {reason}"
            for name, reason in (self._refused | _learnt.get(self._key, {})).items()
            if name not in _DEFAULTS or self._wanted[name] != _DEFAULTS[name]
        ]

    def learn(self, error: str, sent: Mapping[str, Json]) -> None:
        """If the error for a request names one of the settings that were `sent`, send that no more."""
        if name := self._named_in(error, sent):
            _learnt.setdefault(self._key, {}).setdefault(name, f"it answered {clip(error, 200)}")

    def _named_in(self, error: str, sent: Mapping[str, Json]) -> str | None:
        if re.search(TOOLS_NEED_RESPONSES, error):  # reasoning that the user asked for is not given up
            return None if "reasoning_effort" in sent else _NO_REASONING
        for name, pattern in _NAMES.items():
            on_wire = self._quirks.renamed_settings.get(name, name)
            is_named = re.search(pattern, error, re.IGNORECASE) or (on_wire != name and on_wire in error)
            if on_wire in sent and name in self._wanted and is_named:
                return name
        return None


def _lacks_thinking(endpoint: Endpoint, quirks: Quirks) -> bool:
    is_openais = endpoint.api == "responses" or (endpoint.api == "chat" and gpt.can_reason(endpoint.model))
    return is_openais or "thinking" in quirks.refused_settings


def _as_effort(sampling: dict[str, Json]) -> dict[str, Json]:
    """`thinking=True` or `False` as the effort that means the same."""
    if not isinstance(sampling.get("thinking"), bool):
        return sampling
    effort = {"reasoning_effort": "medium" if sampling["thinking"] else "none"}
    return effort | {name: value for name, value in sampling.items() if name != "thinking"}


def _refused_settings(
    wanted: Mapping[str, Json], settings: ModelSettings, endpoint: Endpoint, quirks: Quirks
) -> dict[str, str]:
    if not wanted:
        return {}
    accepted = ACCEPTED[endpoint.api] - set(quirks.refused_settings)
    if _lacks_thinking(endpoint, quirks):
        accepted -= {"thinking"}
    if endpoint.api == "anthropic" and (settings.api_version or "") >= _FIRST_VERSION_WITHOUT_SAMPLING:
        accepted -= {"temperature", "top_p", "top_k"}
    if endpoint.api == "anthropic" and wanted.get("service_tier") not in ("auto", "standard_only"):
        accepted -= {"service_tier"}
    refused = dict.fromkeys(wanted.keys() - accepted, "its API does not take it")

    model = settings.priced_as or endpoint.model  # a deployment's own name says nothing
    if endpoint.api in ("anthropic", "converse"):
        refused |= claude.refused_settings(model, wanted, settings.max_tokens)
    elif endpoint.api in ("chat", "responses"):
        refused |= gpt.refused_settings(model, wanted)
    return {name: refused[name] for name in wanted if name in refused}
