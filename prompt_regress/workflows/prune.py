"""Find the recordings that the project still needs, and drop or set aside the others."""

from collections.abc import Mapping
from contextlib import suppress

from prompt_regress.domain import (
    AcceptedSide,
    Case,
    Code,
    Draw,
    Filter,
    LiveSide,
    Side,
    Target,
    Template,
    Version,
    address,
    can_be_asked,
)
from prompt_regress.engine.addresses import Address, past_side
from prompt_regress.engine.conversations import next_job
from prompt_regress.engine.engine import Engine
from prompt_regress.engine.judging import judge_versions
from prompt_regress.engine.references import References
from prompt_regress.engine.relaxation import suite_at
from prompt_regress.engine.runner import Runner
from prompt_regress.errors import UserError
from prompt_regress.files.tree import Tree
from prompt_regress.formats.amounts import counted
from prompt_regress.gate.sampling.effort import MOST_OF_A_CASE
from prompt_regress.gate.verdict import Judgement
from prompt_regress.project.cases.selection import select
from prompt_regress.project.config.targets import needs_model
from prompt_regress.project.folders import is_ignored, suffix
from prompt_regress.project.load import Suite
from prompt_regress.project.prompts.requests import fits
from prompt_regress.store.anchors import anchors_folder
from prompt_regress.store.confirmed import all_confirmed, forget_confirmed
from prompt_regress.store.format_1 import possible_keys
from prompt_regress.store.keys import AFRESH, first_afresh, side_key
from prompt_regress.store.recordings import recorded_targets

_PUT_ASIDE = (".bak", ".backup", ".old", ".orig", ".off", ".disabled", ".skip", ".tmp")


def prune(engine: Engine, judgement: Judgement) -> None:
    where = f" in {engine.suite.name}" if engine.suite.name else ""
    if reason := _reason_not_to_prune(engine.suite, judgement):
        engine.listener.warn(f"nothing was pruned{where}, since {reason}")
    else:
        engine.listener.inform(f"Pruned {counted(_drop_unused(engine), 'recorded reply', 'recorded replies')}{where}.")


def _drop_unused(engine: Engine) -> int:
    """Drop the unused replies of the engine's target, and those of the judge and embeddings that were made for it."""
    config, target, responders = engine.suite.config, engine.baseline.target, engine.runner.responders
    replay = Runner(engine.suite, responders.replaying({}))
    _replay_all_in_use(replay, engine.baseline, [target], [])
    replay.responders.close()
    used = [*responders.keys_asked(), *replay.responders.keys_asked()]
    names = {one.name for one in (target, config.judge, config.embeddings) if one and not one.can.is_simulated}
    recorders = responders.recorders
    return sum(recorders.own(name).prune(used, target.name, recorders.cache.add_rows) for name in names)


def _reason_not_to_prune(suite: Suite, judgement: Judgement) -> str | None:
    """Return why pruning is unsafe, if it is: whatever is missing for now would make its replies look unused."""
    if not judgement.is_answered:
        return "some cases could not be checked"
    if any(gap.kind == "case_gone" for gap in judgement.gaps):
        return "accepted cases are gone"
    layout = suite.config.layout
    for path in (*suite.tree.files(layout.golden), *suite.tree.files(layout.prompts)):
        if suffix(path) in _PUT_ASIDE and not is_ignored(path):
            return f"{path} seems to be put aside for now. Rename it back, or move it out of its folder"
    return None


def tidy(engine: Engine, past: Mapping[str, Tree]) -> int:
    """Move to the cache the replies that neither today's project nor a diff against these revisions needs."""
    suite, responders = engine.suite, engine.runner.responders
    names = recorded_targets(suite.store)
    if not names or not responders.recorders.cache.folder:
        return 0
    replay = Runner(suite, responders.replaying(past))
    targets = [engine.baseline.target, suite.config.target, *suite.config.targets.values()]
    former = [(revision, then) for revision, tree in past.items() if (then := suite_at(tree, suite.name))]
    references = _replay_all_in_use(replay, engine.baseline, targets, former)
    replay.responders.close()
    forget_confirmed(suite.store, references)
    used = replay.responders.keys_asked()
    return sum(responders.recorders.own(name).tidy(used, responders.recorders.cache.add_rows) for name in names)


def _replay_all_in_use(
    replay: Runner, baseline: LiveSide, targets: list[Target], former: list[tuple[str, Suite]]
) -> set[str]:
    """Replay each current or accepted prompt on all cases, even skipped ones. Return the references' keys."""
    suite = replay.suite
    references = References(replay, suite.cases)
    accepted = references.all_sides(baseline)
    for side in accepted:  # for the judge's verdicts on stored replies
        repeat = max((len(case.samples) for case in references.stored(side).cases.values()), default=1)
        references.runner.repeat = repeat
        references.result(side)
    replay.repeat = 1

    current: list[Side] = [baseline._replace(version=v, target=t) for v in suite.versions.values() for t in targets]
    past: list[Side] = []
    for revision, then in former:
        with suppress(UserError):
            past.append(past_side(suite, then.tree, Address("", revision, None, None), None))
    sides = [*current, *accepted, *past]
    # Blocks against an anchor would pile up for as long as it stays.
    keys = {side_key(side) for side in sides if not side.version.file.startswith(anchors_folder(suite.store))}
    blocks = [one for one in all_confirmed(suite.store) if one.reference in keys]
    rejected = [one.prompt for one in blocks if one.prompt]
    looks = {first_afresh(key) // 100 for key in (*map(side_key, current), *(one.candidate for one in blocks))}
    others = [
        baseline._replace(version=Version(baseline.label, _like(prompt, baseline))) for prompt in rejected if former
    ]

    if isinstance(baseline.version.subject, Code):
        _replay_code(replay, baseline, targets, past, accepted)
        return keys
    _replay(replay, [*sides, *others], suite.cases, looks)
    if any(case.compare for case in suite.cases):
        _replay_comparisons(replay, baseline, list(suite.versions), past)
    for _, then in former:
        today = {(case.input_digest, repr(case.turns)) for case in suite.cases}
        cases = [case for case in then.cases if (case.input_digest, repr(case.turns)) not in today]
        _replay(Runner(suite._replace(config=then.config), replay.responders), [baseline, *past], cases, looks)
    return keys


def _like(stored: Template, today: Side) -> Template:
    """Give a stored template today's syntax object, which knows the Python that renders it."""
    return (
        stored._replace(syntax=today.version.template.syntax)
        if stored.syntax == today.version.template.syntax
        else stored
    )


def _replay_code(
    replay: Runner, baseline: LiveSide, targets: list[Target], past: list[Side], accepted: list[AcceptedSide]
) -> None:
    """Replay only the comparisons that will be asked for, since code is slow to start for each sample."""
    suite = replay.suite
    every = select(suite.cases, Filter()).cases
    recorded = recorded_targets(suite.store)
    for target in targets:
        if target.name in recorded and target.name != baseline.target.name and not needs_model(target):
            replay.run([suite.side(baseline.version.name, target.name)], every)
    for stored in accepted:  # The next edit will want the samples that are kept of them.
        cases, number = [case for case in every if fits(stored, case)], 0
        while cases and can_be_asked(stored) and not stored.target.can.is_simulated and number < MOST_OF_A_CASE:
            number += 1
            outcomes = replay.draw(
                [Draw(stored, case, number, suite.config.rules.reword and not case.must_pass) for case in cases]
            )
            cases = [outcome.case for outcome in outcomes if outcome.is_answered]
    _replay_comparisons(replay, baseline, [baseline.version.name], past)


def _replay_comparisons(replay: Runner, baseline: LiveSide, versions: list[str], past: list[Side]) -> None:
    engine = Engine(replay, select(replay.suite.cases, Filter()), replay.suite.config.rules)
    with suppress(UserError):
        judge_versions(engine, versions)
    for side in past:
        with suppress(UserError):  # such as a variable that the old prompt needs
            engine.diff(side, baseline)


def _replay(replay: Runner, sides: list[Side], cases: list[Case], looks: set[int]) -> None:
    """Replay each recorded sample of a template to its end, since its later turns and its judge depend on its replies.

    Of the fresh looks, only `looks` are wanted. Each has a hundred sample numbers.
    """
    templates = (side for side in sides if not isinstance(side.version.subject, Code))
    for side in {(side_key(side), side.target.name, _simulator_of(side)): side for side in templates}.values():
        draws = [Draw(side, case) for case in cases if fits(side, case)]
        if not side.target.can.is_simulated:
            recordings, keys = replay.responders.recorders.own(side.target.name), possible_keys(side.target)
            draws = [
                Draw(side, draw.case, *sample)
                for draw in draws
                for sample in next(filter(None, map(recordings.samples_of, keys(next_job(draw, ())))), ())
                if sample[0] < AFRESH or sample[0] // 100 in looks
            ]
        with suppress(UserError):  # a simulator that is gone makes no requests
            replay.draw(draws)


def _simulator_of(side: Side) -> str:
    return address(side) if side.target.can.is_simulated else ""
