"""Turning what users pass as `llm=` into a `BaseLLM`.

Chat models of LangChain and CrewAI are known by their shape, so that neither library is imported.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from clearcrew._agent.llm import LLM, BaseLLM
from clearcrew.errors import SetupError
from clearcrew.models._codecs.gpt import can_reason
from clearcrew.models._model import Model

# By exact class, since a subclass may do anything in its own methods.
_PROVIDERS = {
    "ChatOpenAI": "openai",
    "AzureChatOpenAI": "azure",
    "ChatAnthropic": "anthropic",
    "ChatGoogleGenerativeAI": "gemini",
    "ChatGroq": "groq",
    "ChatOllama": "ollama",
    "OpenAICompletion": "openai",
    "OpenAICompatibleCompletion": "openai",
    "AnthropicCompletion": "anthropic",
    "GeminiCompletion": "gemini",
}
# Each of our settings, and the attributes that may hold it.
_ATTRIBUTES = {
    "api_key": "azure_ad_token_provider api_key openai_api_key anthropic_api_key google_api_key groq_api_key",
    "base_url": "azure_endpoint base_url api_base openai_api_base anthropic_api_url groq_api_base",
    "api_version": "openai_api_version",
    "max_tokens": "max_completion_tokens max_tokens max_output_tokens num_predict",
    "context_window": "num_ctx",
    "timeout": "timeout request_timeout default_request_timeout",
    "stop": "stop stop_sequences",
    "proxy": "openai_proxy",
    "extra_headers": "default_headers",
}
_SAME_NAMES = (
    *("temperature", "top_p", "top_k", "seed", "presence_penalty", "frequency_penalty", "logit_bias"),
    *("reasoning_effort", "service_tier", "max_retries", "response_format"),
)
_BODIES = ("model_kwargs", "additional_params", "extra_body")
# With one of these, our own request would not reach the same place in the same way.
_OWN_TRANSPORT = "http_client http_async_client default_query client_kwargs client_params interceptor"
_OWN_ACCOUNT = "azure_ad_token credentials vertexai use_vertexai openai_organization organization project"


class _ForeignLLM(BaseLLM):
    """Another library's model object, which makes the calls itself. Tools reach it through the prompt."""

    def __init__(self, original: Any, ask: Callable[[Any], Any]) -> None:
        name = _first_attribute(original, "model_name model model_id")
        key = _first_attribute(original, _ATTRIBUTES["api_key"])  # to keep it out of errors
        super().__init__(name if isinstance(name, str) else type(original).__name__, api_key=key)
        self._ask = ask

    def call(self, messages: Any, /) -> Any:
        reply = self._ask(messages)
        content = getattr(reply, "content", reply)
        if isinstance(content, list):
            return "".join(part if isinstance(part, str) else part.get("text", "") for part in content)
        return content


def as_llm(candidate: object) -> BaseLLM:
    """Whatever a user may pass as `llm=`, as a `BaseLLM`."""
    if isinstance(candidate, BaseLLM):
        return candidate
    if isinstance(candidate, str | Model):
        return LLM(candidate)
    if isinstance(candidate, type):
        raise SetupError(f"llm= takes an instance, not the class. Pass {candidate.__name__}(...).")
    provider = _PROVIDERS.get(type(candidate).__name__)
    model = _first_attribute(candidate, "deployment_name model_name model")
    if provider and model and not _first_attribute(candidate, f"{_OWN_TRANSPORT} {_OWN_ACCOUNT}"):
        return _copy_settings(candidate, provider, model)
    ask = _first_attribute(candidate, "invoke call")
    if callable(ask):
        return _ForeignLLM(candidate, ask)
    raise SetupError(
        f"{type(candidate).__name__} is not a model. Give a name such as 'openai/gpt-5.4-mini', an LLM, "
        "a Model, a BaseLLM or a LangChain chat model."
    )


def _copy_settings(original: Any, provider: str, model: str) -> LLM:
    settings = {name: _first_attribute(original, places) for name, places in _ATTRIBUTES.items()}
    settings |= {name: _first_attribute(original, name) for name in _SAME_NAMES}
    settings["extra_body"] = {
        k: v for name in _BODIES for k, v in (_first_attribute(original, name) or {}).items()
    }
    for name in ("timeout", "max_tokens"):  # there, a pair of timeouts is allowed, and -1 means no limit
        if not isinstance(settings[name], int | float) or settings[name] <= 0:
            settings[name] = None
    if _first_attribute(original, "use_responses_api") or _first_attribute(original, "api") == "responses":
        settings["api"] = "responses"
    elif provider in ("openai", "azure") and not can_reason(
        model
    ):  # one that can may take no tools over Chat
        settings["api"] = "chat"
    if provider == "gemini":
        model = model.removeprefix("models/")
    return LLM(f"{provider}/{model}", **settings)


def _first_attribute(original: Any, names: str) -> Any:
    """The first of these attributes that is set."""
    for name in names.split():
        value = getattr(original, name, None)
        value = value.get_secret_value() if hasattr(value, "get_secret_value") else value  # type: ignore[union-attr]
        if value not in (None, "", [], {}) and value is not False:
            return value
    return None
