"""A side is a prompt and the target that answers it: as it is now, as it was accepted, or at a git revision."""

from typing import Any, NamedTuple

from prompt_regress.domain.names import digest, with_order
from prompt_regress.domain.prompts import Prompt


class Version(NamedTuple):
    """A prompt with its name, and where it is written."""

    name: str
    prompt: Prompt
    file: str = ""
    source: str = ""  # the file's text
    label: str = ""
    draft: bool = False
    other_sources: tuple[tuple[str, str], ...] = ()  # further files that a part of it stands in, with their texts
    is_computed: bool = False  # its file had to be run, so any of the project's files may have gone into it
    is_in_place: bool = False  # the config's `prompt` points at it


class Price(NamedTuple):
    """Of a million tokens."""

    input: float
    output: float = 0
    cached: float | None = None  # None: as other input
    cache_write: float | None = None


class Target(NamedTuple):
    name: str
    api: str
    settings: dict[str, Any]  # whom to ask and how, before ${NAME} is read
    params: dict[str, Any]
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
        """The last two are parts of `tokens_in`."""
        if not (price := self.price) or tokens_in is None or tokens_out is None:
            return None
        parts = ((cached, price.cached), (cache_write, price.cache_write))
        difference = sum(tokens * (each - price.input) for tokens, each in parts if each is not None)
        return round((tokens_in * price.input + difference + tokens_out * price.output) / 1e6, 8)

    @property
    def identity(self) -> str:
        """Changes when other replies are to be expected."""
        return digest(with_order(self._identifying, [self.settings, self.params]), 10)

    @property
    def unordered_identity(self) -> str:
        """As in format 1, which does not see the order of a schema's properties."""
        return digest(self._identifying, 10)

    @property
    def _identifying(self) -> list[object]:
        later = [part for part in (self.sources, self.override) if part]  # format 1 has neither
        return [self.api, self.settings, self.params, self.revision, *later]


SIMULATOR = Target("simulator", "simulator", {}, {})


class LiveSide(NamedTuple):
    label: str
    version: Version
    target: Target
    on_default_target: bool


class AcceptedSide(NamedTuple):
    label: str
    version: Version
    target: Target
    on_default_target: bool
    target_identity: str  # when the replies were stored
    has_states: bool = True  # format 1 knows no case's state, nor the samples that go with them


class PastSide(NamedTuple):
    label: str
    version: Version
    target: Target
    on_default_target: bool
    revision: str


Side = LiveSide | AcceptedSide | PastSide


def address(side: Side) -> str:
    """As a command names the side."""
    revision = f"{side.revision}:" if isinstance(side, PastSide) else ""
    target = "" if side.on_default_target else f"@{side.target.name}"
    return revision + side.version.name + target


def identity_of(side: Side) -> str:
    """Of the target that gave the side's replies."""
    return side.target_identity if isinstance(side, AcceptedSide) else side.target.identity
