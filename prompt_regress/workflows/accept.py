"""Make today's results the reference."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial

from prompt_regress.domain import CaseState, Code, replies_in
from prompt_regress.engine.anchors import next_anchor
from prompt_regress.engine.engine import Engine
from prompt_regress.engine.findings import Acceptance
from prompt_regress.engine.judging import chosen_versions, judge_versions
from prompt_regress.engine.options import Listener, Options
from prompt_regress.engine.references import inputs_of
from prompt_regress.engine.unsent import accounted
from prompt_regress.engine.work import Task, Work, has_base, open_work
from prompt_regress.errors import UserError
from prompt_regress.files.listing import keep_in_git, listing
from prompt_regress.gate import losses
from prompt_regress.gate.approvals import REASON
from prompt_regress.gate.comparison import Verdict
from prompt_regress.gate.sampling.single_cases import passing_at_times
from prompt_regress.gate.standing import Standing
from prompt_regress.gate.verdict import Judgement
from prompt_regress.project.config.targets import table_of
from prompt_regress.project.load import nearest_project
from prompt_regress.store.accepted import Accepted, AcceptedCase, save_accepted, save_shipping_target, save_ships
from prompt_regress.store.anchors import save_anchor
from prompt_regress.store.lists import load_outside, save_outside
from prompt_regress.store.standing import save_standing
from prompt_regress.workflows.merge import settle_merge

States = dict[str, dict[str, CaseState]]  # of each accepted version's cases


def accept(work: Work, options: Options, listener: Listener, force: bool) -> list[Acceptance]:
    accept_once = partial(
        accept_all_or_none,
        listener=listener,
        judge=lambda engine: judge_versions(engine, _versions_to_accept(engine)),
        refusal=lambda judgement: judgement.refusal_to_accept(force),
        store=lambda engine, judgement: store_results(engine, judgement.standings.values(), write_off=force),
    )
    return with_outside_sources(accept_once, work, options, listener)


def with_outside_sources(
    accept_once: Callable[[Work], list[Acceptance]], work: Work, options: Options, listener: Listener
) -> list[Acceptance]:
    """Accept the work, and once more if its code turns out to read other files outside the project than were known."""
    done = accept_once(work)
    if any(one.refusal for one in done) or not _note_outside_sources(work):
        return done
    # The accepted results must hold those files too, or the former app would be run with today's.
    again = accept_once(open_work(options._replace(offline=True, refresh=False), listener))
    return [new if new.refusal else old._replace(task=new.task) for old, new in zip(done, again, strict=True)]


def _note_outside_sources(work: Work) -> bool:
    """Store what each suite's code has read outside the project's folder, and tell whether any of that is news."""
    is_news = False
    for suite, _ in work.tasks:
        reads = suite.tree.reads[suite.name]
        if not reads.files:  # no code has run, so what is stored still stands
            continue
        opened = {path for path in reads.files if path.startswith("../") and suite.tree.is_file(path)}
        folders = {path for path in reads.folders if path.startswith("../") and not path.endswith("..")}
        files = listing(suite.tree, [*opened, *folders])  # which leaves out what git ignores
        found = opened & files.keys() | {one for one in folders if any(path.startswith(f"{one}/") for path in files)}
        if sorted(found) != load_outside(suite.store):
            save_outside(suite.store, sorted(found))
            is_news = True
    return is_news


def accept_all_or_none(
    work: Work,
    listener: Listener,
    judge: Callable[[Engine], Judgement],
    refusal: Callable[[Judgement], Verdict | None],
    store: Callable[[Engine, Judgement], States],
) -> list[Acceptance]:
    """Judge every suite, and store their results only if none is refused."""
    with ExitStack() as stack:
        judged = []
        for task in work.tasks:
            with task.named_in_errors():
                engine = stack.enter_context(_engine_for(task, listener))
                judged.append((task, engine, judge(engine)))
        options = work.tasks[0].options._replace(suite=[task.name for task in work.tasks] if work.left_out else [])
        judgements = accounted([(task, judgement) for task, _, judgement in judged], options)
        judged = [(task, engine, one) for (task, engine, _), one in zip(judged, judgements, strict=True)]
        may_store = not any(refusal(judgement) for _, _, judgement in judged)
        done = []
        for task, engine, judgement in judged:
            former, ships = engine.references.on(engine.baseline.target.name).ships, task.suite.baseline
            states = store(engine, judgement) if may_store else {}
            replaced = former if ships in states and former != ships else None
            done.append(Acceptance(task, engine.findings(judgement), refusal(judgement), states, replaced))
        return done


def _versions_to_accept(engine: Engine) -> list[str]:
    for name in engine.options.versions:
        if engine.side(name).version.draft:
            raise UserError(f"{name} is a draft, so it cannot be accepted", "Remove 'draft: true' from its file.")
    return [name for name in chosen_versions(engine) if not engine.suite.versions[name].draft]


def open_for_accepting(options: Options, listener: Listener) -> Work:
    """Resolve merge conflicts and load the suites. The caller must accept nothing while the work has gaps."""
    if options.filter:
        raise UserError("a filtered run cannot be accepted: it would drop the other cases", "Leave out the filters.")
    if has_base(options):
        hint = f"If a person decides to accept a loss: {options.command('approve', 'NAME', *REASON)}"
        raise UserError("this project is compared with its main branch, so there are no results to accept", hint)
    settle_merge(nearest_project(options.path))
    return open_work(options, listener)


def _engine_for(task: Task, listener: Listener) -> Engine:
    """Open an engine that takes as many samples as the accepted results have, unless --repeat is given."""
    engine = Engine.open(task.suite, task.options, listener)
    if not task.options.repeat:
        accepted = engine.references.on(engine.baseline.target.name).versions.values()
        engine.runner.repeat = max((len(case.samples) for one in accepted for case in one.cases.values()), default=1)
    return engine


def store_results(engine: Engine, standings: Iterable[Standing], write_off: bool) -> States:
    store, baseline = engine.suite.store, engine.baseline
    before = engine.references.on(baseline.target.name)
    states, versions, anchor = {}, {}, None
    for standing in standings:
        result, name = standing.result, standing.result.side.version.name
        states[name] = _states(engine, standing, write_off)
        inputs = inputs_of(result)
        cases = {
            id: AcceptedCase(
                inputs[id],
                outcome.case.category,
                [replies_in(sample.transcript) for sample in outcome.samples if sample.status != "error"],
                states[name][id],
            )
            for id, outcome in result.outcomes.items()
        }
        target = result.side.target
        if isinstance(code := result.side.version.subject, Code):
            keep_in_git(store.tree, code.sources)
        table = None if target.can.is_simulated else table_of(target)
        merged = before.versions[name].merged if name in before.versions else ""
        versions[name] = Accepted(
            result.side.version, target.identity, table, cases, merged=merged, target_sources=target.sources
        )
        if name == baseline.version.name:
            anchor = None if write_off else next_anchor(standing, engine.references, engine.rules.confirm)
    save_accepted(store, baseline.target.name, list(versions.values()))
    if baseline.version.name in versions:
        save_anchor(store, baseline.target.name, anchor)
    if baseline.version.name in versions and baseline.on_default_target:
        save_shipping_target(store, baseline.target.name)
        save_standing(store, versions[baseline.version.name].cases)
    if before.ships is None or baseline.version.name in states:
        save_ships(store, baseline.target.name, baseline.version.name)
    return states


def _states(engine: Engine, standing: Standing, write_off: bool) -> dict[str, CaseState]:
    result, comparisons = standing.result, list(standing.vs_references)
    at_times: set[str] = set()
    if engine.rules.confirm and not result.deterministic:
        failing = losses.unexplained_failures(result, comparisons)
        at_times = engine.runner.settle(passing_at_times(failing, result, engine.runner.repeat, engine.rules.reword))
    return losses.states_to_remember(result, comparisons, at_times, write_off)
