"""Find the lines of an edit that broke each category's cases. Only --fix changes a file.

Exits with 0 if every cause was found or nothing regressed, and with 3 otherwise.
With --fix or --patch, it exits with 0 if the result passes.

examples:
  prompt-regress blame                        the version in use against its last accepted results
  prompt-regress blame v1 v4 --fix
  prompt-regress blame v1 --max-calls 300     v1 against its last accepted results
"""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from typing import NamedTuple

from prompt_regress.analysis.blame.fixing import fix
from prompt_regress.analysis.blame.origin import true_reference
from prompt_regress.analysis.blame.patching import holders
from prompt_regress.analysis.blame.search import blame
from prompt_regress.cli import console, flags
from prompt_regress.cli.publish import publish_parts
from prompt_regress.domain import AcceptedSide, LiveSide, Side
from prompt_regress.engine.addresses import NothingToCompare, open_on_sides, pair_at, with_sides_only
from prompt_regress.engine.engine import Engine
from prompt_regress.engine.forecast import to_confirm
from prompt_regress.engine.options import Options
from prompt_regress.engine.unsent import as_fixed
from prompt_regress.engine.work import Task, open_work
from prompt_regress.errors import UserError
from prompt_regress.files.tree import WatchedTree
from prompt_regress.files.writing import write_atomically
from prompt_regress.formats.amounts import listed
from prompt_regress.gate.comparison import EXIT_CODES, Verdict, severity
from prompt_regress.gate.verdict import judge_diff
from prompt_regress.project.load import load_suite
from prompt_regress.reports import json
from prompt_regress.reports.blame import as_patch, fix_ending, render_json, render_text
from prompt_regress.reports.spending import in_samples
from prompt_regress.reports.suite import SuiteReport
from prompt_regress.store import FOLDER


def configure(parser: ArgumentParser) -> None:
    flags.add_sides(parser)
    parser.add_argument("--format", choices=("text", "json"), default="text")
    mending = parser.add_mutually_exclusive_group()
    mending.add_argument("--fix", action="store_true", help="undo the fewest changes for B to pass, in its source")
    mending.add_argument("--patch", action="store_true", help="print that as a patch, and change nothing")
    flags.add_calls(parser)
    flags.add_base(parser)
    flags.add_selection(parser)
    flags.add_rules(parser)


def execute(options: Options, arguments: Namespace) -> int:
    if arguments.patch and arguments.format == "json":
        raise UserError("--patch and --format json both want stdout", "Use one of them.")
    work = with_sides_only(open_work(flags.with_sides(options, arguments), console.LISTENER))
    parts = {}
    for task in work.tasks:
        with task.named_in_errors():
            try:
                parts[task.name] = _blame(task, [other for other in work.tasks if other is not task], arguments)
            except NothingToCompare as error:
                if len(work.tasks) == 1:
                    raise
                parts[task.name] = _not_compared(error.message, arguments.format)
    verdict = max((part.verdict for part in parts.values()), key=severity)
    if arguments.patch:
        console.write(sys.stderr, "\n".join(part.output for part in parts.values()))
        console.write(sys.stdout, b"".join(part.patch for part in parts.values()).decode(), "utf-8")
    else:
        publish_parts({name: part.output for name, part in parts.items()}, arguments.format, {"verdict": verdict})
    return 0 if all(part.is_complete for part in parts.values()) else EXIT_CODES["unverified"]


class _Part(NamedTuple):
    output: str
    verdict: Verdict
    is_complete: bool
    patch: bytes = b""


def _blame(task: Task, others: list[Task], arguments: Namespace) -> _Part:
    if arguments.fix and task.name:  # an earlier suite's fix may have changed a file that this one reads
        task = task._replace(suite=load_suite(task.suite.tree, [], task.name))
    engine, addresses = open_on_sides(task, console.LISTENER, with_holdout=False)
    wants_fix, tree, screen = arguments.fix or arguments.patch, task.suite.tree, console.screen()
    with engine:
        old, new = pair_at(addresses, engine)
        if wants_fix and not isinstance(new, LiveSide):
            raise UserError(f"{new.label} is in the past, so it cannot be fixed", "Name a version of today second.")
        watched = WatchedTree(tree.root, FOLDER)
        for file in holders(task.suite, new.version, None) if wants_fix else ():
            watched.note(file)
        _announce(engine, old, new)
        comparison = engine.diff(old, new)
        anchor = comparison.blocking_anchor
        if anchor and anchor.reference:
            old, comparison = anchor.reference.side, anchor
        elif origin := true_reference(comparison, engine):
            old, comparison = origin, engine.diff(origin, new)
        found = replace(blame(comparison, engine), is_since_anchor=anchor is not None)
        mended = fix(found, engine) if wants_fix else None
        if mended and not mended.why_not:
            mended = replace(mended, checked=as_fixed(task, mended.checked, mended.contents, others))
        report = SuiteReport(engine.findings(judge_diff(found.comparison)), task.options, "blame")
    if mended and mended.undone:
        # The fix was made for the files as they were, and must not overwrite what someone has saved since.
        relevant = {*holders(task.suite, new.version, old.version.subject), *mended.contents}
        if saved := sorted(watched.changed() & relevant):
            mended = replace(mended, contents={}, why_not=f"{listed(saved)} changed meanwhile. Run this again")
    patch = as_patch(mended, tree) if mended else b""
    if mended and arguments.fix:
        for file, content in mended.contents.items():
            write_atomically(tree.root / file, [content])
    if arguments.format == "json":
        output = render_json(report, found, mended)
    else:
        output = render_text(
            report, found, screen, fix_ending(report, mended, arguments.fix, screen) if mended else None
        )
    is_complete = not mended.why_not and mended.checked.verdict == "pass" if mended else found.complete
    return _Part(output, found.comparison.verdict, is_complete, patch)


def _announce(engine: Engine, old: Side, new: Side) -> None:
    if engine.options.mode.calls and not new.target.can.is_simulated:
        least = len(engine.selection.cases) * engine.runner.repeat * (1 if isinstance(old, AcceptedSide) else 2)
        comparing = in_samples(least, to_confirm(old, new, engine.references, engine.rules))
        search = "The search for causes comes on top; max_calls and max_cost limit both."
        console.note(f"Comparing takes {comparing} {search}", "faint")


def _not_compared(reason: str, format: str) -> _Part:
    sentence = f"{reason}, so it was not run."
    data = {"verdict": "not_compared", "reason": sentence, "categories": {}}
    return _Part(json.dumps(data) if format == "json" else f"{console.screen().line(sentence)}\n", "not_compared", True)
