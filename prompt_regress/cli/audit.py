"""Apply the checks under [defaults] to a sample of the replies in a production log, and give the share that passes.

Text is masked before a judge sees it, and nothing is recorded in the project.
Exits with 3 if a reply could not be checked.

examples:
  prompt-regress audit calls.jsonl.gz --by metadata.prompt_version
  prompt-regress audit calls.jsonl --where thumb=down --save
"""

import sys
from argparse import ArgumentParser, Namespace

from prompt_regress.cli import console, flags, log_flags
from prompt_regress.engine.options import Options
from prompt_regress.engine.work import open_for_new_cases
from prompt_regress.errors import UserError
from prompt_regress.gate.comparison import EXIT_CODES
from prompt_regress.intake.auditing import USUAL_SAMPLE, audit, save_failures
from prompt_regress.project.config.settings import cost
from prompt_regress.reports import intake


def configure(parser: ArgumentParser) -> None:
    log_flags.add_to(parser, "the log, as for `import`", f"check N replies (default: {USUAL_SAMPLE})")
    parser.add_argument("--by", metavar="PATH", help="give the share for each value of this field")
    parser.add_argument("--save", action="store_true", help="add the failures to the golden set, tagged unreviewed")
    parser.add_argument("--max-calls", type=flags.count_flag("max_calls"), metavar="N", help="to the judge")
    parser.add_argument("--max-cost", type=flags.read_with(cost), metavar="AMOUNT", help="of those calls")
    parser.add_argument("--format", choices=("text", "json"), default="text")
    parser.add_argument("--all", action="store_true", help="show every failure")


def execute(options: Options, arguments: Namespace) -> int:
    task = open_for_new_cases(options, console.LISTENER)
    log, reader = log_flags.log_and_reader(task.suite, arguments)
    new = log_flags.new_cases(task.suite, arguments)
    found = audit(task, console.LISTENER, log, reader, arguments.by, log_flags.masking(task.suite, arguments))
    if not found.checked:
        hint = " ".join([*intake.left_out(log), intake.how_to_map(log)])
        raise UserError("no line of the log has a query and a reply", hint)
    if arguments.save:
        save_failures(found, new)
    console.clear_progress()
    if arguments.format == "json":
        console.write(sys.stdout, intake.audit_as_json(found, len(new.entries)), "utf-8")
    else:
        console.write(sys.stdout, intake.audit_as_text(found, arguments.by, options.all, console.screen()))
        if arguments.save:
            console.say(intake.added(new))
    return EXIT_CODES["unverified"] if any(one.outcome.status == "error" for one in found.checked) else 0
