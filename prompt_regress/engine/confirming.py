"""Take the samples that the gate asks for, and remember which edits it has blocked."""

from prompt_regress.domain import Result
from prompt_regress.engine.runner import Runner
from prompt_regress.gate import retries
from prompt_regress.gate.comparison import Comparison, Gap
from prompt_regress.gate.sampling.confirmation import confirm
from prompt_regress.gate.sampling.examination import Inquiry
from prompt_regress.store import Store
from prompt_regress.store.confirmed import Confirmed, all_confirmed, save_confirmed
from prompt_regress.store.keys import first_afresh, side_key


def confirmed(plain: Comparison, inquiry: Inquiry, runner: Runner) -> Comparison:
    assert plain.reference
    store, old, new = _where_blocks_are_kept(runner), plain.reference.side, plain.candidate.side
    sides = side_key(old), side_key(new)
    blocks = [_without_approved(one, plain.candidate) for one in all_confirmed(store)]
    if runner.responders.options.base:  # No `stage` clears the cache of the blocks that no longer matter.
        blocks = [
            one for one in blocks if one.reference == sides[0] or not retries.has_landed(one.changes, plain.reference)
        ]
    same = [one for one in blocks if (one.reference, one.candidate) == sides]
    changes = retries.changes_of(plain.reference, plain.candidate)[1] if blocks else []
    alike = [one for one in blocks if retries.keeps(one.changes, changes)]
    inquiry = inquiry._replace(
        first_afresh=first_afresh(sides[1]),
        blocked_before=frozenset(drop for one in same for drop in one.drops),
        blocked_alike=frozenset(drop for one in alike for drop in one.drops if inquiry.decides),
        has_varied=any(one.has_varied for one in alike),
    )
    comparison = runner.settle(confirm(plain, inquiry))
    blocking = {drop.key for drop in comparison.drops if drop.blocks}
    if inquiry.decides and runner.responders.options.may_call and not blocking <= inquiry.blocked_before:
        known_by = retries.changes_of(plain.reference, plain.candidate)[0]
        save_confirmed(
            store, Confirmed.of(old, new, blocking | inquiry.blocked_before, known_by, bool(comparison.flaky))
        )
    budget = runner.responders.recorders.budget
    if budget.ran_out and (limit := budget.reached) and not comparison.blocked and not comparison.gaps:
        # A former model that was not asked must not be taken for one that is gone.
        return comparison.with_gaps([Gap("error", f"sampling was cut short, since {limit.source} is spent", "")])
    return comparison


def _where_blocks_are_kept(runner: Runner) -> Store:
    responders = runner.responders
    if not responders.options.base:
        return runner.suite.store
    # A block under one set of cases says nothing of another.
    return responders.recorders.cache.blocks(responders.suite.name, *(["own"] if runner.has_own_gate else []))


def _without_approved(block: Confirmed, candidate: Result) -> Confirmed:
    """Forget the blocks that are approved, and the overall one, since that score no longer has the same cases."""
    gone = {*candidate.approved, "overall"} if candidate.approved else set()
    return block._replace(drops=frozenset(drop for drop in block.drops if drop[1] not in gone))
