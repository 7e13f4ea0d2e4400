"""Amazon Bedrock. A request carries a bearer token, or is signed with credentials that botocore finds."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from importlib.util import find_spec
from typing import Any, ClassVar
from urllib.parse import urlsplit

from clearcrew._exceptions import error_text
from clearcrew._findings import Fault
from clearcrew._keys import register_token
from clearcrew._text import clip
from clearcrew._threads import in_thread
from clearcrew.errors import SetupError
from clearcrew.models._providers import Endpoint, HttpRequest, Provider, check_region, is_true, read_variable
from clearcrew.models._settings import ModelSettings, WireApi

_REGION = r"[a-z]{2,4}(?:-[a-z]+){1,2}-\d+"
_HOST = (
    rf"(?:[\w-]+\.)?bedrock-(?:runtime|mantle)(?:-fips)?\.({_REGION})\."
    r"(?:vpce\.)?(?:amazonaws\.(?:com|com\.cn|eu)|api\.aws)"
)
_DOMAINS = {"cn": "amazonaws.com.cn", "eusc": "amazonaws.eu"}
_HOW_TO_LOG_IN = (
    "Set AWS_BEARER_TOKEN_BEDROCK, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE "
    "(after `aws sso login`, if it needs one)."
)


class BedrockProvider(Provider):
    _cloud_keywords = "location", "credentials", "aws"
    _plain_headers = ("x-amz-date",)
    _service: ClassVar[str] = "bedrock"

    def _find_base_url(self, settings: ModelSettings) -> str:
        if named := settings.base_url or read_variable(["AWS_BEDROCK_RUNTIME_ENDPOINT"]):
            return named
        region = _region(settings)
        if find_spec("botocore"):  # which also reads a profile's endpoints
            return _ask_endpoint(_session(settings), region)
        if not is_true(["AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"]) and (
            named := super()._find_base_url(settings)
        ):
            return named
        service = "bedrock-runtime-fips" if is_true(["AWS_USE_FIPS_ENDPOINT"]) else "bedrock-runtime"
        return f"https://{service}.{region}.{_DOMAINS.get(region.partition('-')[0], 'amazonaws.com')}"

    def _owns_host(self, host: str) -> bool:
        is_own_kind = ("bedrock-mantle" in host) == (self._service == "bedrock-mantle")
        return is_own_kind and bool(re.fullmatch(_HOST, host))

    def _as_compatible(self) -> Provider:
        return replace(self, api="chat")

    def _with_credentials(self, endpoint: Endpoint, settings: ModelSettings) -> Endpoint:
        is_chosen = settings.aws or settings.credentials  # over a token in the environment
        if settings.api_key or (endpoint.key and not is_chosen):
            return endpoint
        session = _session(settings)
        try:
            credentials = session.get_credentials()
        except Exception as error:
            reason = clip(error_text(error), 200)
            raise SetupError(f"The AWS credentials cannot be loaded: {reason} {_HOW_TO_LOG_IN}") from None
        if credentials is None:
            raise SetupError(f"{settings.model!r} needs AWS credentials. {_HOW_TO_LOG_IN}")
        in_host = re.fullmatch(_HOST, urlsplit(endpoint.base_url).hostname or "")
        region = in_host[1] if in_host else _region(settings)
        return replace(endpoint, key=None, _credentials=(settings, region))

    def _route(self, endpoint: Endpoint, settings: ModelSettings) -> Endpoint:
        # LiteLLM's names may have a route and a region before the model.
        model = re.sub(rf"^((converse|converse_like|invoke)/)?({_REGION}/)?", "", endpoint.model)
        api, path = self._api_for(model, settings.api or self.api)
        parts = urlsplit(endpoint.base_url)
        url = parts._replace(path=parts.path.rstrip("/") or path).geturl()
        return super()._route(replace(endpoint, model=model, api=settings.api or api, base_url=url), settings)

    def _api_for(self, model: str, api: WireApi) -> tuple[WireApi, str]:
        """The API that a model is served over, and its path."""
        return api, {"converse": "", "anthropic": "/anthropic"}.get(api, "/openai/v1")

    def _forget_credentials(self, endpoint: Endpoint) -> None:
        _open_session.cache_clear()

    async def authenticate(self, endpoint: Endpoint, request: HttpRequest) -> Mapping[str, str]:
        if endpoint._credentials is None:
            return await super().authenticate(endpoint, request)
        from botocore.auth import SigV4Auth  # type: ignore[import-untyped]
        from botocore.awsrequest import AWSRequest  # type: ignore[import-untyped]

        settings, region = endpoint._credentials
        frozen = await in_thread(lambda: _current_credentials(settings))
        signed = AWSRequest("POST", request.url, data=request.body)
        SigV4Auth(frozen, self._service, region).add_auth(signed)
        return dict(signed.headers)


class MantleProvider(BedrockProvider):
    """Bedrock's endpoint for OpenAI's and Anthropic's own APIs."""

    _service = "bedrock-mantle"

    def _find_base_url(self, settings: ModelSettings) -> str:
        return settings.base_url or f"https://bedrock-mantle.{_region(settings)}.api.aws"

    def _api_for(self, model: str, api: WireApi) -> tuple[WireApi, str]:
        if "claude" in model:
            return "anthropic", "/anthropic"
        if re.match(r"openai\.gpt-oss-\d", model):
            return "responses", "/v1"
        if re.match(r"openai\.gpt-\d", model):
            return "responses", "/openai/v1"
        return "chat", "/v1"


def _region(settings: ModelSettings) -> str:
    in_name = re.search(rf"(?:/|:bedrock:)({_REGION})[/:]", settings.model)
    region = settings.location or (in_name and in_name[1])
    region = region or read_variable(["AWS_REGION_NAME", "AWS_REGION", "AWS_DEFAULT_REGION"])
    if not region and find_spec("botocore"):
        session = _session(settings)
        try:
            region = getattr(session, "region_name", None) or session.get_config_variable("region")
        except Exception as error:
            raise SetupError(f"The AWS settings cannot be read: {clip(error_text(error), 200)}") from None
    return check_region(region or "us-east-1")


def _session(settings: ModelSettings) -> Any:
    if settings.credentials is None:
        variables = frozenset(item for item in os.environ.items() if item[0].startswith("AWS_"))
        return _open_session(frozenset(settings.aws.items()), variables)
    if not hasattr(settings.credentials, "get_credentials"):
        raise SetupError("For Bedrock, LLM(credentials=) takes a session of boto3 or botocore.")
    return settings.credentials


@lru_cache(maxsize=32)  # so that an assumed role outlives the LLM of one kickoff
def _open_session(given: frozenset[tuple[str, str]], variables: frozenset[tuple[str, str]]) -> Any:
    try:
        from botocore.session import Session  # type: ignore[import-untyped]
    except ImportError:
        raise SetupError(
            "Bedrock needs AWS_BEARER_TOKEN_BEDROCK, or botocore to sign its requests: "
            'run `pip install ".[bedrock]"` in a clone of clearcrew.'
        ) from None
    keys = dict(given)
    session = Session(profile=keys.pop("aws_profile_name", None) or read_variable(["AWS_PROFILE_NAME"]))
    if keys and not keys.keys() >= {"aws_access_key_id", "aws_secret_access_key"}:
        raise SetupError("LLM needs both aws_access_key_id= and aws_secret_access_key=, or neither.")
    if keys:
        session.set_credentials(
            keys["aws_access_key_id"], keys["aws_secret_access_key"], keys.get("aws_session_token")
        )
    return session


@lru_cache(maxsize=32)
def _ask_endpoint(session: Any, region: str) -> str:
    from botocore import UNSIGNED  # type: ignore[import-untyped]
    from botocore.config import Config  # type: ignore[import-untyped]

    create = getattr(session, "create_client", None) or session.client
    try:  # unsigned, so that no credentials are looked for
        client = create("bedrock-runtime", region_name=region, config=Config(signature_version=UNSIGNED))
    except Exception as error:
        raise SetupError(f"The AWS settings cannot be read: {clip(error_text(error), 200)}") from None
    return str(client.meta.endpoint_url)


def _current_credentials(settings: ModelSettings) -> Any:
    """Blocks, if they have to be fetched or renewed."""
    try:
        frozen = _session(settings).get_credentials().get_frozen_credentials()
    except Exception as error:
        raise Fault(
            "auth", f"AWS gave no credentials: {clip(error_text(error), 300)}", _HOW_TO_LOG_IN
        ) from None
    for secret in filter(None, [frozen.access_key, frozen.secret_key, frozen.token]):
        register_token(secret)
    return frozen
