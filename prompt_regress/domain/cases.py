"""Cases with their checks, and which of them a command runs."""

from collections.abc import Callable
from typing import Any, NamedTuple

from prompt_regress.domain.messages import Attachment, Message, Reply, Request
from prompt_regress.domain.subjects import SourceFile
from prompt_regress.errors import Place

UNREVIEWED = "unreviewed"  # the tag of a case that no person has confirmed yet
DERIVED_ID = "case-"  # begins the id of a case that has none of its own


class Answer(NamedTuple):
    """A reply as the checks see it."""

    body: str  # trimmed, without reasoning
    value: dict[str, Any] | list[Any] | None  # its last JSON object or array
    pieces: tuple[str, ...]  # the stretches of prose and the JSON values
    text: str  # the pieces, one on each line
    folded: str  # the text, for comparisons that ignore case and normal form
    request: Callable[[], Request]  # that the reply answers; few checks need it
    replies: tuple[Reply, ...] = ()  # of the earlier turns, and this one

    @property
    def fields(self) -> dict[str, Any] | None:
        return self.value if isinstance(self.value, dict) else None


class Check(NamedTuple):
    name: str
    field: str  # of the case
    expected: Any
    test: Callable[[Any, Answer], str | None] | None  # gives what is wrong; None for the checks that take a model


class Similar(NamedTuple):
    text: str
    threshold: float | None


class Rubric(NamedTuple):
    criteria: tuple[str, ...]
    reference: str
    context: str


class Turn(NamedTuple):
    query: str
    checks: tuple[Check, ...]
    attachments: tuple[Attachment, ...] = ()


class Workspace(NamedTuple):
    """A folder of the project, in a copy of which a command runs."""

    folder: str
    files: tuple[SourceFile, ...]  # those that are the case's input
    digest: str  # of those
    read: Callable[[str], bytes]
    is_the_apps: Callable[[str], bool]  # of a path; such a file is under test, so each side brings its own


class Case(NamedTuple):
    id: str
    category: str
    turns: tuple[Turn, ...]
    vars: dict[str, Any]
    history: tuple[Message, ...]
    input_digest: str
    place: Place
    name: str = ""
    failure_mode: str = ""
    tags: tuple[str, ...] = ()
    metadata: Any = None
    skip: str = ""
    strays: tuple[str, ...] = ()  # variables that were written as fields, and so may be typos
    must_pass: bool = False
    no_model: bool = False  # an application may answer it without a call
    tool_results: dict[str, str | tuple[str, ...]] | None = None  # for every call of a tool, or for each in turn
    max_steps: int = 10  # the model's replies in one turn
    check_vars: tuple[str, ...] = ()  # variables that are checks, and so no part of the input
    workspace: Workspace | None = None

    @property
    def query(self) -> str:
        return "\n".join(turn.query for turn in self.turns)

    @property
    def checks(self) -> list[Check]:
        return [check for turn in self.turns for check in turn.checks]

    @property
    def compare(self) -> Check | None:
        """Return the check that compares the reply with the reference's. It expects the list of what matters."""
        return next((check for turn in self.turns[-1:] for check in turn.checks if check.field == "compare"), None)

    @property
    def needs_judge(self) -> bool:
        return any(check.field in ("judge", "compare") for check in self.checks)

    @property
    def attachments(self) -> list[Attachment]:
        return [one for turn in self.turns for one in turn.attachments]

    @property
    def held_out(self) -> bool:
        return any(tag.lower() == "holdout" for tag in self.tags)


class Filter(NamedTuple):
    """Values of one kind widen the selection; different kinds narrow it."""

    categories: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    sample: int | None = None
    seed: int = 0

    def __bool__(self) -> bool:
        return bool(self.categories or self.tags or self.ids or self.sample)

    def admits(self, case_id: str, category: str) -> bool:
        return (not self.ids or case_id in self.ids) and (not self.categories or category in self.categories)


class Selection(NamedTuple):
    cases: list[Case]
    skipped: list[Case]
    filter: Filter
    available: int  # cases in the project that are not skipped
    held_out: int  # cases that were left out for being held out

    @property
    def unreviewed(self) -> list[Case]:
        return [case for case in self.cases if UNREVIEWED in case.tags]
