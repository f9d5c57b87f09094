"""Which cases a command runs."""

from dataclasses import dataclass

from prompt_regress.errors import UserError, suggest
from prompt_regress.model import Case


@dataclass(frozen=True)
class Filter:
    """Values of one kind widen the selection; different kinds narrow it."""

    categories: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self != Filter()

    def admits(self, case_id: str, category: str) -> bool:
        return (not self.ids or case_id in self.ids) and (not self.categories or category in self.categories)


@dataclass(frozen=True)
class Selection:
    cases: list[Case]
    skipped: list[Case]
    filter: Filter
    available: int  # cases in the project that are not skipped


def select(cases: list[Case], wanted: Filter) -> Selection:
    wanted = Filter(
        _resolve(wanted.categories, {case.category for case in cases}, "category"),
        _resolve(wanted.tags, {tag for case in cases for tag in case.tags}, "tag"),
        _resolve(wanted.ids, {case.id for case in cases}, "id"),
    )
    matching = [
        case
        for case in cases
        if wanted.admits(case.id, case.category) and (not wanted.tags or not set(wanted.tags).isdisjoint(case.tags))
    ]
    if not matching:
        raise UserError("no case matches all of the filters", "Drop one of --category, --tag and --case.")
    active = [case for case in matching if not case.skip]
    if not active:
        raise UserError("every selected case is skipped", "Remove 'skip' from one, or select others.")
    return Selection(active, [case for case in matching if case.skip], wanted, sum(not case.skip for case in cases))


def _resolve(values: tuple[str, ...], known: set[str], kind: str) -> tuple[str, ...]:
    names = [name.strip() for value in values for name in ([value] if value in known else value.split(","))]
    for name in names:
        if name not in known:
            raise UserError(f"no case has the {kind} {name!r}", suggest(name, known))
    return tuple(names)
