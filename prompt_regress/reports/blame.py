"""What `blame` found, for the terminal and as JSON."""

import io
from difflib import diff_bytes, unified_diff
from typing import Any

from prompt_regress.analysis.blame.edit import Change
from prompt_regress.analysis.blame.fixing import Fix
from prompt_regress.analysis.blame.losses import BLOCKING, Effect
from prompt_regress.analysis.blame.patching import followed
from prompt_regress.analysis.blame.search import Blame, Cause
from prompt_regress.domain import LiveSide
from prompt_regress.files.tree import Tree
from prompt_regress.formats.amounts import counted, listed
from prompt_regress.gate.comparison import Comparison
from prompt_regress.project.prompts.versions import CURRENT
from prompt_regress.reports import figures, json, naming, next_steps, remarks, sentences
from prompt_regress.reports.suite import SuiteReport
from prompt_regress.reports.terminal import Screen, join_blocks

_EFFECTS: dict[Effect, str] = {
    "adds": "which adds to the fall of the overall score",
    "left": "which may block once the rest is mended",
    "warns": "which does not block",
    "tolerated": "which does not block",
}
_SINCE_ANCHOR = (
    "Smaller losses have added up since an earlier, better state (the anchor), "
    "so every line that changed since then is a suspect."
)


def render_text(report: SuiteReport, blame: Blame, screen: Screen, ending: list[str] | None = None) -> str:
    file = blame.comparison.candidate.side.version.file
    effort = f"{counted(blame.changes, 'change')}, {counted(blame.prompts_tried, 'trial prompt')}"
    return join_blocks(
        [
            screen.wrap(f"{naming.pairing(blame.comparison)}: {naming.scope(report)}; {effort}", "strong"),
            screen.wrap(_SINCE_ANCHOR, hang=0) if blame.is_since_anchor else [],
            *(_cause(category, cause, file, screen) for category, cause in blame.causes.items()),
            screen.paragraphs(remarks.footnotes(report), "faint"),
            [line for gap in blame.gaps for line in next_steps.gap_advice(report, gap).lines(screen, "warn")],
            ending or _offer(report, blame, screen) + _ending(blame, screen),
        ]
    )


def _cause(category: str, cause: Cause, file: str, screen: Screen) -> list[str]:
    if cause.missed:
        return screen.wrap(f"{category}: not found: {cause.not_found}.", "warn")
    if cause.changed_code:
        why = "the requests are the same as before, so the code is the cause"
        return screen.wrap(f"{category}: {why}. Changed: {listed(cause.changed_code, 10)}", "strong")
    if cause.not_found:
        return screen.wrap(f"{category}: {_effect(cause)}; no line is blamed: {cause.not_found}.", "faint")
    several = sum(map(len, cause.culprits)) > 1
    files = {change.file or file for group in cause.culprits for change in group}
    where = f" of {min(files)}" if len(files) == 1 else ""
    lines = screen.wrap(f"{category} broke because of {'these lines' if several else 'this line'}{where}:", "strong")
    indent = 4 if several else 2
    for number, group in enumerate(cause.culprits):
        if several:
            how = "only together" if len(group) > 1 else "by itself"
            lines += screen.wrap(f"{'and, ' if number else ''}{how}:", "faint", indent=2)
        for change in group:
            place = _place(change) if where else f"{change.file or file}, {_place(change)}"
            lines += screen.wrap(f"{place}: {change.text or '(a blank line)'}", "removed", indent=indent)
            if change.kind == "reworded":
                lines += screen.wrap(f"was: {change.old}", "faint", indent=indent + 2)
    untried = cause.broken - cause.tried
    lines += screen.wrap(
        f"Without {'these changes' if several else 'this change'}, {cause.mended} of {cause.tried} broken cases "
        f"pass again{f' ({untried} more set aside as flaky or not needed)' if untried else ''}.",
        indent=2,
    )
    return lines if cause.effect == "blocks" else lines + screen.wrap(f"{_effect(cause)}.", indent=2)


def _effect(cause: Cause) -> str:
    return f"{counted(cause.broken, 'case')} broke, {_EFFECTS[cause.effect]}"


def _place(change: Change) -> str:
    return f"line {change.line}, {change.kind}" if change.line else change.kind


def _ending(blame: Blame, screen: Screen) -> list[str]:
    without = blame.without
    if without:
        tone = figures.TONES[without.verdict]
        undone = {step for category in blame.undone for step in blame.causes[category].steps}
        is_all = all(cause.steps <= undone for cause in blame.causes.values())
        lines = "them" if is_all else f"what broke {listed(blame.undone, 3)}"
        return [
            *screen.wrap(f"Tried without {lines}: {sentences.reason(without)}", hang=0),
            screen.line(_verdict_without(without, blame.held_out), tone),
        ]
    if blame.complete:
        extent = " in the cases that are not held out" if blame.held_out else ""
        ending = f"No category regressed{extent}, so no line is to blame."
        if blame.comparison.regressed:
            ending = "No line was shown to be guilty."
        if any(breach.name == "max_change" for breach in blame.comparison.breaches):
            ending = "Only checks that broke can be traced to a line. `diff` shows the changed lines and replies."
        return [*screen.wrap(sentences.reason(blame.comparison), hang=0), ending]
    return [screen.line("The guilty line was not found.", "warn")]


def _offer(report: SuiteReport, blame: Blame, screen: Screen) -> list[str]:
    if not (blame.without and blame.comparison.blocked and isinstance(blame.comparison.candidate.side, LiveSide)):
        return []
    return [
        screen.line(f"To undo what is needed: {report.command('blame', *report.options.recording_flags(), '--fix')}")
    ]


def fix_ending(report: SuiteReport, fix: Fix, is_written: bool, screen: Screen) -> list[str]:
    checked, lines = fix.checked, []
    if not (fix.undone or fix.why_not):
        return [*screen.wrap(sentences.reason(checked), hang=0), "Nothing blocks, so there is nothing to fix."]
    if fix.undone:
        verb = "Undid" if fix.contents and is_written else "Tried without"
        lines = screen.wrap(f"{verb} {counted(len(fix.undone), 'change')}:", "strong")
    for change in fix.undone:
        lines += screen.wrap(f"{_place(change)}: {change.text or '(a blank line)'}", indent=2)
    lines += [line for gap in checked.gaps for line in next_steps.gap_advice(report, gap).lines(screen, "warn")]
    lines += screen.paragraphs(remarks.notes(checked), "warn")
    lines += screen.wrap(
        f"On all {counted(len(checked.candidate.outcomes), 'case')}: {sentences.reason(checked)}", hang=0
    )
    if fix.why_not:
        return [*lines, screen.line(f"Nothing was written, since {fix.why_not}.", "warn")]
    written = (
        f" Wrote {listed(fix.contents)}. Next: {report.command(report.options.after_an_edit)}" if is_written else ""
    )
    verdict = f"{figures.title(checked.verdict)}: {naming.outcome_of(checked)}.{written}"
    return [*lines, screen.line(verdict, figures.TONES[checked.verdict])]


def as_patch(fix: Fix, tree: Tree) -> bytes:
    """Render a fix for `git apply` or `patch -p1` in the project's folder."""
    patch = b""
    for file, content in fix.contents.items():
        old, new = (io.BytesIO(one).readlines() for one in (tree.read(file), content))
        path = followed(tree.root, file)
        name = (f"{path}\t" if " " in path else path).encode()
        for line in diff_bytes(unified_diff, old, new, b"a/" + name, b"b/" + name):
            patch += line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
    return patch


def _verdict_without(without: Comparison, held_out: int) -> str:
    label = without.candidate.side.label.replace(f"{CURRENT} without the", "The edit without the")
    if without.verdict == "pass":
        cases = counted(len(without.candidate.outcomes), "case")
        return f"{label} would pass on all {cases}{' that are not held out' if held_out else ''}."
    return f"{label} would {'still' if without.blocked else 'not be blocked, but'} be {figures.title(without.verdict)}."


def render_json(report: SuiteReport, blame: Blame, fix: Fix | None) -> str:
    without = blame.without
    return json.dumps(
        {
            "verdict": blame.comparison.verdict,
            "target": blame.comparison.candidate.side.target.name,
            "file": blame.comparison.candidate.side.version.file,
            "since_anchor": blame.is_since_anchor,
            "changes": blame.changes,
            "trial_prompts": blame.prompts_tried,
            "categories": {category: _cause_json(cause) for category, cause in blame.causes.items()},
            "without": without
            and {"verdict": without.verdict, "blocking": list(without.blocking), "undone": blame.undone},
            **({"fix": _fix_json(fix)} if fix else {}),
            "gaps": json.gaps(blame.gaps),
            "usage": json.usage(report),
        }
    )


def _cause_json(cause: Cause) -> dict[str, Any]:
    return {
        "lines": [change.text for change in dict.fromkeys(change for group in cause.culprits for change in group)],
        "culprits": [list(map(_change_json, group)) for group in cause.culprits],
        "broken": cause.broken,
        "tried": cause.tried,
        "mended": cause.mended,
        "changed_code": cause.changed_code,
        "not_found": cause.not_found or None,
        "blocks": cause.effect in BLOCKING,
    }


def _change_json(change: Change) -> dict[str, Any]:
    place = {"line": change.line or None, "file": change.file or None}
    return {"kind": change.kind, "old": change.old, "new": change.new, **place}


def _fix_json(fix: Fix) -> dict[str, Any]:
    return {
        "verdict": fix.checked.verdict,
        "passed": fix.checked.after.passed,
        "total": fix.checked.after.total,
        "undone": list(map(_change_json, fix.undone)),
        "files": list(fix.contents),
        "why_not": fix.why_not or None,
    }
