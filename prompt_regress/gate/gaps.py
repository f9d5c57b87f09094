"""The gaps in the evidence that make a verdict `unverified`."""

from collections.abc import Sequence

from prompt_regress.gate.comparison import CategoryChange, Gap
from prompt_regress.model import Result, Rules, Tally
from prompt_regress.phrases import counted, listed


def errors(results: Sequence[Result]) -> list[Gap]:
    """One gap for each cause, however many cases it hit."""
    causes: dict[str, dict[str, None]] = {}
    for result in results:
        for id, outcome in result.outcomes.items():
            if outcome.status == "error":
                causes.setdefault(outcome.failures[-1].message, {})[id] = None
    return [
        Gap("error", f"{counted(len(ids), 'case')} could not be checked ({listed(ids, 3)}): {cause}", "")
        for cause, ids in causes.items()
    ]


def nothing_passes(before: Tally, after: Tally, categories: list[CategoryChange], rules: Rules) -> list[Gap]:
    if not after.total:
        return [Gap("no_shared_case", "the two sides share no case", "Compare two versions, or accept these results.")]
    if _dead(before, after):
        way_out = "A gate that nothing passes protects nothing: mend the checks or the prompt."
        return [Gap("nothing_passes", "no case passes on either side", way_out)]
    return [
        Gap(
            "nothing_passes",
            f"no case of the critical category {category.name} passes on either side",
            "Mend it, or list it under known_failures in the config.",
        )
        for category in categories
        if category.name in (rules.critical or ()) and not category.known and _dead(category.before, category.after)
    ]


def _dead(before: Tally, after: Tally) -> bool:
    return not (before.passed or after.passed or before.errors or after.errors)


def blind_simulator(reference: Result, candidate: Result) -> list[Gap]:
    old, new = reference.side, candidate.side
    if not (old.target.simulated and new.target.simulated) or old.prompt == new.prompt:
        return []
    shared = [(reference.outcomes[id], after) for id, after in candidate.outcomes.items() if id in reference.outcomes]
    if not shared or any(before.replies != after.replies or after.replies[-1].error for before, after in shared):
        return []
    return [
        Gap(
            "blind_simulator",
            f"the simulator is blind to this edit: {new.label} differs from {old.label}, yet not one reply does",
            "Teach the simulator to react to it, or make a model the default target.",
        )
    ]
