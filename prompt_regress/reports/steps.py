"""The steps of an application's two runs of a case, in words."""

from prompt_regress.domain import Code
from prompt_regress.formats.values import shared_start
from prompt_regress.gate.comparison import Comparison
from prompt_regress.gate.steps import AppStep, Pairing, StepPair, parting
from prompt_regress.reports.suite import SuiteReport
from prompt_regress.reports.terminal import clipped

_LONGEST = 100  # characters of a quoted text
_MOST_LONE_STEPS = 3


def pairing_in(comparison: Comparison) -> Pairing | None:
    is_code = isinstance(comparison.candidate.side.version.subject, Code)
    return Pairing(comparison) if comparison.reference and is_code else None


def shown_pairs(report: SuiteReport, pairing: Pairing | None, id: str) -> list[StepPair]:
    """Return nothing for a case that is hidden, or that one side did not answer."""
    outcomes = [result.outcomes.get(id) for result in (pairing.reference, pairing.candidate)] if pairing else []
    is_shown = all(one and one.is_answered and report.shown(one) is one for one in outcomes)
    return pairing.of(id) if pairing and is_shown else []


def title(step: AppStep) -> str:
    first_line = step.prompt.strip().partition("\n")[0]
    return f"step {step.number} ({clipped(first_line, 50)})" if first_line else f"step {step.number}"


def difference(pair: StepPair) -> str:
    """Say how a step differs, or else return nothing."""
    old, new = pair
    if not (old and new):
        return "this step is new" if new else "this step no longer runs"
    sent = "a tool's result" if old.results != new.results else "" if pair.has_same_request else "the request"
    names = list(filter(None, [sent, "" if pair.has_same_reply else "the reply"]))
    return f"{' and '.join(names)} {'differ' if len(names) > 1 else 'differs'}" if names else ""


def step_lines(report: SuiteReport, pairing: Pairing | None, id: str) -> list[str]:
    """Tell where two runs of several steps part, and which steps only one of them has."""
    pairs = shown_pairs(report, pairing, id)
    if len(pairs) < 2 or (position := parting(pairs)) is None:
        return []
    old, new = first = pairs[position]
    lines = [f"the runs part at {title(first.step)}: {difference(first)}"]
    if old and new:
        from prompt_regress.analysis.blame.edit import align_replacing  # a prompt's report never needs it

        for name, was, now in zip(("request", "reply"), _texts(old), _texts(new), strict=True):
            both = align_replacing(was.split("\n"), now.split("\n")) if was != now else ()
            if found := next(((a or "", b or "") for a, b in both if (a or "") != (b or "")), None):
                start = max(shared_start(*found) - _LONGEST // 2, 0)
                before, after = (f'"{clipped(line[start:], _LONGEST)}"' if line else "nothing" for line in found)
                lines.append(f"{name}: {before} before, {after} now")
    lone = [f"{title(pair.step)}: {difference(pair)}" for pair in pairs[position + 1 :] if not all(pair)]
    shown = lone[: report.most(_MOST_LONE_STEPS)]
    return lines + shown + ["..."] * (len(shown) < len(lone))


def _texts(step: AppStep) -> tuple[str, str]:
    return "\n".join((step.sent.system, step.sent.rest, step.sent.settings)), step.reply
