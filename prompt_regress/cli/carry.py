"""Carry accepted results over to other suites, with their recordings and reviews. Each suite takes its own cases.

Results that have lost their suite move; those of a suite that still exists are copied.
A dot stands for the project without suites.

examples:
  prompt-regress carry router triage       after renaming a suite
  prompt-regress carry . router answer     after dividing a project into suites
  prompt-regress carry router --drop       after deleting a suite
"""

from argparse import ArgumentParser, Namespace

from prompt_regress.cli import console
from prompt_regress.engine.lost_results import TOP
from prompt_regress.engine.options import Options
from prompt_regress.errors import UserError
from prompt_regress.formats.amounts import counted, listed
from prompt_regress.formats.shell import command_line
from prompt_regress.workflows.carry import carry


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="FROM", help="the suite that the results were accepted for")
    parser.add_argument("destinations", nargs="*", metavar="TO", help="the suites that have its cases now")
    parser.add_argument("--drop", action="store_true", help="delete the results that no TO takes")


def execute(options: Options, arguments: Namespace) -> int:
    if not arguments.destinations and not arguments.drop:
        raise UserError("say where the results go", "Name a suite, or delete them with --drop.")
    done = carry(options, console.LISTENER, arguments.source, arguments.destinations, arguments.drop)
    for name, ids in done.taken.items():
        console.say(f"Carried {counted(len(ids), 'case')} to {'the project' if name == TOP else name}.", "good")
    if done.given_up:
        console.say(f"Deleted {counted(len(done.given_up), 'accepted case')}: {listed(done.given_up, 20)}", "warn")
    if done.left:
        drop = command_line([*options.program, "carry", arguments.source, "--drop"])
        console.say(f"Still without a suite: {listed(done.left, 20)}. Carry them too, or delete them: {drop}", "warn")
    else:
        console.say(f"Next: {command_line([*options.program, 'stage'])}")
    return 0
