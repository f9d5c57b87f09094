"""Print one case in full: the request as it was sent, the transcript, and each check's result. It never calls a model.

Exits with 3 if the case could not be checked, as when its reply is not recorded, and otherwise with 0.

examples:
  prompt-regress show NQ_01
  prompt-regress show NQ_01 v4
"""

from argparse import ArgumentParser, Namespace

from prompt_regress.cli import console, flags
from prompt_regress.cli.publish import publish_parts
from prompt_regress.engine.addresses import open_on_sides, side_at, with_sides_only
from prompt_regress.engine.options import Options
from prompt_regress.engine.work import open_work
from prompt_regress.errors import UserError
from prompt_regress.gate.comparison import EXIT_CODES
from prompt_regress.reports import case as case_report


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="CASE", help="the case's id")
    parser.add_argument(
        "version", nargs="?", metavar="VERSION", help="[REV:]VERSION[@TARGET]; default: the version in use"
    )
    flags.add_target(parser, "whose reply (default: the config's target)")
    flags.add_suite(parser)
    flags.add_cache(parser)
    flags.add_show_holdout(parser)
    parser.add_argument("--format", choices=("text", "json"), default="text")


def execute(options: Options, arguments: Namespace) -> int:
    options = options._replace(
        case=[arguments.id], sides=[arguments.version] if arguments.version else [], offline=True
    )
    parts, code = {}, 0
    for task in with_sides_only(open_work(options, console.LISTENER)).tasks:
        engine, (address,) = open_on_sides(task, console.LISTENER)
        with task.named_in_errors(), engine:
            if len(cases := engine.selection.cases) > 1:
                raise UserError("show takes one case", "Name one id.")
            if cases[0].held_out and not options.show_holdout:
                raise UserError(f"{cases[0].id} is held out", "Add --show-holdout to see it all the same.")
            side = side_at(address, engine)
            (outcome,) = engine.runner.run([side], cases)[0].outcomes.values()
        is_json = arguments.format == "json"
        parts[task.name] = (
            case_report.as_json(outcome, side) if is_json else case_report.as_text(outcome, side, console.screen())
        )
        code = EXIT_CODES["unverified"] if outcome.status == "error" else code
    publish_parts(parts, arguments.format, {})
    return code
