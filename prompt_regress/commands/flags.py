"""The flags that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError
from fractions import Fraction

from prompt_regress.errors import UserError
from prompt_regress.project.settings import share
from prompt_regress.reports import FORMATS


def share_flag(text: str) -> Fraction:
    try:
        return share(text)
    except UserError as error:
        raise ArgumentTypeError(f"{error.message}. {error.hint}") from None


def add_target(parser: ArgumentParser) -> None:
    parser.add_argument("--target", metavar="NAME", help="a target from the config, simulator, or openai:MODEL")


def add_selection(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("which cases (each flag can be repeated)")
    group.add_argument("--category", action="append", metavar="NAME", help="only this category")
    group.add_argument("--tag", action="append", metavar="NAME", help="only cases with this tag")
    group.add_argument("--case", action="append", metavar="ID", help="only this case")


def add_rules(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("what blocks")
    group.add_argument("--threshold", type=share_flag, metavar="SHARE", help="the drop that is allowed, such as 0.10")
    group.add_argument("--strict", action="store_true", help="block on any case that passed and now fails")


def add_output(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("output")
    group.add_argument("--format", choices=FORMATS, default="text", help="what goes to stdout (default: text)")
    group.add_argument("--all", action="store_true", help="cut no list short")
