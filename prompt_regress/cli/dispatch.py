"""Find the command, and turn whatever ends it into an exit code."""

import gc
import os
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from functools import partial
from typing import NoReturn, Protocol

from prompt_regress.cli import console, flags
from prompt_regress.engine.options import Options
from prompt_regress.errors import UserError, closest, suggest
from prompt_regress.files.user_code import underway
from prompt_regress.version import __version__

COMMANDS = {
    "run": "did anything get worse?",
    "diff": "may version B replace version A?",
    "stage": "do all that the next commit needs",
    "accept": "save today's results, to compare edits with",
    "approve": "let a pull request's loss through on purpose",
    "blame": "which lines of the edit broke each category?",
    "show": "one case in full: request, reply and checks",
    "hook": "install or remove the pre-commit hook",
    "init": "start a project",
    "add": "add a case to the golden set",
    "import": "make cases from a log, or from promptfoo's tests",
    "audit": "how many of a log's replies pass the default checks?",
    "coverage": "which lines of the prompt does no case guard?",
    "lint": "find weak spots without a call",
    "review": "confirm imported cases, or overrule a check",
    "carry": "carry accepted results over to another suite",
}
BAD_INPUT = 2
CRASHED = 3  # nothing was verified; 1 would read as a regression
INTERRUPTED = 130

_OVERVIEW = """commands:
{commands}

examples:
  prompt-regress run
  prompt-regress diff v1 v4
  prompt-regress diff --help

exit codes: 0 nothing blocks, 1 blocked, 2 bad input, 3 unverified, 130 interrupted"""


class Command(Protocol):
    """A module. Its docstring is its help."""

    def configure(self, parser: ArgumentParser) -> None: ...

    def execute(self, options: Options, arguments: Namespace) -> int: ...


class _Answered(Exception):
    """The end of --help or --version. It is no SystemExit, since one from users' code must not end in 0."""


class _Parser(ArgumentParser):
    def __init__(self, prog: str, description: str, epilog: str) -> None:
        formatter = partial(RawDescriptionHelpFormatter, width=console.screen().width or 100)
        # No abbreviations: a later flag would change what a script's abbreviation means.
        super().__init__(prog, None, description, epilog, formatter_class=formatter, allow_abbrev=False)
        self.add_argument("-C", dest="directory", metavar="DIR", default=SUPPRESS, help="work as if started in DIR")

    def error(self, message: str) -> NoReturn:
        raise UserError(message, f"See `{self.prog} --help`.")

    def exit(self, status: int = 0, message: str | None = None) -> NoReturn:
        raise _Answered

    def read(self, words: Sequence[str], start: Namespace) -> Namespace:
        arguments, unknown = self.parse_known_intermixed_args(words, start)
        if unknown:
            flag = unknown[0].partition("=")[0]
            meant = closest(flag, self._option_string_actions) if flag.startswith("--") else None
            hint = f"Did you mean {meant!r}?" if meant else f"See `{self.prog} --help`."
            raise UserError(f"unrecognized arguments: {' '.join(unknown)}", hint)
        return arguments


class _ExitGuard:
    """A replacement for `os._exit`, with which users' code would choose our exit code."""

    def __init__(self) -> None:
        self.exit = os._exit
        self.pid = os.getpid()
        self.code: int | None = None  # once the command has finished

    def __call__(self, status: int) -> NoReturn:
        if os.getpid() != self.pid:  # in a fork, such as those of multiprocessing
            self.exit(status)
        if self.code is None:
            culprit = underway.describe() or "the project's code"
            console.note_at_once(f"error: {culprit} called os._exit({status}), so nothing was verified")
        self.exit(CRASHED if self.code is None else self.code)


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    report_code = None
    if "--staged" in words and sys.platform != "win32":
        from prompt_regress.cli.supervisor import go_on_supervised

        report_code = go_on_supervised(CRASHED)
    os._exit = guard = _ExitGuard()
    console.use_utf8_in_pipes()
    guard.code = _exit_code(words)
    if report_code:
        report_code(guard.code)
    return guard.code


def _exit_code(argv: Sequence[str]) -> int:
    try:
        with console.naming_stalls():
            return _dispatch(argv)
    except UserError as error:
        console.show_error(error)
        return BAD_INPUT
    except OSError as error:  # such as a working directory that is gone; a traceback would exit like a regression
        console.show_error(UserError(str(error), "Mend that, then run the command again."))
        return BAD_INPUT
    except KeyboardInterrupt:
        console.note(f"interrupted in {underway.describe()}" if underway.now else "interrupted")
        return INTERRUPTED
    except _Answered:
        return 0
    except BaseException as error:
        console.show_crash(error)
        return CRASHED
    finally:
        gc.freeze()  # or the interpreter would search them all for cycles on its way out


def _dispatch(argv: Sequence[str]) -> int:
    overview = _OVERVIEW.format(commands="\n".join(f"  {name:<10}{summary}" for name, summary in COMMANDS.items()))
    top = _Parser("prompt-regress", "Stop a prompt edit that breaks the queries that matter.", overview)
    top.add_argument("--version", action="version", version=f"prompt-regress {__version__}")
    top.add_argument("command", nargs="?", metavar="COMMAND", help=SUPPRESS)
    top.add_argument("rest", nargs="...", help=SUPPRESS)
    top.usage = "prompt-regress [-C DIR] COMMAND ..."
    chosen = top.parse_args(argv)
    if not chosen.command:
        top.print_help(sys.stderr)
        return BAD_INPUT
    if chosen.command not in COMMANDS:
        raise UserError(f"unknown command {chosen.command!r}", suggest(chosen.command, COMMANDS))

    module = _load(chosen.command)
    description, _, examples = (module.__doc__ or "").partition("\n\nexamples:")
    parser = _Parser(f"prompt-regress {chosen.command}", description, f"examples:{examples}")
    module.configure(parser)
    arguments = parser.read(chosen.rest, Namespace(directory=getattr(chosen, "directory", ".")))
    if any(name in os.environ for name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")):
        from prompt_regress.files.git import take_over_environment

        take_over_environment()
    if arguments.directory != ".":
        try:
            os.chdir(arguments.directory)  # also for users' code, and for the paths in flags
        except OSError as error:
            hint = "Check the path after -C."
            raise UserError(f"cannot enter {arguments.directory}: {error.strerror}", hint) from None
    try:
        return module.execute(flags.options_of(arguments), arguments)
    finally:
        console.clear_progress()


def _load(name: str) -> Command:
    """Import only the command that is asked for."""
    module: Command
    match name:
        case "run":
            from prompt_regress.cli import run as module
        case "diff":
            from prompt_regress.cli import diff as module
        case "stage":
            from prompt_regress.cli import stage as module
        case "accept":
            from prompt_regress.cli import accept as module
        case "approve":
            from prompt_regress.cli import approve as module
        case "blame":
            from prompt_regress.cli import blame as module
        case "show":
            from prompt_regress.cli import show as module
        case "hook":
            from prompt_regress.cli import hook as module
        case "init":
            from prompt_regress.cli import init as module
        case "add":
            from prompt_regress.cli import add as module
        case "import":
            from prompt_regress.cli import import_ as module
        case "audit":
            from prompt_regress.cli import audit as module
        case "coverage":
            from prompt_regress.cli import coverage as module
        case "lint":
            from prompt_regress.cli import lint as module
        case "review":
            from prompt_regress.cli import review as module
        case "carry":
            from prompt_regress.cli import carry as module
        case _:
            raise AssertionError(f"no command {name}")
    return module
