"""The client that asks for the embeddings of several texts."""

import json
import struct
from typing import Any

from prompt_regress.domain import Embedding, Target
from prompt_regress.formats.values import dig
from prompt_regress.formats.vectors import pack
from prompt_regress.net.client import CallFailed
from prompt_regress.net.environment import Environment
from prompt_regress.net.http_errors import Filtered, read_json
from prompt_regress.providers import EMBEDDINGS_API, provider_for
from prompt_regress.providers.client import Service
from prompt_regress.providers.tokens import count


class Embeddings(Service):
    def __init__(self, target: Target) -> None:
        environment = Environment(target.name)
        self.model = environment.expand(target.settings.get("model", ""))
        super().__init__(target, environment, provider_for(EMBEDDINGS_API).address(target, environment, "/embeddings"))

    def send(self, texts: list[str]) -> list[Embedding]:
        request = {"model": self.model, "input": texts, **self.target.params}
        try:
            body = read_json(self.post(json.dumps(request, ensure_ascii=False).encode()))
        except Filtered:
            raise CallFailed("the provider's filter refused the text", "give up") from None
        except CallFailed as failure:
            if failure.remedy == "refused" and len(texts) > 1:  # says nothing yet about the single texts
                failure.remedy = "give up"
            raise
        vectors = _vectors(body)
        if len(vectors) != len(texts) or not all(vectors):
            raise CallFailed("the reply does not hold an embedding for each text", "give up")
        tokens = count(dig(body, "usage.prompt_tokens", None))
        return [Embedding(vector, None if n else tokens, called=True) for n, vector in enumerate(vectors)]


def _vectors(body: Any) -> list[str]:
    try:
        # The order is not promised, and one server leaves out an index of 0.
        numbered = any("index" in item for item in body["data"])
        vectors = {item.get("index", 0) if numbered else n: item["embedding"] for n, item in enumerate(body["data"])}
        return [pack(vectors[n]) for n in range(len(body["data"]))]
    except (LookupError, TypeError, AttributeError, OverflowError, struct.error):
        raise CallFailed("the reply does not hold a list of numbers for each text", "give up") from None
