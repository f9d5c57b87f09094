"""The environment variables that a run needs, which CI holds as secrets."""

import json
import re
from collections.abc import Iterable, Iterator

from prompt_regress.app.routes import routes
from prompt_regress.domain import Target
from prompt_regress.net.environment import names_in
from prompt_regress.project.config.load import Config
from prompt_regress.providers import PROVIDERS, provider_for

# A runner has these already, and a secret that nobody set would empty them.
_OF_THE_MACHINE = re.compile(r"HOME|PATH|PWD|USER|TMPDIR|CI|(CI|RUNNER|GITHUB)_(?!TOKEN$)\w+")


def secret_names(configs: Iterable[Config]) -> list[str]:
    names = {name for config in configs for name in _of_suite(config)}
    return sorted(name for name in names if not _OF_THE_MACHINE.fullmatch(name))


def _of_suite(config: Config) -> Iterator[str]:
    source = config.source
    for target in filter(None, (config.target, config.judge, config.embeddings)):
        yield from _of_target(target)
    for name, target in source.upstream:
        route = routes().get(name)
        if route and route.keys and name != route.api and not target.api_key_env and "base_url" not in target.settings:
            yield route.keys[0]  # the call goes to the service that the app meant, with that service's key
            yield from names_in(json.dumps(target.settings))
        else:
            yield from _of_target(target)
    of_the_relay = {name for route in routes().values() for name in (*route.variables, *route.keys)}
    yield from {*names_in(json.dumps([source.services, source.setup]))} - of_the_relay


def _of_target(target: Target) -> Iterator[str]:
    yield from names_in(json.dumps(target.settings))
    if target.api_key_env:
        yield target.api_key_env
    elif target.api in PROVIDERS and "base_url" not in target.settings:
        provider = provider_for(target.api)
        yield provider.KEY_VARIABLES[0] if provider.NEEDS_KEY else next(iter(provider.URL_VARIABLES))
    if target.api in PROVIDERS and "region" in PROVIDERS[target.api].settings and "region" not in target.settings:
        yield "AWS_REGION"
