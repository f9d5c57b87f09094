"""What changed in the replies: a picture of each shift, the phrases that came and went, and a few pairs."""

from collections import Counter
from collections.abc import Sequence
from math import ceil

from prompt_regress.domain import SHARES
from prompt_regress.formats.amounts import counted, percent
from prompt_regress.gate.comparison import Comparison
from prompt_regress.gate.shifts.changes import Paired, ReplyChanges, Shift, rounded
from prompt_regress.gate.shifts.limits import NAME
from prompt_regress.reports import figures, shifts
from prompt_regress.reports.html.markup import bullets, case_choice, text
from prompt_regress.reports.suite import SuiteReport

# What stands before the judge's reason, and in which tone.
PREFERENCES = {
    "worse": ("judge says worse than before:", "fail"),
    "better": ("judge says better than before:", "pass"),
    "same": ("judge says no worse than before:", ""),
    "split": ("judge contradicts itself, so this counts as neither:", "warn"),
    "swayed": ("counts as worse than before:", "fail"),
    "overruled": ("judge says worse than before:", "overruled"),
}
_DRAWN, _PHRASES, _PAIRS = 9, 3, 3
_EXCERPT = 400  # characters
_BINS = 24


def is_the_news(comparison: Comparison) -> bool:
    """Tell whether the replies have shifted while the scores have nothing to show."""
    has_shifted = comparison.reply_changes and comparison.reply_changes.shifts
    return bool(has_shifted or _past_limits(comparison)) and not (comparison.broken or comparison.fixed)


def _past_limits(comparison: Comparison) -> list[str]:
    return [breach.reason for breach in comparison.breaches if breach.name == NAME]


def replies_markup(report: SuiteReport, comparison: Comparison) -> str:
    changes = comparison.reply_changes
    if not changes or not (changes.changed or changes.shifts):
        return ""
    button = ' <button class="link" data-changed="yes">List the changed replies</button>' if changes.changed else ""
    blocks = (f"<b>Blocks:</b> {text(reason)}." for reason in _past_limits(comparison))
    return (
        f'<div class="reply-changes"><h2>What changed in the replies</h2><p>{shifts.count_line(comparison)}{button}</p>'
        f"{bullets(blocks, 'limits bad')}{_shifts(changes)}{_phrases(report, comparison)}"
        f"{_pairs(report, comparison)}</div>"
    )


def _shifts(changes: ReplyChanges) -> str:
    drawn = "".join(_shift(shift, changes.values_of(shift)) for shift in changes.shifts[:_DRAWN])
    rest = [f"{shift}." for shift in changes.shifts[_DRAWN:]]
    folded = f"<details><summary>{counted(len(rest), 'more shift')}</summary>{bullets(map(text, rest))}</details>"
    return f'<div class="shifts">{drawn}</div>{folded if rest else ""}' if drawn else ""


def _shift(shift: Shift, values: Paired | None) -> str:
    means = shift.before, shift.after
    if shift.trait in SHARES:
        rows = _rows([_bar(share) for share in means], [percent(share) for share in means])
    # A histogram takes values that vary, and that are those behind the means, which fresh samples may have given.
    elif values and len({*values.before, *values.after}) > 2 and values.shift(shift.trait, shift.category) == shift:
        rows = _histograms(shift, values)
    else:
        rows = _rows([_bar(mean / max(means)) for mean in means], [rounded(mean) for mean in means])
    return f'<figure class="shift"><figcaption>{text(str(shift))}</figcaption><div>{rows}</div></figure>'


def _rows(pictures: Sequence[str], amounts: Sequence[str]) -> str:
    rows = zip(("before", "now"), pictures, amounts, strict=True)
    return "".join(f'<small>{side}</small><div class="{side}">{picture}</div><b>{n}</b>' for side, picture, n in rows)


def _bar(share: float) -> str:
    return f'<div class="bar"><div style="width:{share:.1%}"></div></div>'


def _histograms(shift: Shift, values: Paired) -> str:
    """Draw both sides on one scale. The last bin takes the top hundredth, so that one huge reply hides no other."""
    every = sorted([*values.before, *values.after])
    top = max(every[ceil(0.99 * len(every)) - 1], shift.before, shift.after)
    sides = [Counter(min(int(value / top * _BINS), _BINS - 1) for value in side) for side in values]
    tallest = max(max(side.values()) for side in sides)

    def picture(bins: Counter[int]) -> str:
        bars = "".join(f"M{n} 20h.9v-{max(20 * count / tallest, 1):.1f}h-.9z" for n, count in bins.items())
        return f'<svg viewBox="0 0 {_BINS} 20" preserveAspectRatio="none" aria-hidden="true"><path d="{bars}"/></svg>'

    end = rounded(top) + "+" * (every[-1] > top)
    axis = f'<small class="scale"><span>0</span><span>cases by {shift.trait}</span><span>{end}</span></small>'
    means = [f"<small>mean</small> {rounded(mean)}" for mean in (shift.before, shift.after)]
    return _rows([picture(side) for side in sides], means) + axis


def _phrases(report: SuiteReport, comparison: Comparison) -> str:
    lists = "".join(
        f"<figure><figcaption>Phrases that {verb}</figcaption>"
        + bullets(
            (
                f"<q>{text(one.text)}</q> <small>{one.before} to {one.after} of {one.of} replies</small>"
                for one in found
            ),
            verb,
        )
        + "</figure>"
        for verb, found in zip(("came", "went"), shifts.phrases(report, comparison, _PHRASES), strict=True)
        if found
    )
    return f'<div class="phrases">{lists}</div>' if lists else ""


def _pairs(report: SuiteReport, comparison: Comparison) -> str:
    """Broken cases are the greater news, so the pairs are folded above those."""
    pairs = "".join(_pair(report, comparison, one) for one in shifts.most_changed(report, comparison, _PAIRS))
    summary = "<summary>The replies that changed most</summary>"
    return f'<details class="pairs"{"" if comparison.broken else " open"}>{summary}{pairs}</details>' if pairs else ""


def _pair(report: SuiteReport, comparison: Comparison, pair: shifts.Pair) -> str:
    id = pair.after.case.id
    (_, query), *replies = shifts.excerpts(pair, _EXCERPT)[:3]
    columns = "".join(
        f"<div><small>{side}</small><blockquote>{'<br>'.join(map(text, reply.splitlines()))}</blockquote></div>"
        for side, reply in replies
    )
    said = ""
    if found := comparison.preferences.get(id):
        label, tone = PREFERENCES[found.verdict]
        overruled = " <b>A person has overruled that.</b>" if found.verdict == "overruled" else ""
        said = f'<p class="preference {tone}"><b>{label}</b> {text(report.reason_for(comparison, id))}{overruled}</p>'
    name = f'<button class="link" {case_choice(id)}>{text(figures.case_heading(pair.after))}</button>'
    asked = text(" ".join(query.split()))
    return f'<figure class="pair"><p>{name} {asked}</p><div class="replies">{columns}</div>{said}</figure>'
