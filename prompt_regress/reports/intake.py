"""What `import` and `audit` did and found."""

from collections import Counter
from collections.abc import Iterator
from json import dumps
from typing import Any

from prompt_regress.formats.amounts import counted, listed, percent
from prompt_regress.gate.sampling.statistics import interval
from prompt_regress.intake.auditing import Audit, Share
from prompt_regress.intake.log_file import LogFile
from prompt_regress.intake.new_cases import NewCases
from prompt_regress.intake.promptfoo import Losses
from prompt_regress.reports import costs, json
from prompt_regress.reports.terminal import Screen, join_blocks

_MAX_REASONS = 12
_FAILURES = 5


def size(log: LogFile) -> str:
    return counted(log.lines, "line" if log.is_json_lines else "record")


def left_out(log: LogFile) -> Iterator[str]:
    for reason, count in log.left_out.most_common(_MAX_REASONS):
        yield f"Left out: {count:,} {reason} (first on line {log.first_lines[reason]:,})."
    if rest := sum(count for _, count in log.left_out.most_common()[_MAX_REASONS:]):
        yield f"Left out: {rest:,} for other reasons."


def how_to_map(log: LogFile) -> str:
    fields = f" The first record has the fields {listed(log.first_fields, 12)}." if log.first_fields else ""
    return f"Name the fields to read, with --map query=FIELD and --map reply=FIELD.{fields}"


def not_carried_over(losses: Losses) -> Iterator[str]:
    for what, tests in losses.items():
        yield f"Not carried over: {what}" + (
            f" ({'; '.join(list(dict.fromkeys(tests))[:3])}; {len(tests):,} in all)." if tests else "."
        )


def lacking_params(params: dict[str, Any]) -> list[str]:
    advice = "The logged requests have params that your target lacks. For the same replies, add to its table:"
    return [advice, params_line(params)]


def params_line(params: dict[str, Any]) -> str:
    return f"params = {_as_toml(params)}"


def _as_toml(value: Any) -> str:
    if isinstance(value, dict):
        keys = {key: key if key.isascii() and key.isidentifier() else _as_toml(key) for key in value}
        return (
            f"{{ {', '.join(f'{keys[key]} = {_as_toml(item)}' for key, item in value.items() if item is not None)} }}"
        )
    return f"[{', '.join(map(_as_toml, value))}]" if isinstance(value, list) else dumps(value, ensure_ascii=False)


def added(new: NewCases) -> str:
    if not new.entries:
        return "Added no case."
    categories = Counter(str(entry["category"]) for entry in new.entries if "category" in entry)
    where = (
        f", in {counted(len(categories), 'category', 'categories')} ({listed(sorted(categories), 5)})"
        if categories
        else ""
    )
    skipped = sum("skip" in entry for entry in new.entries)
    but = f" Skipped until you give them checks that are whole: {skipped:,}." if skipped else ""
    return f"Added {counted(len(new.entries), 'case')} to {new.file}{where}.{but}"


def audit_as_text(found: Audit, by: str | None, show_all: bool, screen: Screen) -> str:
    rows = [[by or "", "replies", "checked", "pass", "95% interval"]]
    rows += [_row(name, share) for name, share in (*found.groups.items(), ("all", found.overall))]
    failed = [one for one in found.checked if one.outcome.status == "fail"]
    lines = []
    for one in failed if show_all else failed[:_FAILURES]:
        lines += screen.wrap(f"line {one.line}  {one.outcome.case.query[:200]}", hang=4)
        for failure in one.outcome.failures:
            lines += screen.wrap(f"{failure.check}: {failure.message}", "removed", indent=2)
    if not show_all and failed[_FAILURES:]:
        lines += screen.wrap(f"... and {len(failed) - _FAILURES:,} more (--all shows them)", "faint")
    errors = Counter(one.outcome.failures[-1].message for one in found.checked if one.outcome.status == "error")
    return join_blocks(
        [
            screen.wrap(f"{found.log.path.name}: {size(found.log)}", "strong"),
            lines,
            screen.paragraphs([*left_out(found.log), *costs.usage_lines(found.usage)], "faint"),
            screen.paragraphs(
                (f"{count:,} could not be checked: {why}" for why, count in errors.most_common(3)), "warn"
            ),
            screen.table(rows),
        ]
    )


def _row(name: str, share: Share) -> list[str]:
    figures = _figures(share)
    if not figures["checked"]:
        return [name[:60], f"{share.replies:,}", "0", "", ""]
    spread = " to ".join(map(percent, figures["interval"]))
    return [name[:60], f"{share.replies:,}", f"{figures['checked']:,}", percent(figures["share"]), spread]


def _figures(share: Share) -> dict[str, Any]:
    passed, errors, total = share.sample
    checked = total - errors
    return {
        "replies": share.replies,
        "checked": checked,
        "passed": passed,
        "errors": errors,
        "share": round(passed / checked, 4) if checked else None,
        "interval": [round(end, 4) for end in interval(passed, checked)] if checked else None,
    }


def audit_as_json(found: Audit, saved: int) -> str:
    failures = [
        {
            "line": one.line,
            "query": one.outcome.case.query,
            "reply": one.outcome.reply,
            "failures": [{"check": failure.check, "message": failure.message} for failure in one.outcome.failures],
        }
        for one in found.checked
        if one.outcome.status == "fail"
    ]
    return json.dumps(
        {
            **_figures(found.overall),
            "groups": {name: _figures(share) for name, share in found.groups.items()},
            "failed": failures,
            "lines": found.log.lines,
            "left_out": found.log.left_out,
            "saved": saved,
            "usage": costs.as_json(found.usage, []),
        }
    )
