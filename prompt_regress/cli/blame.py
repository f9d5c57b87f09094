"""Find the lines of an edit that broke each category's cases. No prompt file is changed.

Exits with 0 if every cause was found or nothing regressed, and with 3 otherwise.

examples:
  prompt-regress blame                        what ships, as accepted, against itself now
  prompt-regress blame v1 v4
  prompt-regress blame v1 --max-calls 300     v1 as accepted against v1 now
"""

from argparse import ArgumentParser, Namespace
from typing import NamedTuple

from prompt_regress.analysis.blame import blame
from prompt_regress.cli import console, flags
from prompt_regress.cli.publish import publish_parts
from prompt_regress.engine.opening import Task, open_work
from prompt_regress.engine.options import Options
from prompt_regress.engine.sides import NothingToCompare, open_on_sides, pair_at, with_sides_only
from prompt_regress.gate.comparison import EXIT_CODES, Verdict, severity
from prompt_regress.gate.judgement import judge_diff
from prompt_regress.reports import json
from prompt_regress.reports.blame import render_json, render_text
from prompt_regress.reports.suite import SuiteReport


def configure(parser: ArgumentParser) -> None:
    flags.add_sides(parser)
    parser.add_argument("--format", choices=("text", "json"), default="text")
    flags.add_calls(parser)
    flags.add_selection(parser)
    flags.add_rules(parser)


def execute(options: Options, arguments: Namespace) -> int:
    work = with_sides_only(open_work(flags.with_sides(options, arguments), console.LISTENER))
    parts = {}
    for task in work.tasks:
        with task.named_in_errors():
            try:
                parts[task.name] = _blame(task, arguments.format)
            except NothingToCompare as error:
                if len(work.tasks) == 1:
                    raise
                parts[task.name] = _not_compared(error.message, arguments.format)
    verdict = max((part.verdict for part in parts.values()), key=severity)
    publish_parts({name: part.output for name, part in parts.items()}, arguments.format, {"verdict": verdict})
    return 0 if all(part.is_complete for part in parts.values()) else EXIT_CODES["unverified"]


class _Part(NamedTuple):
    output: str
    verdict: Verdict
    is_complete: bool


def _blame(task: Task, format: str) -> _Part:
    engine, addresses = open_on_sides(task, console.LISTENER, with_holdout=False)
    with engine:
        comparison = engine.diff(*pair_at(addresses, engine))
        found = blame(comparison, engine)
        report = SuiteReport(engine.findings(judge_diff(comparison)), task.options, "blame")
    output = render_json(report, found) if format == "json" else render_text(report, found, console.screen())
    return _Part(output, comparison.verdict, found.complete)


def _not_compared(reason: str, format: str) -> _Part:
    sentence = f"{reason}, so it was not run."
    data = {"verdict": "not_compared", "reason": sentence, "categories": {}}
    return _Part(json.dumps(data) if format == "json" else f"{console.screen().line(sentence)}\n", "not_compared", True)
