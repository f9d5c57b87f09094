"""What the page's script needs to show an application's requests."""

from typing import Any

from prompt_regress.analysis.blame.request_edit import RequestChanges
from prompt_regress.domain import App
from prompt_regress.gate.comparison import Comparison
from prompt_regress.gate.steps import AppStep, StepPair, parting, steps_of
from prompt_regress.reports import steps
from prompt_regress.reports.prompt_diff import marked_rewrites
from prompt_regress.reports.suite import SuiteReport


class Runs:
    def __init__(self, report: SuiteReport) -> None:
        self.report = report
        self.texts: dict[str, int] = {}  # each is stored once, since every step of an agent repeats those before it

    def of(self, comparison: Comparison) -> dict[str, Any]:
        """Return the run of each case that does not pass, or that flipped."""
        pairing = steps.pairing_in(comparison)
        changes = RequestChanges(pairing) if pairing else None
        is_app = isinstance(comparison.candidate.side.version.subject, App)  # other code never sees the reply
        flipped, runs = {*comparison.broken, *comparison.fixed}, dict[str, Any]()
        for id, outcome in comparison.candidate.outcomes.items():
            if outcome.status == "pass" and id not in flipped:
                continue
            if changes and (pairs := steps.shown_pairs(self.report, pairing, id)):
                is_alike = not any(map(steps.difference, pairs))
                runs[id] = {
                    "steps": [self._step(pair, steps.difference(pair), *pair) for pair in pairs],
                    "parting": parting(pairs),
                    "changed": marked_rewrites(changes.of([id])),
                    "byCode": is_app and is_alike and id in flipped,
                }
            elif own := steps_of(self.report.shown(outcome)):
                runs[id] = {"steps": [self._step(StepPair(None, one), "", one) for one in own], "changed": []}
        return runs

    def _step(self, pair: StepPair, difference: str, *sides: AppStep | None) -> dict[str, Any]:
        return {"title": steps.title(pair.step), "difference": difference, "sides": list(map(self._side, sides))}

    def _side(self, step: AppStep | None) -> dict[str, list[int]] | None:
        if not step:
            return None
        system = [f"[system]\n{step.sent.system}"] if step.sent.system else []
        request = [*system, *step.sent.parts, f"[params]\n{step.sent.settings}"]
        parts = {"request": request, "reply": [step.reply] if step.reply else []}
        return {name: [self.texts.setdefault(one, len(self.texts)) for one in texts] for name, texts in parts.items()}
