"""The tool calls of a case on both sides, and where they part."""

import json
from itertools import zip_longest
from typing import Any, NamedTuple

from prompt_regress.domain import Message, Outcome, ToolCall, ToolResult
from prompt_regress.gate.comparison import Comparison
from prompt_regress.reports.suite import SuiteReport
from prompt_regress.reports.terminal import clipped

_AROUND = 4  # calls that are shown before and after the first difference
_LONGEST = 200


class Line(NamedTuple):
    text: str
    differs: bool = False


def spelled(call: ToolCall) -> str:
    """Write a call with its arguments sorted, since their order is no difference."""
    arguments = json.dumps(call.arguments, ensure_ascii=False, sort_keys=True)
    return f"{call.name} {arguments}" if call.arguments else call.name


def first_difference(before: Outcome, after: Outcome) -> int | None:
    pairs = zip_longest(map(spelled, before.calls), map(spelled, after.calls))
    return next((position for position, (old, new) in enumerate(pairs) if old != new), None)


def both_sides(report: SuiteReport, comparison: Comparison, id: str) -> list[tuple[str, list[Line]]]:
    """Return each side's heading and calls, or nothing for a case that is hidden."""
    assert comparison.reference
    results = (comparison.reference, comparison.candidate)
    before, after = (report.shown(result.outcomes[id]) for result in results)
    if not (before.calls or after.calls):
        return []
    position = first_difference(before, after)
    if position is None:
        return [("calls before and now", _lines(after, None, report.options.all))]
    return [
        (f"calls of {result.side.label}", _lines(outcome, position, report.options.all))
        for result, outcome in zip(results, (before, after), strict=True)
    ]


def _lines(outcome: Outcome, position: int | None, in_full: bool) -> list[Line]:
    texts = [clipped(spelled(call), None if in_full else _LONGEST) for call in outcome.calls]
    lines = [Line(text, n == position) for n, text in enumerate(texts)]
    if position == len(lines):
        lines.append(Line("no further call" if lines else "no call", differs=True))
    if in_full:
        return lines
    start, end = max((position or 0) - _AROUND, 0), (position or 0) + _AROUND + 1
    return [Line("...")] * (start > 0) + lines[start:end] + [Line("...")] * (end < len(lines))


def calls_as_json(outcome: Outcome) -> list[dict[str, Any]]:
    results = {one.call_id: one.text for reply in outcome.transcript for step in reply.steps for one in step.results}
    return [
        {"name": name, "arguments": arguments, **({"result": results[id]} if id in results else {})}
        for id, name, arguments in outcome.calls
    ]


def differences_as_json(report: SuiteReport, comparison: Comparison) -> dict[str, Any]:
    """Return both sides' calls for each broken case that has any."""
    found = {}
    for id in filter(comparison.has_calls, comparison.broken):
        assert comparison.reference
        before, after = (report.shown(one.outcomes[id]) for one in (comparison.reference, comparison.candidate))
        if before.calls or after.calls:
            sides = {"baseline": calls_as_json(before), "candidate": calls_as_json(after)}
            found[id] = {**sides, "first_difference": first_difference(before, after)}
    return found


def spelled_message(message: Message) -> str:
    results = (part.text for part in message.parts if isinstance(part, ToolResult))
    files = (f"[{one.media_type} {one.path}]" for one in message.attachments)
    return "\n".join(filter(None, [*files, message.text, *map(spelled, message.calls), *results]))
