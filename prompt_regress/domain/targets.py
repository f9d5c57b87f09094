"""A target is what answers a prompt: a model, a service, a program or a simulator."""

from typing import Any, NamedTuple

from prompt_regress.domain.names import digest, with_order


class Capabilities(NamedTuple):
    """What a kind of target can do. The rest of the code asks these, and never the name of the api."""

    is_model: bool = False  # the config names a model, or an application brings one
    is_simulated: bool = False  # it is free and deterministic, so nothing is recorded
    has_sources: bool = False  # files of the project decide its replies, and may hold its prompt
    is_program: bool = False  # those files are all that it is, so a former one can be run from git
    gets_query: bool = False  # whatever the prompt makes of it
    runs_tools: bool = False  # by itself, so its calls are seen only if it reports them
    embeds: bool = False
    attachments: tuple[str, ...] = ("image", "application", "video")  # the first parts of the media types


class Price(NamedTuple):
    """The price of a million tokens."""

    input: float
    output: float = 0
    cached: float | None = None  # None: as other input
    cache_write: float | None = None


class Target(NamedTuple):
    name: str
    api: str
    settings: dict[str, Any]  # whom to ask and how, before ${NAME} is read
    params: dict[str, Any]
    can: Capabilities = Capabilities(is_model=True)
    api_key_env: str = ""
    revision: str = ""  # the config's key of that name, which has nothing to do with git
    concurrency: int = 8
    timeout: float = 60
    retries: int = 3
    price: Price | None = None
    body_variables: frozenset[str] | None = None  # of the http api, which sends no more than its template names
    retired: bool = False  # a former target whose service has changed since, so that it cannot be asked again
    override: bool = False  # its model and params replace an application's own
    source_globs: tuple[str, ...] | None = None  # the config's `sources`, of a command or a service
    sources: str = ""  # a digest of those files

    def cost(self, tokens_in: int | None, tokens_out: int | None, cached: int, cache_write: int) -> float | None:
        """Return the cost, if it is known. `cached` and `cache_write` are parts of `tokens_in`."""
        if not (price := self.price) or tokens_in is None or tokens_out is None:
            return None
        parts = ((cached, price.cached), (cache_write, price.cache_write))
        difference = sum(tokens * (each - price.input) for tokens, each in parts if each is not None)
        return round((tokens_in * price.input + difference + tokens_out * price.output) / 1e6, 8)

    @property
    def identity(self) -> str:
        """Return a hash that changes when different replies are to be expected."""
        return digest(with_order(self.identifying, [self.settings, self.params]), 10)

    @property
    def identifying(self) -> list[object]:
        later = [part for part in (self.sources, self.override) if part]  # identities without them stay as they were
        return [self.api, self.settings, self.params, self.revision, *later]


SIMULATOR = Target("simulator", "simulator", {}, {}, Capabilities(is_simulated=True, gets_query=True))
