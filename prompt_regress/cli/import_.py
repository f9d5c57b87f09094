"""Write cases from a production log, or from the tests of promptfoo.

A log is JSON Lines or JSON, perhaps gzipped: requests and responses of OpenAI or Anthropic, OpenTelemetry's spans, or
anything else with --map. Its cases are masked, and tagged unreviewed until `review` has confirmed them.

examples:
  prompt-regress import calls.jsonl.gz --sample 100 --expect intent --params
  prompt-regress import chat.jsonl --map query=input.text --map reply=answer --where thumb=up --expect output
  prompt-regress import promptfooconfig.yaml
"""

from argparse import ArgumentParser, Namespace

from prompt_regress.cli import console, log_flags
from prompt_regress.cli.logged_params import add_params
from prompt_regress.engine.options import Options
from prompt_regress.engine.work import open_for_new_cases
from prompt_regress.errors import UserError
from prompt_regress.intake.importing import MAX_CASES, ImportOptions, import_log
from prompt_regress.intake.log_file import DAMAGED
from prompt_regress.intake.new_cases import KNOWN, NewCases
from prompt_regress.intake.promptfoo import import_tests
from prompt_regress.intake.promptfoo_files import is_promptfoo
from prompt_regress.reports import intake


def configure(parser: ArgumentParser) -> None:
    log_flags.add_to(
        parser, "the log, or promptfoo's config or tests", "pick N varied inputs that the golden set lacks"
    )
    parser.add_argument(
        "--expect", action="append", default=[], metavar="FIELD", help="expect this field of the logged reply"
    )
    parser.add_argument("--category", metavar="NAME", help="default: the expected label, else the file's name")
    parser.add_argument("--params", action="store_true", help="add the logged temperature and the like to the config")


def execute(options: Options, arguments: Namespace) -> int:
    if (options.sample or 0) > MAX_CASES:
        raise UserError(f"--sample takes at most {MAX_CASES:,} here", "Pick fewer.")
    task = open_for_new_cases(options, console.LISTENER)
    new = log_flags.new_cases(task.suite, arguments)
    is_log = arguments.replies or not is_promptfoo(arguments.source)
    if is_log:
        _from_log(new, options, arguments)
    else:
        _from_promptfoo(new, arguments)
    new.save()
    console.say(intake.added(new), "good" if new.entries else "")
    if new.entries:
        confirm = f"Confirm them with: {options.command('review')}   Then" if is_log else "Next"
        console.say(f"{confirm}: {options.command(task.options.after_an_edit)}")
    return 0


def _from_log(new: NewCases, options: Options, arguments: Namespace) -> None:
    log, reader = log_flags.log_and_reader(new.suite, arguments)
    masking = log_flags.masking(new.suite, arguments)
    how = ImportOptions(arguments.expect, options.sample, options.seed, masking, arguments.category)
    params = import_log(log, reader, how, new)
    console.clear_progress()
    console.say(f"Read {intake.size(log)} of {log.path}.")
    console.say_all((line, "faint") for line in intake.left_out(log))
    if params and arguments.params and add_params(new.suite, params):
        console.say(f"Added the logged params to {new.suite.config.table.file}: {', '.join(params)}.")
    elif params:
        console.say_all((line, "warn") for line in intake.lacking_params(params))
    elif arguments.params:
        console.say("Added no params: the requests of new cases share none that the config lacks.")
    if params is None:
        console.say("This was imported before." + (" Another --seed picks more." if options.sample else ""))
    elif not new.entries and log.left_out.total() == log.left_out[DAMAGED] == log.lines:
        raise UserError(f"{log.path} has no JSON object", "A log is JSON Lines or JSON, in UTF-8.")
    elif not new.entries and KNOWN not in log.left_out:
        raise UserError("no line of the log gives a case", intake.how_to_map(log))


def _from_promptfoo(new: NewCases, arguments: Namespace) -> None:
    if arguments.sample or arguments.where or arguments.expect or dict(arguments.map).keys() - {"query"}:
        hint = "Of promptfoo's tests all are taken. A log must be JSON Lines or JSON."
        raise UserError("--sample, --where, --expect and --map, but for the query, are for logs", hint)
    losses = import_tests(arguments.source, dict(arguments.map).get("query"), arguments.category, new)
    console.say_all((line, "warn") for line in intake.not_carried_over(losses))
