"""How the cases that an edit harms behave with and without it, and which of the two a trial prompt is like."""

from itertools import accumulate
from math import comb, exp, log
from typing import NamedTuple

from prompt_regress.analysis.trials import NoEvidence, Steps, Trials
from prompt_regress.domain import Case, Code, identity_of
from prompt_regress.gate.comparison import Comparison
from prompt_regress.gate.sampling.statistics import CONVINCING, Evidence, chance_of_drop

MIN_DROP = 0.3  # a case whose chance to pass fell by less tells too little about a trial prompt

# Samples for each case and side, in total after each look.
_SCREENING = (3, 6, 12, 20)
_PROVING = (3, 4, 6, 9, 13, 20, 30)
_ENOUGH_ALONE = 12  # to tell one flaky case's two behaviours apart with no help from the others
_HOPELESS = {3: 0.25, 6: 0.05, 12: 0.01}  # p-values above which a screening that may stop early gives up
_HOPELESS_PROOF = 0.3

_MAX_SAMPLES = 15  # for one case of one trial prompt, in one round
_ROUND_OFFSET = 100  # each round has sample numbers of its own, so that it is independent of the last
_PRIOR_WEIGHT = 4  # the average of all cases counts as this many samples of each

_BATCH = 6  # samples of one trial prompt, before the pooled search chooses the next
_MAX_POOLED = 240  # samples in one pooled search
_POOLED_CERTAINTY = 0.998

GateEvidence = dict[str, Evidence]  # by case


class OnlyNoise(NoEvidence):
    pass


class HarmedCase(NamedTuple):
    """A case, and its chances to pass without and with the edit."""

    case: Case
    good: float
    bad: float

    def log_ratio(self, passed: bool) -> float:
        """Return the log of how much likelier this sample is if the case is mended."""
        return log(self.good / self.bad if passed else (1 - self.good) / (1 - self.bad))


class Screened(NamedTuple):
    """The cases that the edit harms beyond chance."""

    cases: list[Case]
    evidence: list[Evidence]

    @property
    def steady(self) -> bool:
        return _is_steady(self.evidence)

    def one_by_one(self) -> list[HarmedCase]:
        return [
            HarmedCase(case, _chance(seen.before, seen.samples), _chance(seen.after, seen.samples))
            for case, seen in zip(self.cases, self.evidence, strict=True)
        ]

    def pooled(self) -> list[HarmedCase]:
        """Estimate each case's chances with help from the average, since a few samples say little about one case."""
        before, after, samples = map(sum, zip(*self.evidence, strict=True))
        good, bad = (_PRIOR_WEIGHT * _chance(passes, samples) for passes in (before, after))
        return [
            HarmedCase(case, (seen.before + good) / weight, (seen.after + bad) / weight)
            for case, seen in zip(self.cases, self.evidence, strict=True)
            for weight in [seen.samples + _PRIOR_WEIGHT]
        ]


def gate_evidence(comparison: Comparison) -> GateEvidence:
    """Return the samples on which the gate decided, unless its sides may differ in more than the prompt."""
    assert comparison.reference
    old, new = comparison.reference.side, comparison.candidate.side
    if identity_of(old) != new.target.identity or isinstance(new.version.subject, Code):
        return {}
    # So many cases may flip in the first pass that a drop is confirmed without fresh samples.
    own = (drop for drop in comparison.drops if drop.finding == "confirmed" and drop.scope != "overall")
    flipped = {id for drop in own for id in drop.ids}.intersection(comparison.broken) - comparison.rechecks.keys()
    flipped -= comparison.preferences.keys()
    return dict.fromkeys(flipped, Evidence(1, 0, 1)) | {
        id: Evidence(one.before, one.after, one.samples)
        for id, one in comparison.rechecks.items()
        if one.before is not None and one.samples and id not in comparison.preferences
    }


def only_suspect(trials: Trials) -> int | None:
    """Return the edit's one step, blank lines aside. In an app, the code is always a suspect too."""
    worded = [n for n, step in enumerate(trials.edit.steps) if any(change.text for change in step)]
    suspects = worded or sorted(trials.everything)
    return suspects[0] if len(suspects) == 1 and not isinstance(trials.candidate.version.subject, Code) else None


def screen(trials: Trials, cases: list[Case], seen: GateEvidence, *, one_by_one: bool, stop_early: bool) -> Screened:
    """Find the cases that the edit harms. They are sampled only if what the gate has seen is not enough."""

    def is_enough(evidence: list[Evidence]) -> bool:
        return not one_by_one or min(one.samples for one in evidence) >= _ENOUGH_ALONE or _is_steady(evidence)

    if all(case.id in seen and seen[case.id].samples >= _SCREENING[0] for case in cases):
        evidence = [seen[case.id] for case in cases]
        kept, chance = harmed_among(cases, evidence)
        if kept.cases and is_enough(evidence) and chance < CONVINCING:
            return kept
    for count in (1,) if trials.deterministic else _SCREENING:
        evidence = trials.evidence(trials.everything, frozenset(), cases, trials.runner.repeat, count)
        kept, chance = harmed_among(cases, evidence)
        if trials.deterministic and not kept.cases:
            raise NoEvidence("the old prompt fails these cases too on this simulator, so the prompt is not the cause")
        if trials.deterministic or (kept.cases and is_enough(evidence) and chance < CONVINCING):
            return kept
        if stop_early and chance > _HOPELESS.get(count, 0):
            break
    raise OnlyNoise("the edit did no clear harm when the model was asked again")


def harmed_among(cases: list[Case], evidence: list[Evidence]) -> tuple[Screened, float]:
    """Return the cases that fell clearly, and the p-value of the fall."""
    harmed = [n for n, seen in enumerate(evidence) if seen.drop >= MIN_DROP]
    kept = Screened([cases[n] for n in harmed], [evidence[n] for n in harmed])
    # A neighbour that only flipped by chance dilutes the whole. Picking the others costs a factor for the choice.
    return kept, min(chance_of_drop(evidence), chance_of_drop(kept.evidence) * comb(len(cases), len(harmed)))


def still_broken(trials: Trials, undone: Steps, harmed: list[HarmedCase], round: int, certainty: float) -> int:
    """Count the broken cases, sampling each until one side's behaviour is `certainty` times as likely."""
    if trials.deterministic:
        return trials.passes(undone, [(one.case, trials.runner.repeat) for one in harmed]).count(False)
    log_ratios = {one.case.id: 0.0 for one in harmed}
    for n in range(_MAX_SAMPLES):
        unsettled = [one for one in harmed if abs(log_ratios[one.case.id]) < log(certainty)]
        samples = [(one.case, round * _ROUND_OFFSET + n) for one in unsettled]
        for one, passed in zip(unsettled, trials.passes(undone, samples), strict=True):
            log_ratios[one.case.id] += one.log_ratio(passed)
    return sum(log_ratio <= 0 for log_ratio in log_ratios.values())


def likeliest_step(trials: Trials, harmed: list[HarmedCase], round: int) -> int | None:
    """Find the step that harms all the cases, supposing that one does.

    This is a bisection that never rules a step out, so an unlucky sample only delays it.
    """
    scores = [0.0] * len(trials.everything)  # log likelihoods
    for taken in range(0, _MAX_POOLED, _BATCH):
        beliefs = _normalised(scores)
        if max(beliefs) >= _POOLED_CERTAINTY:
            return beliefs.index(max(beliefs))
        cut = _even_cut(beliefs)
        turns = [divmod(n, len(harmed)) for n in range(taken, taken + _BATCH)]
        samples = [(harmed[which].case, round * _ROUND_OFFSET + lap) for lap, which in turns]
        passes = trials.passes(frozenset(range(cut)), samples)
        log_ratio = sum(harmed[which].log_ratio(passed) for (_, which), passed in zip(turns, passes, strict=True))
        scores[:cut] = [score + log_ratio for score in scores[:cut]]
    return None


def is_better(trials: Trials, undone: Steps, than: Steps, cases: list[Case], round: int) -> bool:
    """Compare two trial prompts by an exact test, which holds even if the screening misjudged the chances."""
    for count in _PROVING:
        chance = chance_of_drop(trials.evidence(undone, than, cases, round * _ROUND_OFFSET, count))
        if chance < CONVINCING:
            return True
        if count * len(cases) >= _PROVING[-1] and chance > _HOPELESS_PROOF:
            break
    return False


def _is_steady(evidence: list[Evidence]) -> bool:
    return all(seen.drop == 1 for seen in evidence)


def _chance(passes: int, samples: int) -> float:
    """Estimate the chance to pass, but never as 0 or 1, which one sample could refute for good."""
    return (passes + 0.5) / (samples + 1)


def _normalised(scores: list[float]) -> list[float]:
    best = max(scores)
    weights = [exp(score - best) for score in scores]
    total = sum(weights)
    return [weight / total for weight in weights]


def _even_cut(beliefs: list[float]) -> int:
    """Return how many steps from the start hold nearest to half of the belief."""
    sums = list(accumulate(beliefs))
    return min(range(1, len(beliefs)), key=lambda cut: abs(sums[cut - 1] - 0.5))
