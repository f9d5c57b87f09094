"""Make today's results the reference that later runs and the hook compare with, and say what that gives up.

examples:
  prompt-regress accept
  prompt-regress accept v2 --force
"""

from argparse import ArgumentParser, Namespace

from prompt_regress.commands import console, flags
from prompt_regress.commands.publish import build_report
from prompt_regress.commands.workspace import Workspace, open_workspace, wanted_cases
from prompt_regress.errors import UserError
from prompt_regress.files import stored
from prompt_regress.gate.accepted import save_accepted, save_ships
from prompt_regress.gate.comparison import EXIT_CODES, Comparison
from prompt_regress.gate.gaps import accept_command, unanswered_in
from prompt_regress.gate.references import Run
from prompt_regress.phrases import counted, listed
from prompt_regress.reports import Report, verdicts, wording


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("versions", nargs="*", metavar="VERSION", help="default: the versions that `run` runs")
    parser.add_argument("--force", action="store_true", help="accept a result that is blocked")
    flags.add_calls(parser)
    flags.add_selection(parser, hidden=True)
    flags.add_rules(parser)


def execute(arguments: Namespace) -> int:
    if wanted_cases(arguments):
        raise UserError("a filtered run cannot be accepted: it would drop the other cases", "Leave out the filters.")
    with open_workspace(arguments) as workspace:
        run = workspace.gate.run(workspace.sides(arguments.versions), workspace.side(workspace.project.baseline))
        report = build_report(workspace, run)
        if any(map(unanswered_in, report.comparisons)):
            for gap in verdicts.gaps(report):
                console.say(verdicts.gap_text(report, gap), "warn")
            console.say("Nothing was accepted, since not every case could be checked.", "warn")
            return EXIT_CODES["unverified"]
        if run.deciding.blocked and not arguments.force:
            _refuse(report, run)
            return EXIT_CODES[run.verdict]
        _accept(workspace, run)
        return 0


def _refuse(report: Report, run: Run) -> None:
    for comparison in report.comparisons:
        if comparison.blocked:
            console.say(f"{wording.title(comparison.verdict)}: {wording.pairing(comparison)}.", "bad")
            console.say(f"  {verdicts.reason(comparison)}")
            _say_losses(comparison, "would give up")
    if others := [version for version, standing in run.versions.items() if not standing.vs_reference.blocked]:
        console.say(
            f"To accept only the others: {wording.command(report, *accept_command(run.baseline.side, *others))}"
        )
    console.say("Nothing was accepted. If the loss is intended, add --force.", "bad")


def _accept(workspace: Workspace, run: Run) -> None:
    root, shipping = workspace.project.tree.root, run.baseline.side
    former = workspace.gate.accepted(shipping).ships
    for version, standing in run.versions.items():
        save_accepted(root, standing.result)
        passing = wording.counts(standing.result.overall)
        console.say(f"Accepted {version}: {passing} pass, answered by {wording.answerer(shipping.target)}.", "good")
        _say_losses(standing.vs_reference, "gives up")
        for gap in standing.vs_reference.gaps:
            console.say(f"  note: {gap.problem}", "warn")
    if former is None or shipping.prompt.version in run.versions:
        save_ships(root, shipping.target, shipping.prompt.version)
        if former not in (None, shipping.prompt.version):
            console.say(f"{shipping.label} now ships in place of {former}.")
    console.say(f"Commit the {stored.FOLDER} folder with your change.")


def _say_losses(comparison: Comparison, verb: str) -> None:
    for category, outcomes in wording.broken_by_category(comparison):
        ids = [outcome.case.id for outcome in outcomes]
        console.say(f"  {verb} {counted(len(ids), 'case')} of {category.name}: {listed(ids, 20)}", "warn")
