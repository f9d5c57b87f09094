"""What the reports call sides, targets and comparisons."""

from prompt_regress.domain import (
    AcceptedSide,
    App,
    BaseSide,
    Code,
    Filter,
    Side,
    Target,
    Version,
)
from prompt_regress.formats.amounts import counted, listed
from prompt_regress.gate.comparison import Comparison
from prompt_regress.project.prompts.versions import CURRENT
from prompt_regress.reports.suite import SuiteReport


def closed(text: str) -> str:
    return text if text.endswith((".", "!", "?")) else f"{text}."


def capital(name: str) -> str:
    return name.capitalize() if name.startswith("the ") else name


def cut(items: list[str], most: int | None) -> str:
    is_cut = most is not None and len(items) > most
    return f"{listed(items, most)} (--all shows them)" if is_cut else listed(items)


def answerer(target: Target) -> str:
    if target.can.is_simulated:
        return "a simulator, not a model"
    model = target.settings.get("model", "")
    return f"{target.name} ({model})" if model and not target.name.endswith(f":{model}") else target.name


def answerer_of(side: Side) -> str:
    target = side.target
    if not isinstance(side.version.subject, App):
        return answerer(target)
    if target.override:
        return f"the app on {answerer(target)}, which overrides the app's own model and params"
    return f"the app on {answerer(target) if target.can.is_simulated else target.name}"


def named(side: Side) -> str:
    """Return the side's label, or a plain noun for an app or a prompt in code, which the user has not named."""
    if side.label != CURRENT:
        return side.label
    return "the app" if isinstance(side.version.subject, App) else "the prompt"


def pairing(comparison: Comparison) -> str:
    name = named(comparison.candidate.side)
    if not comparison.reference:
        return name
    if _is_since_accepted(comparison):
        return f"{name} against its last accepted results"
    if isinstance(comparison.reference.side, BaseSide) and comparison.candidate.side.label == CURRENT:
        name = "this change"
    old = comparison.reference.side.label.replace(f"{CURRENT} as accepted", "the results accepted")
    return f"{name} against {old.removesuffix(f':{CURRENT}')}"


def _is_since_accepted(comparison: Comparison) -> bool:
    old = comparison.reference.side.label if comparison.reference else ""
    return old == f"{comparison.candidate.side.version.name} as accepted"


def is_against_own(comparison: Comparison) -> bool:
    old = comparison.reference.side if comparison.reference else None
    return isinstance(old, AcceptedSide) and old.version.name == comparison.candidate.side.version.name


def headings(comparison: Comparison) -> tuple[str, str]:
    """Name the columns of a comparison."""
    assert comparison.reference
    old, new = comparison.reference.side.label, comparison.candidate.side.label
    if new != CURRENT:
        return old, new
    return "before" if old == f"{CURRENT} as accepted" else old.removesuffix(f":{CURRENT}"), "now"


def outcome_of(comparison: Comparison) -> str:
    """Say what was compared and, for an edit since the accepted results, how it went."""
    name = named(comparison.candidate.side)
    if _is_since_accepted(comparison) and comparison.blocked:
        return f"{name} got worse since its last accepted results"
    if _is_since_accepted(comparison) and comparison.verdict == "pass":
        return f"no regression in {name} since its last accepted results"
    return pairing(comparison)


def scope(report: SuiteReport) -> str:
    """Say how many cases were run, and who answered them."""
    selection = report.selection
    parts = [counted(len(selection.cases), "case")]
    if selection.filter:
        kind = "a sample" if selection.filter.sample else "filtered"
        parts = [f"{len(selection.cases):,} of {counted(selection.available, 'case')} ({kind})"]
    if unreviewed := selection.unreviewed:
        parts.append(f"{len(unreviewed):,} of them unreviewed")
    if selection.skipped:
        parts.append(f"{len(selection.skipped):,} skipped")
    if selection.held_out:
        parts.append(f"{selection.held_out:,} held out and not used")
    answerers = dict.fromkeys(answerer_of(result.side) for result in report.columns)
    return f"{', '.join(parts)}, answered by {' and by '.join(answerers)}"


def changed_place(version: Version) -> str:
    """Name where a version's lines stand, which for an application may be any of its files."""
    return f"the requests of {version.file}" if isinstance(version.subject, Code) else version.file


def extent(chosen: Filter) -> str:
    """Return the words that keep a filtered pass from reading as a whole one."""
    return f", on {'a sample' if chosen.sample else 'the selected cases'}" if chosen else ""
