"""What `import` and `audit` share."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from prompt_regress.app.secrets import Secrets
from prompt_regress.cli import console, flags
from prompt_regress.errors import UserError
from prompt_regress.intake.entries import EntryReader
from prompt_regress.intake.log_file import LogFile
from prompt_regress.intake.masking import Masking
from prompt_regress.intake.new_cases import NewCases
from prompt_regress.project.cases.appending import named_file
from prompt_regress.project.load import Suite


def add_to(parser: ArgumentParser, what: str, sample_help: str) -> None:
    parser.add_argument("source", type=Path, metavar="FILE", help=what)
    parser.add_argument("replies", type=Path, nargs="?", metavar="OUTPUT", help="if FILE is a batch: its output file")
    flags.add_suite(parser, "the suite that it belongs to, if there are several")
    parser.add_argument("--sample", type=flags.count_flag("sample"), metavar="N", help=sample_help)
    parser.add_argument("--seed", type=flags.count_flag("seed"), metavar="N", help="draw another sample")
    for flag, metavar, help in (
        ("--map", "NAME=PATH", "where a line has the query, the reply, another field or a variable"),
        ("--where", "PATH=VALUE", "only lines with this value"),
    ):
        parser.add_argument(flag, action="append", default=[], type=flags.assignment, metavar=metavar, help=help)
    parser.add_argument("--no-mask", action="store_true", help="keep e-mail addresses, phone and card numbers and keys")
    parser.add_argument("--file", metavar="FILE", help="the golden file for new cases (default: imported.yaml)")


def log_and_reader(suite: Suite, arguments: Namespace) -> tuple[LogFile, EntryReader]:
    log = LogFile(arguments.source, lambda lines: console.show_progress(f"{lines:,} lines read"))
    replies = [record for _, record in LogFile(arguments.replies).records()] if arguments.replies else []
    if arguments.replies and not any("custom_id" in one and "response" in one for one in replies):
        hint = "Name one log, or a batch's input file and then its output file."
        raise UserError(f"{arguments.replies} is not the output of a batch", hint)
    return log, EntryReader(suite.versions[suite.baseline].template, dict(arguments.map), arguments.where, replies)


def masking(suite: Suite, arguments: Namespace) -> Masking | None:
    return None if arguments.no_mask else Masking(Secrets(suite.tree.root, ()).spellings_in, suite.config.mask)


def new_cases(suite: Suite, arguments: Namespace) -> NewCases:
    usual = f"{suite.config.layout.golden}/imported.yaml"
    return NewCases(suite, named_file(suite, arguments.file, Path.cwd()) if arguments.file else usual)
