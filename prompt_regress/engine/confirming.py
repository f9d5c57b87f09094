"""Take the samples that the gate asks for, and remember which edits it has blocked."""

from prompt_regress.engine.runner import Runner
from prompt_regress.gate import retries
from prompt_regress.gate.comparison import Comparison, Gap
from prompt_regress.gate.sampling.confirmation import confirm
from prompt_regress.gate.sampling.examination import Inquiry
from prompt_regress.store.confirmed import Confirmed, all_confirmed, save_confirmed
from prompt_regress.store.keys import first_afresh, side_key


def confirmed(plain: Comparison, inquiry: Inquiry, runner: Runner) -> Comparison:
    assert plain.reference
    store, old, new = runner.suite.store, plain.reference.side, plain.candidate.side
    sides, blocks = (side_key(old), side_key(new)), list(all_confirmed(store))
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
