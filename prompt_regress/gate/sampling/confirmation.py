"""Let a drop on a real model block only if it holds up in fresh samples. docs/noise.md explains the method."""

from fractions import Fraction
from typing import NamedTuple

from prompt_regress.domain import AcceptedSide, Code, Failure, LiveSide, Rules, Side, identity_of
from prompt_regress.gate import gaps
from prompt_regress.gate.compare import scopes
from prompt_regress.gate.comparison import Changes, Comparison, Drop, Finding, Scope
from prompt_regress.gate.sampling import hidden_drops, single_cases, suspects
from prompt_regress.gate.sampling.samples import Samples, Sampling
from prompt_regress.gate.sampling.suspects import Suspect

_SAMPLES_FOR_DRIFT = 6


class Inquiry(NamedTuple):
    """How far to look."""

    rules: Rules = Rules()
    first_sample: int = 1  # the lowest sample number that the first pass has not used
    decides: bool = False  # the comparison gives a verdict, so single cases and hidden drops are looked into
    protects: bool = False  # and so are gains
    confirmed_before: frozenset[tuple[str, str]] = frozenset()  # the scopes and names of drops of these very sides


def confirm(comparison: Comparison, inquiry: Inquiry) -> Sampling[Comparison]:
    reference, candidate = comparison.reference, comparison.candidate
    if not reference:
        return comparison
    if can_resample(reference.side, candidate.side):
        samples = Samples(reference, candidate, inquiry.first_sample, inquiry.rules.reword)
        examined = yield from _examine(comparison, inquiry, samples, both_sides=True)
        # A former model may be gone, or its server may answer with the new one under any name.
        is_gone = samples.old_side_failed or any(gap.kind == "drifted" for gap in examined.gaps)
        is_former_code = samples.old_side_failed and _is_former_code(reference.side, candidate.side)
        if not (is_former_code or (is_gone and _is_former_target(reference.side, candidate.side))):
            return examined
    samples = Samples(reference, candidate, inquiry.first_sample)
    return (yield from _examine(comparison, inquiry, samples, both_sides=False))


def can_resample(old: Side, new: Side) -> bool:
    """Sampling the old side again tells nothing if it is the new one, or if its model is no longer there."""
    return gaps.can_be_asked(old) and gaps.sides_differ(old, new)


def _is_former_target(old: Side, new: Side) -> bool:
    return not isinstance(old, LiveSide) and identity_of(old) != new.target.identity


def _is_former_code(old: Side, new: Side) -> bool:
    """It may not run any more, or git may not have it."""
    return (
        not isinstance(old, LiveSide) and isinstance(code := old.version.subject, Code) and code != new.version.subject
    )


def _examine(comparison: Comparison, inquiry: Inquiry, samples: Samples, both_sides: bool) -> Sampling[Comparison]:
    all_suspects = [suspects.suspect_of(drop, samples.reference, samples.candidate) for drop in comparison.drops]
    yield from _weigh(all_suspects, samples, both_sides)
    drifted = (yield from _drifted(all_suspects, samples)) if both_sides else []
    examined = comparison.with_drops([suspect.drop for suspect in all_suspects])._replace(
        rechecks=samples.rechecks(comparison.candidate.outcomes), changes=Changes()
    )
    unanswered = [gaps.unanswered("a drop could not be confirmed", cause) for cause in samples.errors.values()]
    examined = examined.with_gaps(unanswered or gaps.drifted(drifted, comparison.candidate.side))
    if inquiry.decides and not unanswered and not any(drop.blocks for drop in examined.drops):
        examined = yield from _look_closer(examined, inquiry, samples, both_sides)
        examined = _with_errors(examined, list(samples.errors.values()))
    if samples.reword:
        return examined._replace(fresh="reworded")
    if not samples.after:
        return examined
    return examined._replace(fresh="varied" if samples.replies_varied else "identical")


# The drops that the first pass shows


def _weigh(all_suspects: list[Suspect], samples: Samples, both_sides: bool) -> Sampling[None]:
    """Once one drop is confirmed, the others get no further call, unless the model has been steady: then few do."""
    for suspect in all_suspects:
        _note(suspect, suspects.at_first_sight(suspect))
    for count in suspects.ROUNDS if both_sides else suspects.ROUNDS_AGAINST_ACCEPTED:
        if still_open := [suspect for suspect in all_suspects if suspect.drop.finding == "open"]:
            is_blocked = any(suspect.drop.finding == "confirmed" for suspect in all_suspects)
            is_noisy = any(map(samples.is_flaky, samples.after))
            yield from _round(still_open, samples, count, both_sides, only_recorded=is_blocked and is_noisy)


def _note(suspect: Suspect, finding: Finding) -> None:
    suspect.drop = suspect.drop._replace(finding=finding)


def _round(
    still_open: list[Suspect], samples: Samples, count: int, both_sides: bool, only_recorded: bool
) -> Sampling[None]:
    if both_sides:
        wants = [suspects.wanted_on_both_sides(suspect, count) for suspect in still_open]
    else:
        wants = [suspects.wanted_against_accepted(suspect, samples, count) for suspect in still_open]
    most = dict(sorted(item for want in wants for item in want.items()))  # a case's largest number comes last
    were_taken = yield from samples.top_up(most if both_sides else {}, most, only_recorded)
    weigh = suspects.weigh_both_sides if both_sides else suspects.weigh_against_accepted
    for suspect, want in zip(still_open, wants, strict=True):
        if not were_taken:
            _note(suspect, "left")
        elif samples.errors.keys().isdisjoint(want):
            _note(suspect, weigh(suspect, samples, count))
        else:
            _note(suspect, "undecided")


def _drifted(all_suspects: list[Suspect], samples: Samples) -> Sampling[list[str]]:
    """Too many accepted passes that not even the accepted prompt repeats. Then the model has changed."""
    if not isinstance(samples.reference.side, AcceptedSide):
        return []
    states = samples.reference.states
    exact = Samples(samples.reference, samples.candidate, samples.first) if samples.reword else samples

    def never_pass(ids: list[str], suspect: Suspect, taken: Samples) -> list[str]:
        sampled = (id for id in taken.answered(ids) if id in taken.after and states.get(id) != "flaky")
        failing = [id for id in sampled if not any(taken.before[id] + taken.after[id])]
        return failing if len(failing) - len(suspect.fixed) > suspect.allowed else []

    drifted = []
    for suspect in all_suspects:
        if suspect.drop.finding == "dismissed":
            ids = never_pass(suspect.broken, suspect, samples)
            yield from exact.on_both_sides(ids, _SAMPLES_FOR_DRIFT)
            drifted += never_pass(ids, suspect, exact)
    samples.errors |= exact.errors
    return drifted


# What the first pass does not show


def _look_closer(comparison: Comparison, inquiry: Inquiry, samples: Samples, both_sides: bool) -> Sampling[Comparison]:
    old, new = samples.reference.side, samples.candidate.side
    doubtful = single_cases.doubtful(comparison, gaps.sides_differ(old, new))
    all_scopes = scopes(samples.reference, samples.candidate, inquiry.rules) + _earlier_cases(inquiry, samples)
    faded, wavering = set[str](), set[str]()
    if both_sides:
        lost, faded = yield from single_cases.find_losses(doubtful, samples)
        wavering = yield from hidden_drops.second_looks(all_scopes, samples)
        # A loss that the first pass showed has been weighed already; one that it missed has not.
        wavering |= set(doubtful) - lost.intersection(comparison.broken) - faded
        comparison = yield from _with_hidden_drop(comparison, all_scopes, wavering, lost, inquiry, samples)
    else:
        lost = yield from single_cases.find_losses_against_accepted(doubtful, samples)
        if _is_former_target(old, new) or _is_former_code(old, new):
            comparison = yield from _with_undecided_drop(comparison, all_scopes, samples)
    gained = set[str]()
    if inquiry.protects and not comparison.blocked:
        gained = yield from single_cases.find_gains(comparison, samples, both_sides)
    flaky = {id for id in samples.answered(samples.after) if samples.is_flaky(id)} | (wavering - lost)
    changes = Changes(frozenset(lost), frozenset(gained), frozenset(flaky - faded), frozenset(faded))
    return comparison._replace(changes=changes)


def _earlier_cases(inquiry: Inquiry, samples: Samples) -> list[Drop]:
    """Single cases that blocked these two sides before, and still could."""
    ids = {id for scope, id in inquiry.confirmed_before if scope in ("case", "pinned")}
    drops = []
    for id in sorted(ids & samples.reference.outcomes.keys() & samples.candidate.outcomes.keys()):
        scope: Scope = "pinned" if samples.candidate.outcomes[id].case.must_pass else "case"
        if scope == "pinned" or inquiry.rules.strict:
            lost = (samples.reference.outcomes[id].status == "pass") - (samples.candidate.outcomes[id].status != "fail")
            drops.append(Drop(scope, id, [id], Fraction(0), lost))
    return drops


def _with_hidden_drop(
    comparison: Comparison,
    all_scopes: list[Drop],
    wavering: set[str],
    lost: set[str],
    inquiry: Inquiry,
    samples: Samples,
) -> Sampling[Comparison]:
    for scope in all_scopes:
        suspect = suspects.suspect_of(scope, samples.reference, samples.candidate)
        was_confirmed = (scope.scope, scope.name) in inquiry.confirmed_before
        if not (was_confirmed or (yield from hidden_drops.shows_a_sign(suspect, wavering, lost, samples))):
            continue
        if (yield from hidden_drops.holds_on_all_cases(suspect, samples)):
            others = [drop for drop in comparison.drops if (drop.scope, drop.name) != (scope.scope, scope.name)]
            rechecks = comparison.rechecks | samples.rechecks(filter(samples.is_flaky, scope.ids))
            return comparison.with_drops([*others, scope._replace(finding="confirmed")])._replace(rechecks=rechecks)
    return comparison


def _with_undecided_drop(comparison: Comparison, all_scopes: list[Drop], samples: Samples) -> Sampling[Comparison]:
    for scope in all_scopes:
        suspect = suspects.suspect_of(scope, samples.reference, samples.candidate)
        if (yield from hidden_drops.seems_to_drop(suspect, samples)):
            return comparison.with_gaps([gaps.undecided(scope.name, samples.reference.side, samples.candidate.side)])
    return comparison


def _with_errors(comparison: Comparison, errors: list[Failure]) -> Comparison:
    found = [gaps.unanswered("a closer look at the cases that flipped was not possible", cause) for cause in errors]
    return gaps.with_new_rule_gaps(comparison, found)
