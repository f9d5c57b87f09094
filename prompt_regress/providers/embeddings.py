"""The client that asks for the embeddings of several texts."""

import json
import struct
from typing import Any

from prompt_regress.domain import Embedding, Target
from prompt_regress.formats.vectors import pack
from prompt_regress.net.client import CallFailed
from prompt_regress.net.environment import Environment
from prompt_regress.net.http_errors import Filtered, read_json
from prompt_regress.providers import provider_for
from prompt_regress.providers.client import Service
from prompt_regress.providers.shapes import mapping


class Embeddings(Service):
    def __init__(self, target: Target) -> None:
        environment = Environment(target.name)
        self.provider = provider_for(target.api)
        self.model = environment.expand(target.settings.get("model", ""))
        path = self.provider.embedding_path(target, self.model)
        super().__init__(target, environment, self.provider.address(target, environment, path))

    def send(self, texts: list[str]) -> list[Embedding]:
        requests = self.provider.embedding_requests(self.target, self.model, texts)
        try:
            bodies = [read_json(self.post(json.dumps(one, ensure_ascii=False).encode())) for one in requests]
        except Filtered:
            raise CallFailed("the provider's filter refused the text", "give up") from None
        except CallFailed as failure:
            if failure.remedy == "refused" and len(texts) > 1:  # says nothing yet about the single texts
                failure.remedy = "give up"
            raise
        replies = [self.provider.read_embeddings(mapping(body)) for body in bodies]
        vectors = [_packed(vector) for found, _ in replies for vector in found]
        if len(vectors) != len(texts) or not all(vectors):
            raise CallFailed("the reply does not hold an embedding for each text", "give up")
        counts = [tokens for _, tokens in replies if tokens is not None]
        tokens = sum(counts) if counts else None
        return [Embedding(vector, None if n else tokens, called=True) for n, vector in enumerate(vectors)]


def _packed(vector: Any) -> str:
    try:
        return pack(vector)
    except (LookupError, TypeError, AttributeError, OverflowError, struct.error):
        raise CallFailed("the reply does not hold a list of numbers for each text", "give up") from None
