"""What `--repeat` adds to a report."""

from prompt_regress.domain import Result, Tally, tally_by_category
from prompt_regress.formats.amounts import counted, listed
from prompt_regress.gate.sampling.statistics import interval


def samples_by_category(result: Result) -> dict[str, Tally]:
    """Tally the samples of each category. The result is empty unless cases were repeated."""
    return tally_by_category(sample for outcome in result.outcomes.values() for sample in outcome.repeats)


def table(results: list[Result]) -> list[list[str]]:
    """Tabulate each category's score over all samples, with its interval."""
    columns = [(result.side.label, spread) for result in results if (spread := samples_by_category(result))]
    if not columns:
        return []
    rows = [[name, *(_cell(spread.get(name)) for _, spread in columns)] for name in columns[-1][1]]
    return [["samples that pass (95% interval)", *(label for label, _ in columns)], *rows]


def _cell(samples: Tally | None) -> str:
    if not samples:
        return ""
    low, high = interval(samples.passed, samples.total)
    return f"{float(samples.score):.0%} ({low * 100:.0f}-{high:.0%})"


def unsteady_cases(results: list[Result], most: int | None) -> list[str]:
    lines = []
    for result in results:
        repeated = [outcome for outcome in result.outcomes.values() if outcome.repeats]
        flaky = [
            f"{outcome.case.id} ({outcome.passes}/{len(outcome.repeats)})" for outcome in repeated if outcome.flaky
        ]
        if repeated:
            steady = f"{result.side.label}: {counted(len(repeated) - len(flaky), 'case')} stable"
            lines.append(f"{steady}; flaky: {listed(flaky, most)}" if flaky else steady)
    return lines
