"""Leave out each instruction of a prompt in turn, and show which cases notice.

A line is guarded if a case then breaks, harmful if cases only get fixed, and otherwise unguarded.
Exits with 3 if a line could not be tried; run it again to go on from there.

examples:
  prompt-regress coverage
  prompt-regress coverage v2 --fail-under 0.8 -o coverage.html
  prompt-regress coverage --suggest       have the judge's model write cases for unguarded lines
"""

from argparse import ArgumentParser, Namespace
from fractions import Fraction

from prompt_regress.analysis.coverage.search import coverage, open_trials, samples_needed
from prompt_regress.analysis.coverage.suggesting import suggest
from prompt_regress.cli import console, flags
from prompt_regress.cli.publish import publish
from prompt_regress.engine.engine import Engine
from prompt_regress.engine.options import Options
from prompt_regress.engine.unsent import never_sent
from prompt_regress.engine.work import Task, open_work
from prompt_regress.errors import UserError
from prompt_regress.gate.comparison import EXIT_CODES
from prompt_regress.gate.verdict import judge_alone
from prompt_regress.intake.new_cases import NewCases
from prompt_regress.project.config.settings import share
from prompt_regress.reports import notices
from prompt_regress.reports.coverage import Covered, render
from prompt_regress.reports.report import Report
from prompt_regress.reports.spending import in_samples
from prompt_regress.reports.suite import SuiteReport
from prompt_regress.store.lists import save_unguarded


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("version", nargs="?", metavar="VERSION", help="default: the one in use")
    parser.add_argument("--suggest", action="store_true", help="write cases for unguarded lines, and keep the proven")
    parser.add_argument(
        "--fail-under", type=flags.read_with(share), metavar="SHARE", help="exit with 1 if fewer lines are guarded"
    )
    flags.add_calls(parser)
    flags.add_cache(parser)
    flags.add_selection(parser)
    flags.add_output(parser, ("text", "json", "markdown", "html"))


def execute(options: Options, arguments: Namespace) -> int:
    options = options._replace(versions=[arguments.version] if arguments.version else [])
    work = open_work(options, console.LISTENER)
    if arguments.suggest and not all(task.suite.config.judge for task in work.tasks):
        raise UserError("--suggest needs a model to write cases", 'Put judge = "NAME" at the top of the config.')
    parts = {task.name: _cover(task, arguments.suggest) for task in work.tasks}
    if options.dry_run:
        return publish(notices.estimates({name: part.report.findings for name, part in parts.items()}), arguments)
    unsent = never_sent([(task, parts[task.name].report.findings.judgement) for task in work.tasks], options)
    parts = {name: part._replace(unsent=some) for (name, part), some in zip(parts.items(), unsent, strict=True)}
    code = _exit_code(list(parts.values()), arguments.fail_under or Fraction(0))
    return publish(Report(None, code, lambda format, screen: render(parts, format, screen)), arguments)


def _cover(task: Task, with_suggestions: bool) -> Covered:
    suite, options, suggestions = task.suite, task.options, None
    with task.named_in_errors(), Engine.open(suite, options, console.LISTENER) as engine:
        side = engine.side(next(iter(options.versions), suite.baseline))
        result, trials = open_trials(engine, side)
        least, further = samples_needed(result, trials)
        if options.mode.calls and not trials.deterministic:
            console.note(f"Trying the lines takes {in_samples(least, further)}", "faint")
        found = coverage(result, trials)
        if with_suggestions:
            new = NewCases(suite, f"{suite.config.layout.golden}/suggested.yaml")
            found, suggestions = suggest(found, trials, new)
            if not options.dry_run:
                new.save()
        if side.on_default_target and not (
            options.base or options.dry_run or options.filter or found.having("unchecked")
        ):
            noticed = {line.change.text for line in found.lines if line.status != "unguarded"}
            unguarded = (line.change.text for line in found.lines if line.change.text not in noticed)
            save_unguarded(suite.store, side.version.name, unguarded)
        findings = engine.findings(judge_alone(result, engine.rules))._replace(further=further)
        report = SuiteReport(findings, options, "coverage")
    return Covered(report, found, suggestions)


def _exit_code(parts: list[Covered], least: Fraction) -> int:
    """Return the exit code. Lines that could not be tried count in the prompt's favour, as errors do in a verdict."""
    for found in (part.found for part in parts):
        if len(found.having("guarded") + found.having("unchecked")) < least * len(found.lines):
            return EXIT_CODES["regression"]
    return EXIT_CODES["unverified"] if any(part.found.gaps or part.found.having("unchecked") for part in parts) else 0
