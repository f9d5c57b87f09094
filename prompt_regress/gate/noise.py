"""Let a drop on a real model block only if it holds up in fresh samples. docs/noise.md explains the method."""

from prompt_regress.gate import gaps, suspects
from prompt_regress.gate.comparison import Comparison, Finding
from prompt_regress.gate.samples import Samples, Sampling
from prompt_regress.gate.suspects import Suspect
from prompt_regress.model import AcceptedSide, Side

_SAMPLES_FOR_DRIFT = 6


def confirm(comparison: Comparison, first_sample: int = 1) -> Sampling[Comparison]:
    """`first_sample` is the lowest sample number that the comparison has not used."""
    reference, candidate = comparison.reference, comparison.candidate
    if not reference or not comparison.drops:
        return comparison
    samples = Samples(reference, candidate, first_sample)
    both_sides = _can_resample(reference.side, candidate.side)
    all_suspects = [suspects.suspect_of(drop, reference, candidate) for drop in comparison.drops]
    for suspect in all_suspects:
        _note(suspect, suspects.at_first_sight(suspect))
    for count in suspects.ROUNDS if both_sides else suspects.ROUNDS_AGAINST_ACCEPTED:
        if still_open := [suspect for suspect in all_suspects if suspect.drop.finding == "open"]:
            yield from _round(still_open, samples, count, both_sides)

    drifted: list[str] = []
    if both_sides and isinstance(reference.side, AcceptedSide):
        for suspect in all_suspects:
            if suspect.drop.finding == "dismissed":
                drifted += yield from _drifted(suspect, samples)
    unanswered = [gaps.unanswered("a drop could not be confirmed", cause) for cause in samples.errors.values()]
    confirmed = comparison.with_drops([suspect.drop for suspect in all_suspects])._replace(rechecks=samples.rechecks())
    return confirmed.with_gaps(unanswered or gaps.drifted(drifted, candidate.side))


def _can_resample(old: Side, new: Side) -> bool:
    """Sampling the old side again tells nothing if it is the new one, or if its model is no longer there."""
    if old.version.prompt == new.version.prompt and old.target == new.target:
        return False
    return not isinstance(old, AcceptedSide) or old.target_identity == old.target.identity


def _note(suspect: Suspect, finding: Finding) -> None:
    suspect.drop = suspect.drop._replace(finding=finding)


def _round(still_open: list[Suspect], samples: Samples, count: int, both_sides: bool) -> Sampling[None]:
    if both_sides:
        wants = [suspects.wanted_on_both_sides(suspect, count) for suspect in still_open]
    else:
        wants = [suspects.wanted_against_accepted(suspect, samples, count) for suspect in still_open]
    most = dict(sorted(item for want in wants for item in want.items()))  # a case's largest number comes last
    yield from samples.top_up(most if both_sides else {}, most)
    weigh = suspects.weigh_both_sides if both_sides else suspects.weigh_against_accepted
    for suspect, want in zip(still_open, wants, strict=True):
        is_answered = samples.errors.keys().isdisjoint(want)
        _note(suspect, weigh(suspect, samples, count) if is_answered else "undecided")


def _drifted(suspect: Suspect, samples: Samples) -> Sampling[list[str]]:
    """Too many accepted passes that not even the accepted prompt repeats. Then the model has changed."""

    def lost_on_both_sides() -> list[str]:
        ids = [id for id in suspect.broken if id in samples.after and not any(samples.before[id] + samples.after[id])]
        return ids if len(ids) - len(suspect.fixed) > suspect.allowed else []

    wanted = dict.fromkeys(lost_on_both_sides(), _SAMPLES_FOR_DRIFT)
    yield from samples.top_up(wanted, wanted)
    return lost_on_both_sides()
