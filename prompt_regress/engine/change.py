"""Judge a change against its base, in such a way that it cannot loosen its own gate."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import PurePosixPath

from prompt_regress.checks import keeps_checks
from prompt_regress.domain import Case, Code, Side
from prompt_regress.engine.base import Base, BrokenBase
from prompt_regress.engine.base_reference import BaseReference
from prompt_regress.engine.engine import Engine
from prompt_regress.engine.findings import AgainstBase, Findings
from prompt_regress.engine.relaxation import relaxed_since
from prompt_regress.engine.runner import Runner
from prompt_regress.engine.work import Work
from prompt_regress.errors import UserError
from prompt_regress.formats.amounts import counted, listed
from prompt_regress.gate import approvals
from prompt_regress.gate.compare import compare
from prompt_regress.gate.comparison import Comparison, Gap, GapKind
from prompt_regress.gate.gaps import TO_APPROVE
from prompt_regress.gate.relaxation import Relaxation, is_demoted, successors
from prompt_regress.gate.standing import Standing
from prompt_regress.gate.verdict import judge_diff, judge_run
from prompt_regress.project.cases.selection import select
from prompt_regress.project.load import Suite
from prompt_regress.project.prompts.requests import fits
from prompt_regress.store.keys import review_key

_LOCK_FILES = ("requirements*.txt", "*.lock", "*-lock.json", "*-lock.yaml", "go.sum")


def judge_change(engine: Engine, versions: list[str], as_diff: bool) -> Findings:
    """Compare each version with what shipped at the base: by today's cases and rules, and by those of that time."""
    assert engine.base
    change = _Change(engine, engine.base)
    comparisons = [change.judge(engine.side(name)) for name in versions]
    standings = [Standing(one, compare(None, one.candidate, engine.rules), False, []) for one in comparisons]
    first = comparisons[0]
    judgement = judge_diff(first) if as_diff and first.reference else judge_run(first.candidate, standings)
    base = engine.base.base
    return engine.findings(judgement, change.relaxation)._replace(
        selection=change.deciding.selection,
        against=AgainstBase(
            base.label, base.approvals.of(engine.suite.name), change.needed, change.deciding is not engine
        ),
    )


class _Change:
    def __init__(self, engine: Engine, base: BaseReference) -> None:
        self.engine = self.deciding = engine
        self.base = base
        self.needed: dict[str, Fraction | None] = {}
        self.unloadable: list[Gap] = []
        self.then: Suite | None = None
        try:
            self.then = base.base.former(engine.suite)
        except BrokenBase as error:
            self.unloadable = [Gap("reference_cannot_answer", error.message, "", names=("overall",))]
        self.relaxation = self.then and relaxed_since(base.base.label, self.then, engine.suite, with_states=False)

    def judge(self, new: Side) -> Comparison:
        engine, then, old = self.engine, self.then, self.then and self.base.side(new.version.name)
        if not (then and old and self.relaxation):
            (result,) = engine.runner.run([new], engine.selection.cases)
            return self._worst([(engine, engine.compare(None, result, "decide"))], self.unloadable)
        former = _former_engine(engine, self.base, then, new) if _differs(then, engine.suite, self.relaxation) else None
        engine.runner.has_own_gate = former is not None
        as_it_was = former.diff(old, new) if former else None
        loosened = _loosened(then, engine.suite, self.relaxation, as_it_was)
        self.base.loosened = {name for gap in loosened for name in gap.names} & {case.id for case in engine.suite.cases}
        judged = [(engine, engine.diff(old, new))]
        if former and as_it_was:
            as_it_was = as_it_was._replace(gaps=[gap for gap in as_it_was.gaps if gap.kind != "nothing_passes"])
            judged.append((former, as_it_was))
            self.relaxation = self.relaxation._replace(former=as_it_was)
        if new.target.can.is_simulated and not old.target.can.is_simulated:
            loosened.append(Gap("gate_relaxed", "a simulator has taken the model's place", "", names=("target",)))
        return self._worst(judged, loosened).with_notes(_about_dependencies(old, new))

    def _worst(self, judged: list[tuple[Engine, Comparison]], loosened: list[Gap]) -> Comparison:
        """Return the comparison that blocks, or else today's, with every gap that no approval closes."""
        suite, losses = self.engine.suite, self.base.losses
        category_of = {case.id: case.category for case in (*suite.cases, *(self.then.cases if self.then else ()))}
        found = [*loosened, *(gap for _, one in judged for gap in one.gaps)]
        gaps = approvals.left_open(dict.fromkeys(found), losses, self.base.whole, category_of)
        for engine, comparison in judged:
            for name, score in approvals.needed(comparison, engine.rules, self.base.whole, self.base.loosened).items():
                self.needed[name] = min(
                    (one for one in (score, self.needed.get(name)) if one is not None), default=None
                )
        for gap in gaps:
            self.needed |= dict.fromkeys(name for name in gap.names if name not in self.needed)
        engine, deciding = max(judged, key=lambda one: one[1].blocked)
        self.deciding = engine if deciding.blocked else self.deciding
        return deciding._replace(gaps=[gap._replace(way_out="", command=()) if gap.names else gap for gap in gaps])


# The base's own gate


def _differs(then: Suite, now: Suite, relaxation: Relaxation) -> bool:
    """Tell whether the base's gate could say something else. Added cases can dilute a category."""
    old, new = ({(case.input_digest, case.category) for case in one.cases if not case.skip} for one in (then, now))
    sizes = {sum(not case.skip for case in one.cases) for one in (then, now)}
    return relaxation.is_lenient or old != new or len(sizes) > 1 or then.reviews != now.reviews


def _former_engine(engine: Engine, base: BaseReference, then: Suite, new: Side) -> Engine | None:
    """Return an engine on the base's cases and rules, but without a grader or a min_score whose change is approved."""
    config, today = then.config, engine.suite.config
    if "judge" in base.losses:
        config = config._replace(judge=today.judge or config.judge)
    if "embeddings" in base.losses:
        config = config._replace(embeddings=today.embeddings or config.embeddings)
    rules = engine.options.applied_to(config.rules)
    if "min_score" in base.losses:
        rules = rules._replace(min_score=None)
    # A former case borrows the variables that the new prompt needs.
    spare = {name: value for case in engine.suite.cases for name, value in case.vars.items()}
    cases = []
    for old, heir in successors(then.cases, engine.suite.cases):
        if fits(new, old):
            cases.append(old)
        elif fits(new, lent := old._replace(vars=spare | (heir.vars if heir else {}) | old.vars)):
            cases.append(lent)
    with suppress(UserError):  # No former case matches the filter.
        selection = select(cases, engine.options.filter, rules.critical)
        return Engine(Runner(then._replace(config=config), engine.runner.responders), selection, rules, base)
    return None


# What the change loosens


def _loosened(then: Suite, now: Suite, relaxation: Relaxation, seen: Comparison | None) -> list[Gap]:
    before, rechecks = (seen.reference.outcomes, seen.rechecks) if seen and seen.reference else ({}, {})

    def guards(case: Case) -> bool:
        """A case that is known to fail on the base guards nothing, so it is free to go."""
        outcome, recheck = before.get(case.id), rechecks.get(case.id)
        if not (outcome and outcome.status == "fail"):
            return True
        return bool(outcome.passes or (recheck and recheck.before))

    def gap(kind: GapKind, what: str, ids: list[str]) -> Gap:
        return Gap(kind, f"{what.format(counted(len(ids), 'case'))}: {listed(ids, 5)}", "", names=tuple(ids))

    pairs = [(old, new) for old, new in successors(then.cases, now.cases) if guards(old)]
    weakened = [old.id for old, new in pairs if new and not keeps_checks(old, new)]
    demoted = [old.id for old, new in pairs if new and is_demoted(old, new, then.config.rules, now.config.rules)]
    found = [
        gap("case_gone", "the change deletes or skips {} that passed", [old.id for old, new in pairs if not new]),
        gap("gate_relaxed", "the change removes or alters a check of {} that passed", weakened),
        gap("gate_relaxed", "the change moves {} to a category that is guarded less", demoted),
        gap("gate_relaxed", "the change overrules the checks of {}", list(dict.fromkeys(_overruled(then, now, seen)))),
        *(
            Gap("gate_relaxed", f"the change makes this check more lenient: {how}", "", names=names)
            for names, how in relaxation.relaxed
        ),
    ]
    return [one for one in found if one.names]


def _overruled(then: Suite, now: Suite, seen: Comparison | None) -> Iterator[str]:
    """Yield the cases whose reviews became more lenient, also for a reply that only a later change may bring."""
    if then.reviews == now.reviews:
        return
    samples = (sample for outcome in (seen.candidate.outcomes.values() if seen else ()) for sample in outcome.samples)
    worse = {id for id, one in seen.preferences.items() if one.objects} if seen else set()
    passing = (one for one in samples if one.status == "pass" and not one.overruled and one.case.id not in worse)
    agreeing = {review_key(one.case, one.transcript) for one in passing}
    ids = {case.id for case in now.cases}
    for key in (key for key in then.reviews | now.reviews if key[0] in ids):
        old, new = (one.reviews[key].verdict if key in one.reviews else None for one in (then, now))
        if (old == "fail" and new != "fail") or (new == "pass" and old != "pass" and key not in agreeing):
            yield key[0]


def gone_suites(work: Work, base: Base) -> tuple[list[str], list[Gap]]:
    """Return the suites of the base that have no successor, and a gap for each that is not approved."""
    gone, gaps = list[str](), list[Gap]()
    with suppress(BrokenBase):  # Each of today's suites says so.
        if missing := [name for name in base.configs if name not in work.names]:
            heirs = {then.name for task in work.tasks if (then := base.former(task.suite))}
            gone = [name for name in missing if name not in heirs]
    for suite in gone:
        if (name := suite or "overall") not in base.approvals.losses(suite):
            problem = f"the change deletes the suite {suite}" if suite else f"no suite has the cases of {base.label}"
            gaps.append(Gap("case_gone", problem, TO_APPROVE, ("approve", name, *approvals.REASON), (name,)))
    return gone, gaps


def _about_dependencies(old: Side, new: Side) -> list[Gap]:
    before, after = old.version.subject, new.version.subject
    if not (isinstance(before, Code) and isinstance(after, Code)):
        return []
    changed = {file.path for file in set(before.sources) ^ set(after.sources)}
    files = sorted(path for path in changed if any(map(PurePosixPath(path).match, _LOCK_FILES)))
    problem = f"both versions ran with today's packages, so the change of {listed(files, 3)} was not compared"
    return [Gap("dependencies", problem, "")] if files else []
