"""How well the judge agrees with a person."""

from dataclasses import dataclass

from prompt_regress.domain import Outcome

TRUSTWORTHY_KAPPA = 0.7


@dataclass(frozen=True)
class Agreement:
    agreed: int
    total: int
    kappa: float | None  # Cohen's; None if both gave one and the same verdict throughout


def agreement(outcomes: list[Outcome]) -> Agreement:
    """Measure the agreement over the replies that have both the judge's verdict and a review."""
    pairs = [
        (all(opinion.passed for opinion in outcome.opinions), outcome.review.verdict == "pass")
        for outcome in outcomes
        if outcome.opinions and outcome.review
    ]
    total, agreed = len(pairs), sum(judge == person for judge, person in pairs)
    by_judge, by_person = sum(judge for judge, _ in pairs), sum(person for _, person in pairs)
    by_chance = by_judge * by_person + (total - by_judge) * (total - by_person)
    kappa = (agreed * total - by_chance) / (total**2 - by_chance) if by_chance < total**2 else None
    return Agreement(agreed, total, kappa)
