"""Which cases a command runs."""

from collections import Counter
from collections.abc import Collection

from prompt_regress.domain import Case, Filter, Selection, digest
from prompt_regress.errors import UserError, suggest


def select(
    cases: list[Case], wanted: Filter, critical: Collection[str] | None = None, with_holdout: bool = True
) -> Selection:
    wanted = wanted._replace(
        categories=_resolve(wanted.categories, {case.category for case in cases}, "category"),
        tags=_resolve(wanted.tags, {tag for case in cases for tag in case.tags}, "tag"),
        ids=_resolve(wanted.ids, {case.id for case in cases}, "id"),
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
    held_out = 0 if with_holdout else sum(case.held_out for case in active)
    if held_out and not (active := [case for case in active if not case.held_out]):
        raise UserError("every selected case is held out", "Select others, so that the prompt is not tuned to these.")
    if wanted.sample:
        active = _sample(active, wanted.sample, wanted.seed, critical or ())
    skipped = [case for case in matching if case.skip]
    return Selection(active, skipped, wanted, sum(not case.skip for case in cases), held_out)


def _sample(cases: list[Case], size: int, seed: int, critical: Collection[str]) -> list[Case]:
    """Pick one case of each category, critical ones first; then the critical ones in turns; then the others.

    Ranks come from the ids, so adding a case or reordering a file hardly changes the sample.
    """
    ranks: dict[str, tuple[bool, bool, int, str]] = {}
    taken: Counter[str] = Counter()
    for case in sorted(cases, key=lambda case: digest([seed, case.id])):
        turn = taken[case.category]
        taken[case.category] += 1
        ranks[case.id] = (turn > 0, case.category not in critical, turn, digest([seed, case.category]))
    chosen = set(sorted(ranks, key=ranks.__getitem__)[:size])
    return [case for case in cases if case.id in chosen]


def _resolve(values: tuple[str, ...], known: set[str], kind: str) -> tuple[str, ...]:
    names = [name.strip() for value in values for name in ([value] if value in known else value.split(","))]
    for name in names:
        if name not in known:
            raise UserError(f"no case has the {kind} {name!r}", suggest(name, known))
    return tuple(names)
