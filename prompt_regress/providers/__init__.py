"""The table of providers. A new one is a module with a `Provider`, and an entry here.

Every command reads this table, so it loads a provider's module only when that is used.
"""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from prompt_regress.domain import Capabilities

if TYPE_CHECKING:
    from prompt_regress.providers.provider import Provider


class Entry(NamedTuple):
    load: "Callable[[], Provider]"
    upstream: str  # its key in the config's `upstream`; the apis of one service share it
    can: Capabilities
    settings: tuple[str, ...] = ()  # the keys that its targets take besides those of any model


def _openai() -> "Provider":
    from prompt_regress.providers.openai import ChatCompletions

    return ChatCompletions()


def _responses() -> "Provider":
    from prompt_regress.providers.responses import Responses

    return Responses()


def _anthropic() -> "Provider":
    from prompt_regress.providers.anthropic import Anthropic

    return Anthropic()


def _gemini() -> "Provider":
    from prompt_regress.providers.gemini import Gemini

    return Gemini()


def _bedrock() -> "Provider":
    from prompt_regress.providers.bedrock import Bedrock

    return Bedrock()


def _ollama() -> "Provider":
    from prompt_regress.providers.ollama import Ollama

    return Ollama()


_EVERYTHING = Capabilities(is_model=True, embeds=True)
_NO_VIDEO = Capabilities(is_model=True, attachments=("image", "application"))
PROVIDERS = {
    "openai": Entry(_openai, "openai", _EVERYTHING),
    "openai-responses": Entry(_responses, "openai", _NO_VIDEO),
    "anthropic": Entry(_anthropic, "anthropic", _NO_VIDEO, ("api_version",)),
    "gemini": Entry(_gemini, "gemini", _EVERYTHING, ("api_version", "backend")),
    "bedrock": Entry(_bedrock, "bedrock", _EVERYTHING, ("region",)),
    "ollama": Entry(_ollama, "ollama", _EVERYTHING._replace(attachments=("image",))),
}
# These services imitate OpenAI, and have clients or variables of their own.
GATEWAYS = {
    "groq": "https://api.groq.com/openai/v1",
    "mistral": "https://api.mistral.ai/v1",
    "openrouter": "https://openrouter.ai/api/v1",
    "deepseek": "https://api.deepseek.com",
    "xai": "https://api.x.ai/v1",
    "together": "https://api.together.ai/v1",
    "fireworks": "https://api.fireworks.ai/inference/v1",
    "cerebras": "https://api.cerebras.ai/v1",
    "perplexity": "https://api.perplexity.ai",
}
# The other upstreams, each with the one whose format it has.
_SPEAKS = {"vertex": "gemini", **dict.fromkeys(("azure", *GATEWAYS, "embeddings"), "openai")}
UPSTREAMS = (*dict.fromkeys(entry.upstream for entry in PROVIDERS.values()), *_SPEAKS)


@cache
def provider_for(api: str) -> "Provider":
    return PROVIDERS[api].load()


def api_at(path: str) -> str | None:
    """Return the api whose chat calls go to this path, if there is one."""
    path = path.partition("?")[0].rstrip("/")
    return next((api for api in PROVIDERS if provider_for(api).is_chat(path)), None)


def provider_of_logged(request: dict[str, Any], reply: dict[str, Any]) -> "Provider":
    """A log holds no path, so the bodies decide. Most servers speak Chat Completions."""
    claiming = [provider for provider in map(provider_for, PROVIDERS) if provider.recognizes(request, reply)]
    reading = (provider for provider in claiming if len(claiming) > 1 and provider.read_reply(reply).text)
    return next(reading, claiming[0] if claiming else provider_for("openai"))


def serves(api: str, upstream: str) -> bool:
    """Tell whether a target with this api can take the calls that an application makes to this upstream."""
    return api in PROVIDERS and PROVIDERS[api].upstream == _SPEAKS.get(upstream, upstream)
