"""All that depends on the client: how it finds the relay, which target takes its calls, and with which key.

An app gets an address for each route, `RELAY/NAME`. The config's `upstream` names a target for a route.
"""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from prompt_regress.domain import HttpRequest, NoReply, Target
from prompt_regress.net.environment import Environment
from prompt_regress.providers import PROVIDERS, api_at, provider_for, serves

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
_CREDENTIALS = ("authorization", "x-api-key", "api-key", "x-goog-api-key")
# The headers that change a reply, each with the value that says nothing new.
_KEY_HEADERS = {"anthropic-version": "2023-06-01", "anthropic-beta": "", "openai-beta": ""}


class Route(NamedTuple):
    api: str  # of the provider that knows its address
    variables: Mapping[str, str]  # by which clients take a base URL, and what they expect at its end
    prefix: str = "/v1"  # of the paths that clients send, which the provider's address has already


@cache
def routes() -> dict[str, Route]:
    found: dict[str, Route] = {}
    for api, entry in PROVIDERS.items():
        found.setdefault(entry.upstream, Route(api, provider_for(api).URL_VARIABLES))
    return found


def app_environment(
    outer: dict[str, str], relay: str, target: Target, upstreams: Mapping[str, Target]
) -> dict[str, str]:
    """Return the app's environment, with the variables that lead its clients to the relay."""
    urls = {
        variable: f"{relay}/{name}{end}"
        for name, route in routes().items()
        for variable, end in route.variables.items()
    }
    return outer | urls


def normalised(request: HttpRequest) -> HttpRequest:
    """Return the request with its path as the provider's address takes it, and no credential in that."""
    prefix = routes()[request.route].prefix
    return request._replace(
        path=request.path.removeprefix(prefix) if request.path.startswith(f"{prefix}/") else request.path
    )


def chat_api(request: HttpRequest) -> str | None:
    """Return the api in which the request is a chat call. Any other is a side call, and no step."""
    return api_at(request.path) if request.method == "POST" and request.route in routes() else None


def is_embedding(request: HttpRequest) -> bool:
    return request.route in routes() and request.path.partition("?")[0].endswith("/embeddings")


def guessed_embeddings(request: HttpRequest, body: dict[str, object]) -> object:
    """Return a reply on which the app can go on in a dry run."""
    texts = body["input"] if isinstance(body.get("input"), list) else [""]
    assert isinstance(texts, list)
    return {"data": [{"index": n, "embedding": [1.0]} for n in range(len(texts))]}


def target_for(request: HttpRequest, target: Target, upstreams: Mapping[str, Target]) -> Target | NoReply:
    """A target that overrides the app's model takes all of the calls that it can, but for embeddings."""
    name = request.route
    if is_embedding(request):
        name, chosen = "embeddings", upstreams.get("embeddings") or upstreams.get(name, target)
    else:
        chosen = target if target.override and serves(target.api, name) else upstreams.get(name, target)
    if serves(chosen.api, request.route) or (chosen.can.is_simulated and chat_api(request)):
        return chosen
    way_out = f'Name a target for them: upstream = {{ {name} = "NAME" }}'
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
    address = provider_for(routes()[request.route].api).address(target, environment, path)
    url = f"{address.url}{'&' if '?' in address.url else '?'}{query}" if query else address.url
    own = {name.lower(): value for name, value in address.headers.items()}
    key = {name: own.pop(name) for name in _CREDENTIALS if name in own}
    if "x-api-key" in key and "x-api-key" not in request.headers and "authorization" in request.headers:
        key = {"authorization": f"Bearer {key['x-api-key']}"}  # where this client puts it
    sent = {name: value for name, value in end_to_end(request.headers).items() if name not in _CREDENTIALS}
    configured = target.settings.get("headers", {}).items()
    return url, own | sent | key | {name.lower(): environment.expand(text, secret=True) for name, text in configured}
