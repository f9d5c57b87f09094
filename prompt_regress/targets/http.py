"""Any JSON service, through a template of its request and a path into its reply."""

import json
from typing import Any

from prompt_regress.formats.template import fill_data
from prompt_regress.formats.values import dig, with_texts
from prompt_regress.model import Reply, Request
from prompt_regress.targets.api import CallFailed
from prompt_regress.targets.faults import read_json
from prompt_regress.targets.service import Service, count
from prompt_regress.targets.transport import Response

_ABSENT = object()


class Http(Service):
    def address(self) -> tuple[str, dict[str, str]]:
        # ${NAME} is read in the template only, so a query can never pull a secret into a request.
        self.template = with_texts(self.target.settings["body"], self.environment.expand)
        key = self.target.api_key_env and self.environment.read(self.target.api_key_env, secret=True)
        return self.url(self.target.settings["url"]), {"Authorization": f"Bearer {key}"} if key else {}

    def body(self, request: Request) -> Any:
        return {**fill_data(self.template, request.body_values), **self.target.params, **request.params}

    def reply(self, response: Response) -> Reply:
        body = read_json(response)
        path = self.target.settings.get("reply_path")
        value = dig(body, path, _ABSENT) if path else body
        if value is _ABSENT:
            raise CallFailed(f"reply_path {path!r} leads nowhere in {json.dumps(body, ensure_ascii=False)}", "give up")
        return Reply(
            "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False),
            tokens_in=count(dig(body, "usage.prompt_tokens", dig(body, "usage.input_tokens", None))),
            tokens_out=count(dig(body, "usage.completion_tokens", dig(body, "usage.output_tokens", None))),
        )
