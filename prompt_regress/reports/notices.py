"""The reports of commands that checked nothing. They are plain lines in every format but JSON."""

from typing import TYPE_CHECKING, Any

from prompt_regress.domain import SOLE_SUITE, Usage
from prompt_regress.gate.comparison import EXIT_CODES, Verdict
from prompt_regress.reports import costs, json, sentences
from prompt_regress.reports.report import Format, Report
from prompt_regress.reports.suite import heading
from prompt_regress.reports.terminal import Screen

if TYPE_CHECKING:
    from prompt_regress.engine.findings import Shard


def estimates(by_suite: dict[str, list[Usage]]) -> Report:
    return of_suites({name: _estimate(usage) for name, usage in by_suite.items()})


def _estimate(usage: list[Usage]) -> Report:
    return _notice(sentences.estimate(usage), {"dry_run": True, "usage": costs.as_json(usage, [])})


def recorded_shard(shard: "Shard") -> Report:
    name = f"{shard.number}/{shard.of}"
    lines = [gap.problem for gap in shard.gaps] + sentences.recorded_shard(name, shard.recorded, shard.usage)
    data = {"shard": name, "gaps": json.gaps(shard.gaps), "usage": costs.as_json(shard.usage, [])}
    return _notice(lines, data, exit_code=EXIT_CODES["unverified"] if shard.gaps else 0)


def untouched() -> Report:
    data = {"verdict": "not_compared", "reason": sentences.UNTOUCHED, "versions": {}}
    return _notice([sentences.UNTOUCHED], data, "not_compared")


def of_suites(notices: dict[str, Report]) -> Report:
    if SOLE_SUITE in notices:
        return notices[SOLE_SUITE]

    def render(format: Format, screen: Screen) -> str:
        if format == "json":
            return json.dumps({"suites": {name: notice.data for name, notice in notices.items()}})
        parts = (f"{heading(name, screen)}\n{notice.render('text', screen)}" for name, notice in notices.items())
        return "\n".join(parts) or "No suite has anything to compare, so nothing would be called.\n"

    return Report(None, max((notice.exit_code for notice in notices.values()), default=0), render, is_notice=True)


def _notice(lines: list[str], data: dict[str, Any], verdict: Verdict | None = None, exit_code: int = 0) -> Report:
    def render(format: Format, screen: Screen) -> str:
        return json.dumps(data) if format == "json" else "".join(f"{screen.line(line)}\n" for line in lines)

    return Report(verdict, exit_code, render, is_notice=True)
