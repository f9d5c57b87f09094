"""Give each suite the filters and versions that it has, and leave out those that have no match."""

from collections.abc import Sequence

from prompt_regress.engine.options import Options
from prompt_regress.engine.work import Task
from prompt_regress.errors import UserError, suggest
from prompt_regress.project.cases.selection import select


def narrowed(tasks: list[Task], options: Options) -> list[Task]:
    known = {name for task in tasks for name in task.suite.versions}
    for name in options.versions:
        if name not in known:
            raise UserError(f"no suite has the version {name!r}", suggest(name, known))
    if options.category or options.tag or options.case:
        wanted = select([case for task in tasks for case in task.suite.cases], options.filter).filter
        options = options._replace(category=wanted.categories, tag=wanted.tags, case=wanted.ids)
    if not (matching := [one for task in tasks if (one := _narrowed(task, options))]):
        raise UserError("no suite has both these versions and these cases", "Drop a version or a filter.")
    return matching


def _narrowed(task: Task, asked: Options) -> Task | None:
    cases = task.suite.cases
    options = task.options._replace(
        versions=_among(asked.versions, set(task.suite.versions)),
        category=_among(asked.category, {case.category for case in cases}),
        tag=_among(asked.tag, {tag for case in cases for tag in case.tags}),
        case=_among(asked.case, {case.id for case in cases}),
    )
    if any(getattr(asked, flag) and not getattr(options, flag) for flag in ("versions", "category", "tag", "case")):
        return None
    if options.category or options.tag or options.case:
        try:
            select(cases, options.filter)
        except UserError:  # no case matches all of them, or each is skipped
            return None
    return task._replace(options=options)


def _among(names: Sequence[str], known: set[str]) -> list[str]:
    return [name for name in names if name in known]
