"""A side is a prompt and the target that answers it: as it is now, as it was accepted, or at a git revision."""

from typing import NamedTuple

from prompt_regress.domain.subjects import Subject, Template
from prompt_regress.domain.targets import Target


class Version(NamedTuple):
    """A subject with its name, and where it is written."""

    name: str
    subject: Subject
    file: str = ""
    source: str = ""  # the file's text
    label: str = ""
    draft: bool = False
    other_sources: tuple[tuple[str, str], ...] = ()  # further files that a part of it stands in, with their texts
    is_computed: bool = False  # its file had to be run, so any of the project's files may have gone into it
    is_in_place: bool = False  # the config's `prompt` points at it
    front_matter: tuple[tuple[str, str], ...] = ()  # its settings that a model would get, but that we do not send

    @property
    def template(self) -> Template:
        return self.subject.template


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
    format: int = 3  # of its file; earlier releases took fewer samples than today's rules ask for


class PastSide(NamedTuple):
    label: str
    version: Version
    target: Target
    on_default_target: bool
    revision: str


class BaseSide(PastSide):
    """The baseline on the branch that a change is to be merged into. It stands in for accepted results."""


Side = LiveSide | AcceptedSide | PastSide


def address(side: Side) -> str:
    """Return the side's name as it is written on the command line."""
    revision = f"{side.revision}:" if isinstance(side, PastSide) else ""
    target = "" if side.on_default_target else f"@{side.target.name}"
    return revision + side.version.name + target


def identity_of(side: Side) -> str:
    """Return the identity of the target that gave the side's replies."""
    return side.target_identity if isinstance(side, AcceptedSide) else side.target.identity


def is_kept(side: Side) -> bool:
    """Tell whether the side is the version in use, so that later edits will be compared with its samples too."""
    return isinstance(side, AcceptedSide | BaseSide)
