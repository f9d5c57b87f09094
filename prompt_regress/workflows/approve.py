"""`approve`: take a loss on purpose, in a file that the project's owners review."""

from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction

from prompt_regress.engine.base import Base
from prompt_regress.engine.options import Listener, Options
from prompt_regress.engine.work import open_work
from prompt_regress.errors import UserError, suggest
from prompt_regress.files.git import MAIN_BRANCHES
from prompt_regress.project.config.load import KEYS
from prompt_regress.project.config.settings import share
from prompt_regress.project.load import Suite
from prompt_regress.store.approvals import Approval, new_approval, save_approval


def approve(words: Sequence[str], reason: str, options: Options, listener: Listener) -> tuple[Approval, bool]:
    """Return the approval, and whether the project is held against git, where alone it counts."""
    if not (reason := " ".join(reason.split())):
        raise UserError("an approval needs a reason", "Say after --reason why the loss is intended.")
    work = open_work(options, listener)
    now = [task.suite for task in work.tasks]
    then = _former_suites(now[0], work.base, work.names)
    scored = {"overall", *work.names} | {case.category for suite in (*now, *(then or ())) for case in suite.cases}
    known = {*scored, *KEYS, "against"} | {case.id for suite in (*now, *(then or ())) for case in suite.cases}
    known = (known | {suite.name for suite in then or ()}) - {""}
    losses: dict[str, Fraction | None] = {}
    for word in words:
        name, equals, score = (word, "", "") if word in known or "=" not in word else word.rpartition("=")
        if name not in known:
            problem = f"there is no category, case, suite or key of the config named {name!r}"
            if then is not None or not name:
                raise UserError(problem, suggest(name, known))
            listener.warn(f"{problem} today. If the change deletes it, that is fine")
        if equals and name not in scored:
            raise UserError(f"{name} cannot have a score", "Only a category, a suite or overall has one.")
        losses[name] = _score(name, score) if equals else None
    approval = new_approval(losses, reason, tuple(task.name for task in work.tasks) if options.suite else ())
    save_approval(now[0].tree, approval)
    return approval, work.base is not None


def _score(name: str, text: str) -> Fraction:
    try:
        return share(text)
    except UserError:
        raise UserError(f"expected a score for {name}, found {text!r}", f"Write {name}=25% or {name}=0.25.") from None


def _former_suites(suite: Suite, base: Base | None, names: Sequence[str]) -> list[Suite] | None:
    """Return the suites of the base, which still have what the change deletes, or None if there is no base."""
    for one in [base] if base else [Base(suite.tree, branch, names) for branch in MAIN_BRANCHES]:
        with suppress(UserError):
            return list(map(one.suite, one.configs))
    return None
