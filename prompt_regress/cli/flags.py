"""The flags that several commands share."""

from argparse import SUPPRESS, Action, ArgumentParser, ArgumentTypeError, Namespace, _ArgumentGroup
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from prompt_regress.cli import console
from prompt_regress.engine.options import COUNTS, Options, program_for
from prompt_regress.errors import UserError
from prompt_regress.project.config.settings import cost, share
from prompt_regress.reports import FORMATS, Format

T = TypeVar("T")


def options_of(arguments: Namespace) -> Options:
    given = {name: value for name, value in vars(arguments).items() if name in Options._fields and value is not None}
    return Options(Path.cwd(), program_for(arguments.directory), **given)


def read_with(reader: Callable[[str], T]) -> Callable[[str], T]:
    """Wrap a reader for argparse, which would otherwise hide our message."""

    def read(text: str) -> T:
        try:
            return reader(text)
        except UserError as error:
            raise ArgumentTypeError(f"{error.message}. {error.hint}") from None

    return read


def count_flag(name: str) -> Callable[[str], int]:
    least, most = COUNTS[name]

    def read(text: str) -> int:
        if not (text.isdecimal() and len(text) < 12 and least <= int(text) <= most):
            raise ArgumentTypeError(f"expected a whole number from {least} to {most:,}, found {text!r}")
        return int(text)

    return read


def assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise ArgumentTypeError(f"expected NAME=VALUE, found {text!r}")
    return name, value


def _report_file(formats: Sequence[Format], text: str) -> tuple[Path, Format]:
    path = Path(text)
    for format in formats:
        if path.suffix.lower() == FORMATS[format]:
            return path, format
    raise ArgumentTypeError(f"{text!r} must end in one of {', '.join(FORMATS[format] for format in formats)}")


def add_sides(parser: ArgumentParser, several: bool = False) -> None:
    help = "[REV:]VERSION[@TARGET]; REV: alone is the version in use then; default: the one in use"
    parser.add_argument("a", metavar="A", nargs="?", help=help)
    parser.add_argument("b", metavar="B", nargs="?", help="without B: A as accepted, or at REV, against A now")
    if several:
        parser.add_argument("others", metavar="C", nargs="*", help="further sides, each compared with A")


def with_sides(options: Options, arguments: Namespace) -> Options:
    return options._replace(
        sides=[side for side in (arguments.a, arguments.b, *getattr(arguments, "others", ())) if side]
    )


class _LastOneCounts(Action):
    def __call__(self, parser: ArgumentParser, namespace: Namespace, value: Any, flag: str | None = None) -> None:
        if getattr(namespace, self.dest) not in (None, value):
            console.warn(f"--target is given twice, and only {value} counts. To compare two: diff @ONE @OTHER")
        setattr(namespace, self.dest, value)


def add_target(parser: ArgumentParser | _ArgumentGroup, help: str) -> None:
    parser.add_argument("--target", action=_LastOneCounts, metavar="NAME", help=help)


def add_calls(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("who answers")
    add_target(group, "a target from the config, simulator, or openai:MODEL")
    group.add_argument("--offline", action="store_true", help="replay recordings, and never call")
    group.add_argument("--refresh", action="store_true", help="call for everything again, to see drift")
    group.add_argument("--repeat", type=count_flag("repeat"), metavar="N", help="sample every case N times")
    group.add_argument(
        "--max-calls", type=count_flag("max_calls"), metavar="N", help="never send more requests, retries included"
    )
    group.add_argument("--max-cost", type=read_with(cost), metavar="AMOUNT", help="stop calling once this is spent")


def add_base(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("a pull request")
    group.add_argument("--against", metavar="REV", help="compare with the commit where this branch left REV")
    add_cache(group)


def add_cache(parser: ArgumentParser | _ArgumentGroup) -> None:
    parser.add_argument("--cache", type=Path, metavar="DIR", help="keep the cache here, and not in git's directory")


def add_suite(parser: ArgumentParser, help: str = "only this suite; can be repeated") -> None:
    parser.add_argument("--suite", action="append", metavar="NAME", help=help)


def add_filters(parser: ArgumentParser, hidden: bool = False) -> None:
    """Add the filters. A command that refuses them still parses them, hidden, so that it can say why."""
    group = parser.add_argument_group("which cases (each filter can be repeated)")
    add_suite(parser)
    for flag, metavar, help in (
        ("--category", "NAME", "only this category"),
        ("--tag", "NAME", "only cases with this tag"),
        ("--case", "ID", "only this case"),
    ):
        group.add_argument(flag, action="append", metavar=metavar, help=SUPPRESS if hidden else help)


def add_selection(parser: ArgumentParser, hidden: bool = False) -> None:
    add_filters(parser, hidden)
    group = parser.add_argument_group("a sample")
    for name, help in (
        ("sample", "only N cases, from every category, critical ones first"),
        ("seed", "draw another sample"),
    ):
        group.add_argument(f"--{name}", type=count_flag(name), metavar="N", help=SUPPRESS if hidden else help)


def add_show_holdout(parser: ArgumentParser) -> None:
    parser.add_argument("--show-holdout", action="store_true", help="show the text of cases tagged holdout")


def add_rules(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("what blocks")
    group.add_argument(
        "--threshold", type=read_with(share), metavar="SHARE", help="the drop that is allowed, such as 0.10"
    )
    group.add_argument("--strict", action="store_true", help="block on any case that passed and now fails")
    group.add_argument("--no-confirm", action="store_true", help="block on a model's drop without asking again")


def add_output(parser: ArgumentParser, formats: Sequence[Format] = tuple(FORMATS)) -> None:
    group = parser.add_argument_group("output")
    group.add_argument("--format", choices=formats, default="text", help="what goes to stdout (default: text)")
    endings = ", ".join(FORMATS[format] for format in formats)
    group.add_argument(
        "-o",
        "--output",
        action="append",
        type=partial(_report_file, formats),
        metavar="FILE",
        help=f"also write {endings}",
    )
    group.add_argument("--dry-run", action="store_true", help="estimate calls, tokens and cost; call nothing")
    group.add_argument("--all", action="store_true", help="cut no list short")
    add_show_holdout(parser)
