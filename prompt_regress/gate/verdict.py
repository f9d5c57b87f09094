"""The answer to `run` or `diff`, with every mark that a report shows."""

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from prompt_regress.domain import Result, Rules, natural_order
from prompt_regress.gate.compare import compare
from prompt_regress.gate.comparison import Comparison, Gap, Verdict, worst
from prompt_regress.gate.gaps import unanswered_in
from prompt_regress.gate.standing import Standing


class Row(NamedTuple):
    """A category across all columns."""

    name: str
    critical: bool
    known_failure: bool
    below_baseline: frozenset[str]  # the labels of the columns that regressed against the baseline
    below_reference: frozenset[str]  # and of those that regressed against their reference

    @property
    def regressed(self) -> frozenset[str]:
        return self.below_baseline | self.below_reference


class Judgement(NamedTuple):
    question: Literal["run", "diff"]
    baseline: Result  # of a diff: its left side
    standings: dict[str, Standing]  # by label
    deciding: Comparison
    columns: list[Result]
    rows: list[Row]  # critical ones first

    @property
    def verdict(self) -> Verdict:
        return self.deciding.verdict

    @property
    def comparisons(self) -> list[Comparison]:
        """Return the comparisons that count for the exit code."""
        return _counting(self.question, self.standings.values())

    @property
    def gaps(self) -> list[Gap]:
        return list({gap.problem: gap for comparison in self.comparisons for gap in comparison.gaps}.values())

    @property
    def is_answered(self) -> bool:
        """Tell whether every case could be checked."""
        return not any(map(unanswered_in, self.comparisons))

    def refusal_to_accept(self, force: bool) -> Verdict | None:
        if not self.is_answered or any(gap.kind == "query_not_sent" for gap in self.gaps):
            return "unverified"
        return self.verdict if self.deciding.blocked and not force else None


def judge_run(baseline: Result, standings: list[Standing]) -> Judgement:
    return _judge("run", baseline, standings)


def judge_diff(comparison: Comparison) -> Judgement:
    assert comparison.reference
    return _judge("diff", comparison.reference, [Standing(comparison, comparison, False, [])])


def judge_alone(result: Result, rules: Rules) -> Judgement:
    """Judge a result without a reference, for a command that compares nothing."""
    comparison = compare(None, result, rules)
    return judge_run(result, [Standing(comparison, comparison, False, [])])


def judge_anew(judgement: Judgement, revise: Callable[[Comparison], Comparison]) -> Judgement:
    """Revise the comparison that counts for each version, and decide again."""
    if judgement.question == "diff":
        return judge_diff(revise(judgement.deciding))
    standings = [one._replace(vs_reference=revise(one.vs_reference)) for one in judgement.standings.values()]
    return judge_run(judgement.baseline, standings)


def judge_first_results(judgement: Judgement, rules: Rules) -> Judgement:
    """Give results that have no reference yet the gaps that they would have as their own reference."""
    return judge_anew(
        judgement,
        lambda one: one if one.reference else one.with_gaps(compare(one.candidate, one.candidate, rules).gaps),
    )


def _judge(question: Literal["run", "diff"], baseline: Result, standings: list[Standing]) -> Judgement:
    columns = [standing.result for standing in standings]
    if not any(column is baseline for column in columns):
        columns.insert(0, baseline)
    deciding = worst(_counting(question, standings))
    by_label = {standing.result.side.label: standing for standing in standings}
    return Judgement(question, baseline, by_label, deciding, columns, _rows(standings, columns))


def _counting(question: Literal["run", "diff"], standings: Iterable[Standing]) -> list[Comparison]:
    """Return the comparisons that decide. A draft never decides a run, but a diff that names one asks for it."""
    return [standing.vs_reference for standing in standings if question == "diff" or not standing.is_draft]


def _rows(standings: list[Standing], columns: list[Result]) -> list[Row]:
    vs_baseline = [standing.vs_baseline for standing in standings]
    vs_reference = [standing.vs_reference for standing in standings]
    changes = [change for comparison in vs_baseline + vs_reference for change in comparison.categories]
    critical = {change.name for change in changes if change.critical}
    passing = {name for column in columns for name, tally in column.categories.items() if tally.passed}
    known = {change.name for change in changes if change.known == "failure"} - passing
    below_baseline, below_reference = _regressed_columns(vs_baseline), _regressed_columns(vs_reference)
    return [
        Row(
            name,
            name in critical,
            name in known,
            frozenset(below_baseline.get(name, ())),
            frozenset(below_reference.get(name, ())),
        )
        for name in sorted(columns[-1].categories, key=lambda name: (name not in critical, natural_order(name)))
    ]


def _regressed_columns(comparisons: list[Comparison]) -> dict[str, list[str]]:
    labels: dict[str, list[str]] = {}
    for comparison in comparisons:
        for name in comparison.regressed:
            labels.setdefault(name, []).append(comparison.candidate.side.label)
    return labels
