"""A side is a prompt and the target that answers it: as it is now, as it was accepted, or at a git revision."""

from typing import NamedTuple

from prompt_regress.domain.subjects import Code, Subject, Template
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


def sides_differ(old: Side, new: Side) -> bool:
    return old.version.subject != new.version.subject or identity_of(old) != identity_of(new)


def can_be_asked(side: Side) -> bool:
    return not side.target.retired and identity_of(side) == side.target.identity


def can_be_sampled_beside(old: Side, new: Side) -> bool:
    """Tell whether fresh samples of the old side can be had, and would be other ones than those of the new side."""
    return can_be_asked(old) and sides_differ(old, new)


def may_be_gone(old: Side, new: Side) -> bool:
    """Tell whether the side is an earlier model or earlier code, which need not answer any more."""
    is_other_code = isinstance(old.version.subject, Code) and old.version.subject != new.version.subject
    return not isinstance(old, LiveSide) and (identity_of(old) != identity_of(new) or is_other_code)
