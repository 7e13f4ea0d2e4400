"""A request's settings under Gemini's names, and what each generation of its models takes."""

from __future__ import annotations

import re
from collections.abc import Mapping

from clearcrew._json import Json
from clearcrew.models._codecs.base import CodecOptions, as_list
from clearcrew.models._codecs.cloud_common import camel_case

_BUDGETS = {"minimal": 512, "low": 1024, "medium": 8192, "high": 24_576, "xhigh": 24_576, "max": 24_576}
_DYNAMIC_BUDGET = -1
_LEAST_BUDGET = 128  # of a model that must think
_TAKES_BUDGET = re.compile(r"gemini-2\.5").search
_NEVER_THINKS = re.compile(r"gemini-(1\.|2\.0)|gemma-[1-3]").search
_LEVEL_OF_EFFORT = {"none": "MINIMAL", "max": "XHIGH"}
_SCALE = ("MINIMAL", "LOW", "MEDIUM", "HIGH", "XHIGH")
# The first pattern that matches a model's name gives its levels. The last has those that nearly all take.
_LEVELS = (
    (r"gemma|flash(-lite)?-image", ("MINIMAL", "HIGH")),
    (r"gemini-3-pro", ("LOW", "HIGH")),
    (r"gemini-3(\.[1-6])?-flash", _SCALE[:-1]),
    (r"gemini-helium", _SCALE),
    (r"gemini-4-(hydrogen|neon)", _SCALE[1:]),
    (r"", _SCALE[1:-1]),
)


def is_vertex(options: CodecOptions) -> bool:
    return options.issuer.startswith("vertex")


def takes_schema_with_tools(model: str) -> bool:
    """Gemini does from its third generation. A tuned model's name does not say which it is."""
    return bool(re.search(r"gemini-(?![12]\.)", model))


def is_early_gemma(model: str) -> bool:
    """These take neither a system instruction nor JSON mode."""
    return bool(re.search(r"gemma-[1-3]", model))


def translate_settings(options: CodecOptions) -> tuple[dict[str, Json], dict[str, Json]]:
    """The user's settings: those at the top of a request, and those of its `generationConfig`."""
    config = dict(options.sampling)
    top: dict[str, Json] = {}
    if safety := config.pop("safety_settings", None):
        if isinstance(safety, Mapping):
            safety = [{"category": category, "threshold": level} for category, level in safety.items()]
        top["safetySettings"] = safety
    if (tier := config.pop("service_tier", "auto")) != "auto":
        top["serviceTier"] = "standard" if tier == "default" else tier
    if "stop" in config:
        config["stopSequences"] = as_list(config.pop("stop"))

    logprobs, count = config.pop("logprobs", None), config.pop("top_logprobs", None)
    if logprobs or count:
        config["responseLogprobs"] = True
    if count or not isinstance(logprobs, bool | None):
        config["logprobs"] = count or logprobs

    thinking, effort = config.pop("thinking", None), config.pop("reasoning_effort", None)
    if thinking_config := _thinking_config(thinking, effort, options):
        config["thinkingConfig"] = thinking_config
    return top, camel_case(config)


def _thinking_config(thinking: Json, effort: str | None, options: CodecOptions) -> dict[str, Json]:
    if isinstance(thinking, Mapping) and "type" in thinking:  # Anthropic's form, which LiteLLM takes for all
        thinking = thinking["type"] != "disabled" and thinking.get("budget_tokens", True)
    if isinstance(thinking, Mapping):
        given = camel_case(thinking)
        has_amount = given.keys() & {"thinkingBudget", "thinkingLevel"}  # the API refuses the two together
        return given if has_amount or not effort else given | _for_effort(effort, options)
    if thinking is not None and not thinking:
        return _for_effort("none", options)
    if not isinstance(thinking, bool | None):
        return {"thinkingBudget": thinking}
    if effort:
        return _for_effort(effort, options)
    if thinking and _TAKES_BUDGET(options.model):
        return {"thinkingBudget": _DYNAMIC_BUDGET}
    return _for_effort("high", options) if thinking else {}


def _for_effort(effort: str, options: CodecOptions) -> dict[str, Json]:
    model = options.model
    if effort == "none" and _NEVER_THINKS(model):
        return {}
    if effort == "none" and _TAKES_BUDGET(model):
        # The Gemini API, unlike Vertex, serves 2.5 Flash with a later model, which refuses a budget of 0.
        can_stop = "flash-lite" in model or ("flash" in model and is_vertex(options))
        return {"thinkingBudget": 0 if can_stop else _LEAST_BUDGET}
    if effort in _BUDGETS and _TAKES_BUDGET(model):
        return {"thinkingBudget": _BUDGETS[effort]}

    wanted = _LEVEL_OF_EFFORT.get(effort, effort.upper())
    if wanted not in _SCALE:
        return {"thinkingLevel": wanted}  # for the provider to judge
    levels = next(levels for pattern, levels in _LEVELS if re.search(pattern, model))
    nearest = min(reversed(levels), key=lambda level: abs(_SCALE.index(level) - _SCALE.index(wanted)))
    return {"thinkingLevel": nearest}
