"""The report on a change that touches no suite."""

from typing import Any

from prompt_regress.engine.base import Base
from prompt_regress.engine.options import Options
from prompt_regress.engine.work import Work
from prompt_regress.reports import costs, json
from prompt_regress.reports.markdown import escape
from prompt_regress.reports.overview import Line, Overview
from prompt_regress.reports.report import Format, Report
from prompt_regress.reports.terminal import Screen
from prompt_regress.reports.work import overview_report


def nothing_touched(work: Work, base: Base, options: Options) -> Report:
    reason = f"No prompt, code, case or rule under test differs from {base.label}, so no case had to be run."
    as_a_table = overview_report(Overview([Line("this change", "pass", reason)], options))
    parts: dict[str, Any] = {"left_out": list(work.names), "suites": {}} if work.has_suites else {"versions": {}}
    data = {"verdict": "pass", "reason": reason, "gaps": [], "approved": [], **parts, "usage": costs.as_json([], [])}

    def render(format: Format, screen: Screen) -> str:
        own = {
            "json": json.dumps(data),
            "markdown": f"### PASS: {escape(reason)}\n",
            "text": screen.line(f"PASS: {reason}", "good") + "\n",
        }
        return own.get(format) or as_a_table.render(format, screen)

    return Report("pass", 0, render)
