"""All that depends on the client: how it finds the relay, which target takes its calls, and with which key.

An app gets an address for each route, `RELAY/NAME`. The config's `upstream` names a target for a route.
"""

import os
import re
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from prompt_regress.app.secrets import PLACEHOLDER
from prompt_regress.domain import HttpRequest, NoReply, Target
from prompt_regress.net.environment import Environment, first_set
from prompt_regress.providers import GATEWAYS, api_at, provider_for, serves
from prompt_regress.providers.provider import Address
from prompt_regress.providers.shapes import Body, bare, listed

# Of the connection to the relay, and not of the call.
_HOP_HEADERS = (
    "host",
    "content-length",
    "transfer-encoding",
    "connection",
    "keep-alive",
    "expect",
    "te",
    "upgrade",
    "accept-encoding",
    "proxy-connection",
    "proxy-authorization",
)
_CREDENTIALS = ("authorization", "x-api-key", "api-key", "x-goog-api-key", "x-amz-security-token", "x-amz-date")
# The headers that change a reply, each with the value that says nothing new.
_KEY_HEADERS = {
    "anthropic-version": "2023-06-01",
    **dict.fromkeys(("anthropic-beta", "openai-beta"), ""),
    **dict.fromkeys(("x-amzn-bedrock-guardrailidentifier", "x-amzn-bedrock-guardrailversion"), ""),
}
_EMBEDDING = re.compile(r"(/embeddings|/api/embed|:(batchE|e)mbedContents?|embed[^/]*(:predict|/invoke))$")
# Apps look at variables to choose a provider, so any other route is opened only where the config asks for it.
# Ollama's is always open, since a call to loopback that went round the relay would not be noticed.
_ALWAYS_OPEN = ("openai", "anthropic", "ollama")
_NO_CALLS_HOME = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
}
_AWS_IDENTITIES = ("AWS_ACCESS_KEY_ID", "AWS_PROFILE", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS")
_ANY_REGION = "us-east-1"  # a client does not start without one


class Route(NamedTuple):
    api: str  # of the provider that knows its address
    variables: Mapping[str, str]  # by which clients take a base URL, and what they expect at its end
    keys: tuple[str, ...] = ()  # the variables in which they expect a key
    prefix: str = ""  # matches the start of the paths that clients send, which the provider's address has already


@cache
def routes() -> dict[str, Route]:
    def gateway(name: str) -> Route:
        return Route("openai", {f"{name.upper()}_API_BASE": ""}, (f"{name.upper()}_API_KEY",), "(/openai)?/v1")

    bedrock = ("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "AWS_BEDROCK_RUNTIME_ENDPOINT", "ANTHROPIC_BEDROCK_BASE_URL")
    return {name: gateway(name) for name in GATEWAYS} | {
        "openai": Route("openai", provider_for("openai").URL_VARIABLES, prefix="/v1"),
        "anthropic": Route("anthropic", provider_for("anthropic").URL_VARIABLES, prefix="/v1"),
        "gemini": Route(
            "gemini", {"GOOGLE_GEMINI_BASE_URL": "", "GEMINI_API_BASE": "/v1beta"}, ("GEMINI_API_KEY", "GOOGLE_API_KEY")
        ),
        "vertex": Route("gemini", {"GOOGLE_VERTEX_BASE_URL": ""}, ("GOOGLE_API_KEY",)),
        "bedrock": Route("bedrock", dict.fromkeys(bedrock, "")),
        "ollama": Route("ollama", {"OLLAMA_HOST": "", "OLLAMA_API_BASE": ""}),
        "azure": Route(
            "openai", {"AZURE_OPENAI_ENDPOINT": "", "AZURE_API_BASE": ""}, ("AZURE_OPENAI_API_KEY", "AZURE_API_KEY")
        ),
        "groq": gateway("groq")._replace(variables={"GROQ_BASE_URL": "", "GROQ_API_BASE": ""}),
        "mistral": gateway("mistral")._replace(variables={"MISTRAL_API_BASE": "", "MISTRAL_AZURE_API_BASE": ""}),
        "together": gateway("together")._replace(variables={"TOGETHER_AI_API_BASE": ""}),
        "perplexity": gateway("perplexity")._replace(keys=("PERPLEXITY_API_KEY", "PERPLEXITYAI_API_KEY")),
    }


def app_environment(
    outer: dict[str, str], relay: str, target: Target, upstreams: Mapping[str, Target]
) -> dict[str, str]:
    """Return the app's environment, with the variables that lead its clients to the relay."""
    wanted = {*_ALWAYS_OPEN, *upstreams, target.settings.get("backend", target.api)}
    environment = outer | _NO_CALLS_HOME
    for name, route in routes().items():
        if name in wanted:
            environment |= {variable: f"{relay}/{name}{end}" for variable, end in route.variables.items()}
            environment |= dict.fromkeys(route.keys, PLACEHOLDER)
    if "azure" in upstreams and "openai" not in upstreams:  # Azure's clients refuse these beside an endpoint
        environment = {name: text for name, text in environment.items() if name not in routes()["openai"].variables}
    return _for_aws(environment, upstreams.get("bedrock", target)) if "bedrock" in wanted else environment


def _for_aws(environment: dict[str, str], target: Target) -> dict[str, str]:
    """The app keeps any identity that it has, for AWS's other services. A client sends no bearer key without TLS."""
    environment = {name: text for name, text in environment.items() if name != "AWS_BEARER_TOKEN_BEDROCK"}
    if not any(text and name.startswith(_AWS_IDENTITIES) for name, text in environment.items()):
        environment |= dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), PLACEHOLDER)
    if not (region := environment.get("AWS_REGION") or environment.get("AWS_DEFAULT_REGION")):
        if "AWS_PROFILE" in environment:
            return environment
        region = _ANY_REGION if "$" in (own := target.settings.get("region", _ANY_REGION)) else own
    return dict.fromkeys(("AWS_REGION", "AWS_DEFAULT_REGION"), region) | environment


def normalised(request: HttpRequest) -> HttpRequest:
    """Return the request with its path as the provider's address takes it, and no credential in that."""
    route = routes()[request.route]
    path, mark, query = re.sub(f"^{route.prefix}(?=/)", "", request.path).partition("?")
    if route.api == "gemini":
        query = "&".join(field for field in query.split("&") if not field.startswith("key="))
    if request.route == "openai" and path.startswith("/deployments/"):  # Azure's Node client took OpenAI's variable
        return request._replace(route="azure", path=f"/openai{path}{mark}{query}")
    return request._replace(path=f"{path}?{query}" if query else path)


def chat_api(request: HttpRequest) -> str | None:
    """Return the api in which the request is a chat call. Any other is a side call, and no step."""
    return api_at(request.path) if request.method == "POST" and request.route in routes() else None


def is_embedding(request: HttpRequest) -> bool:
    return request.route in routes() and bool(_EMBEDDING.search(bare(request.path)))


def embedding_tokens(request: HttpRequest, reply: Body) -> int:
    api = "openai" if "data" in reply else routes()[request.route].api  # most services also imitate OpenAI
    return provider_for(api).read_embeddings(reply)[1] or 0


def guessed_embeddings(request: HttpRequest, body: Body) -> Body:
    """Return a reply on which the app can go on in a dry run."""
    lists = (listed(body.get(key)) for key in ("input", "requests", "instances", "texts"))
    vectors: list[Any] = [[1.0]] * (max(map(len, lists)) or 1)
    if request.route == "vertex":
        return {"predictions": [{"embeddings": {"values": vector}} for vector in vectors]}
    if request.route == "gemini":
        return {"embedding": {"values": vectors[0]}, "embeddings": [{"values": vector} for vector in vectors]}
    if request.path.startswith(("/api/", "/model/")):
        return {"embedding": vectors[0], "embeddings": vectors}
    return {"data": [{"index": n, "embedding": vector} for n, vector in enumerate(vectors)]}


def target_for(request: HttpRequest, target: Target, upstreams: Mapping[str, Target]) -> Target | NoReply:
    """Choose the target for a call. One that overrides the app's model takes all that it can, except embeddings."""
    name, api = request.route, routes()[request.route].api
    chosen = upstreams.get(name) or upstreams.get(api, target)
    if not is_embedding(request):
        chosen = target if target.override and serves(target.api, name) else chosen
    elif name == "openai" or ("embeddings" in upstreams and serves(upstreams["embeddings"].api, name)):
        name, chosen = "embeddings", upstreams.get("embeddings", chosen)
    if serves(chosen.api, request.route) or (chosen.can.is_simulated and chat_api(request)):
        return chosen
    way_out = f'Name a target for them in the config: upstream = {{ {name} = "NAME" }}'
    return NoReply(f"the app makes {name} calls, which {chosen.name} cannot answer. {way_out}")


def key_headers(request: HttpRequest) -> dict[str, str]:
    return {
        name: request.headers[name] for name, usual in _KEY_HEADERS.items() if request.headers.get(name, usual) != usual
    }


def end_to_end(headers: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in headers.items() if name not in _HOP_HEADERS}


def addressed(request: HttpRequest, target: Target, environment: Environment) -> tuple[str, dict[str, str]]:
    """Return the URL and the headers upstream: the app's own, with the target's key and configured headers."""
    path, _, query = request.path.partition("?")
    target = _for_route(target, request)
    if request.route == "azure":
        address, query = _at_azure(request, target, environment)
    else:
        address = provider_for(routes()[request.route].api).address(target, environment, path)
    url = f"{address.url}{'&' if '?' in address.url else '?'}{query}" if query else address.url
    own = {name.lower(): value for name, value in address.headers.items()}
    key = {name: own.pop(name) for name in _CREDENTIALS if name in own}
    if "x-api-key" in key and "x-api-key" not in request.headers and "authorization" in request.headers:
        key = {"authorization": f"Bearer {key['x-api-key']}"}  # where this client puts it
    sent = {name: value for name, value in end_to_end(request.headers).items() if name not in _CREDENTIALS}
    configured = target.settings.get("headers", {}).items()
    headers = own | sent | key | {name.lower(): environment.expand(text, secret=True) for name, text in configured}
    signature = address.sign(request.method, url, headers, request.body) if address.sign else {}
    return url, headers | {name.lower(): value for name, value in signature.items()}


def _for_route(target: Target, request: HttpRequest) -> Target:
    """Fill in what the target leaves open from the route, so that a call for one service never goes to another."""
    name, route = request.route, routes()[request.route]
    if route.api == "gemini":
        return target._replace(settings=target.settings | {"backend": name})
    if name == "bedrock":
        scope = re.search(r"Credential=[^/]*/\d+/([\w-]+)/", request.headers.get("authorization", ""))
        apps_own = {"region": scope[1]} if scope and scope[1] != _ANY_REGION else {}
        return target._replace(settings=apps_own | target.settings)
    if name == route.api or "base_url" in target.settings:
        return target
    url = GATEWAYS.get(name, "${AZURE_OPENAI_ENDPOINT}")
    if variable := first_set(route.variables):
        is_host_alone = not urlsplit(os.environ[variable].strip()).path
        url = f"${{{variable}}}" + (urlsplit(GATEWAYS.get(name, "")).path if is_host_alone else "")
    key = target.api_key_env or first_set(route.keys) or route.keys[0]
    return target._replace(settings=target.settings | {"base_url": url}, api_key_env=key)


def _at_azure(request: HttpRequest, target: Target, environment: Environment) -> tuple[Address, str]:
    """Return the address and the query. The app's deployment and version hold, whatever the target's URL names."""
    path, _, query = request.path.partition("?")
    provider = provider_for("openai")
    address = provider.address(target, environment, "")
    base = urlsplit(address.url)
    if base.path.endswith("/v1") and "/openai/" not in base.path:  # a server that imitates OpenAI, and not Azure
        return provider.address(target, environment, re.sub("^/openai(/v1|/deployments/[^/]+)?", "", path)), ""
    url = f"{base.scheme}://{base.netloc}{re.sub('/openai(/.*)?$', '', base.path)}{path}"
    headers = {}
    if bearer := address.headers.get("Authorization"):  # the key goes where this client puts it
        places = {"api-key": bearer.removeprefix("Bearer "), "authorization": bearer}
        headers = {name: text for name, text in places.items() if name in request.headers} or places
    return Address(url, headers), query
