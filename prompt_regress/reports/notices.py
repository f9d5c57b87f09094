"""The reports of commands that checked nothing. They are plain lines in every format but JSON."""

from typing import TYPE_CHECKING, Any

from prompt_regress.domain import SOLE_SUITE, Usage
from prompt_regress.formats.amounts import counted
from prompt_regress.gate.comparison import EXIT_CODES, Verdict
from prompt_regress.reports import costs, json, spending
from prompt_regress.reports.report import UNTOUCHED, Format, Report
from prompt_regress.reports.suite import heading
from prompt_regress.reports.terminal import Screen

if TYPE_CHECKING:
    from prompt_regress.engine.findings import Findings, Shard
    from prompt_regress.engine.options import Options


def estimates(by_suite: "dict[str, Findings]") -> Report:
    amounts = {name: spending.spending(findings) for name, findings in by_suite.items()}
    parts = {name: _estimate(findings.usage, amounts[name]) for name, findings in by_suite.items()}
    total = spending.together(list(amounts.values()))
    ending = f"All suites together: {spending.in_words(total)}." if len(parts) > 1 and total[-1].calls else ""
    return of_suites(parts, _notice([ending] if ending else [], {"spending": spending.as_json(total)}))


def _estimate(usage: list[Usage], amounts: spending.Spending) -> Report:
    lines = costs.usage_lines(usage, "to make")
    lines.append(
        f"With the calls to tell harm from chance: {spending.in_words(amounts)}."
        if lines
        else "A simulator costs nothing."
    )
    lines.append("Nothing was called, so there is no verdict. These are estimates.")
    return _notice(lines, {"dry_run": True, "usage": costs.as_json(usage, []), "spending": spending.as_json(amounts)})


def recorded_shard(shard: "Shard") -> Report:
    name = f"{shard.number}/{shard.of}"
    recorded = counted(shard.recorded, "sample")
    ending = f"Shard {name} has recorded {recorded}. For a verdict, gather all shards' files and use `run`."
    lines = [*(gap.problem for gap in shard.gaps), *costs.usage_lines(shard.usage), ending]
    data = {"shard": name, "gaps": json.gaps(shard.gaps), "usage": costs.as_json(shard.usage, [])}
    return _notice(lines, data, exit_code=EXIT_CODES["unverified"] if shard.gaps else 0)


def untouched() -> Report:
    data = {"verdict": "not_compared", "reason": UNTOUCHED, "versions": {}}
    return _notice([UNTOUCHED], data, "not_compared")


def left_to_ci(reasons: list[str], options: "Options") -> Report:
    reason = f"{'; '.join(dict.fromkeys(reasons))}. CI will decide; to know now, run: {options.command('run')}"
    data = {"verdict": "not_compared", "reason": reason, "versions": {}}
    return _notice([f"prompt-regress: NOT COMPARED: {reason}"], data, "not_compared")


def of_suites(notices: dict[str, Report], total: Report | None = None) -> Report:
    if SOLE_SUITE in notices:
        return notices[SOLE_SUITE]

    def render(format: Format, screen: Screen) -> str:
        if format == "json":
            return json.dumps(
                {"suites": {name: notice.data for name, notice in notices.items()}} | (total.data if total else {})
            )
        parts = (f"{heading(name, screen)}\n{notice.render('text', screen)}" for name, notice in notices.items())
        ending = total.render("text", screen) if total else ""
        return (
            "\n".join(filter(None, [*parts, ending]))
            or "No suite has anything to compare, so nothing would be called.\n"
        )

    return Report(None, max((notice.exit_code for notice in notices.values()), default=0), render, is_notice=True)


def _notice(lines: list[str], data: dict[str, Any], verdict: Verdict | None = None, exit_code: int = 0) -> Report:
    def render(format: Format, screen: Screen) -> str:
        return json.dumps(data) if format == "json" else "".join(f"{screen.line(line)}\n" for line in lines)

    return Report(verdict, exit_code, render, is_notice=True)
