"""A request for embeddings has a message for each text, and its reply has a line for each vector."""

import struct

from prompt_regress.domain import Reply, Request, Target
from prompt_regress.formats.values import dig
from prompt_regress.formats.vectors import pack
from prompt_regress.net.client import CallFailed
from prompt_regress.net.environment import Environment
from prompt_regress.net.framing import Response
from prompt_regress.net.http_errors import read_json
from prompt_regress.providers import EMBEDDINGS_API, provider_for
from prompt_regress.providers.client import Service
from prompt_regress.providers.tokens import count


class Embeddings(Service):
    def __init__(self, target: Target) -> None:
        environment = Environment(target.name)
        self.model = environment.expand(target.settings.get("model", ""))
        super().__init__(target, environment, provider_for(EMBEDDINGS_API).address(target, environment, "/embeddings"))

    def _reply(self, response: Response) -> Reply:
        body = read_json(response)
        try:
            # The order is not promised, and one server leaves out an index of 0.
            numbered = any("index" in item for item in body["data"])
            vectors = {
                item.get("index", 0) if numbered else n: item["embedding"] for n, item in enumerate(body["data"])
            }
            lines = [pack(vectors[n]) for n in range(len(body["data"]))]
        except (LookupError, TypeError, AttributeError, OverflowError, struct.error):
            raise CallFailed("the reply does not hold a list of numbers for each text", "give up") from None
        return Reply("\n".join(lines), tokens_in=count(dig(body, "usage.prompt_tokens", None)), tokens_out=0)

    def send(self, request: Request) -> Reply:
        body = {"model": self.model, "input": [message.text for message in request.messages], **self.target.params}
        try:
            reply = self.ask(body, self._reply)
        except CallFailed as failure:
            if failure.remedy == "refused" and len(request.messages) > 1:  # says nothing yet about the single texts
                failure.remedy = "give up"
            raise
        if len(reply.text.split()) != len(request.messages):
            raise CallFailed("the reply does not hold an embedding for each text", "give up")
        return reply
