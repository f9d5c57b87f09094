"""Arguments in, exit code out."""

import gc
import importlib
import os
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from functools import partial
from typing import NoReturn

from prompt_regress import __version__
from prompt_regress.commands import console, flags
from prompt_regress.errors import UserError, suggest
from prompt_regress.reports.terminal import screen_of

COMMANDS = {
    "run": "did anything get worse?",
    "diff": "may version B replace version A?",
    "accept": "make today's results the reference",
    "blame": "which lines of the edit broke each category?",
    "hook": "install or remove the pre-commit hook",
    "init": "start a project",
    "add": "add a case to the golden set",
    "lint": "find weak spots without a call",
    "review": "overrule a check with your own verdict",
}
BAD_INPUT = 2
INTERRUPTED = 130

_OVERVIEW = """commands:
{commands}

examples:
  prompt-regress run
  prompt-regress diff v1 v4
  prompt-regress diff --help

exit codes: 0 nothing blocks, 1 blocked, 2 bad input, 3 unverified, 130 interrupted"""


class _Parser(ArgumentParser):
    def __init__(self, prog: str, description: str, epilog: str) -> None:
        formatter = partial(RawDescriptionHelpFormatter, width=screen_of(sys.stdout).width or 100)
        # No abbreviations: a later flag would change what a script's abbreviation means.
        super().__init__(prog, None, description, epilog, formatter_class=formatter, allow_abbrev=False)
        self.add_argument("-C", dest="directory", metavar="DIR", default=SUPPRESS, help="work as if started in DIR")

    def error(self, message: str) -> NoReturn:
        hint = f"See `{self.prog} --help`."
        unknown = message.removeprefix("unrecognized arguments: ").split(" ")[0].partition("=")[0]
        if unknown.startswith("--") and (guess := suggest(unknown, self._option_string_actions)).startswith("Did"):
            hint = guess
        raise UserError(message, hint)


def main(argv: Sequence[str] | None = None) -> int:
    gc.set_threshold(100_000)  # a run builds many small objects and almost no cycles
    try:
        return _dispatch(sys.argv[1:] if argv is None else argv)
    except UserError as error:
        console.show_error(error)
        return BAD_INPUT
    except OSError as error:  # such as a working directory that is gone; a traceback would exit like a regression
        console.show_error(UserError(str(error), "Mend that, then run the command again."))
        return BAD_INPUT
    except KeyboardInterrupt:
        console.note("interrupted")
        return INTERRUPTED
    finally:
        gc.freeze()  # or the interpreter would search them all for cycles on its way out


def _dispatch(argv: Sequence[str]) -> int:
    overview = _OVERVIEW.format(commands="\n".join(f"  {name:<8}{summary}" for name, summary in COMMANDS.items()))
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

    module = importlib.import_module(f"prompt_regress.commands.{chosen.command}")
    description, _, examples = (module.__doc__ or "").partition("\n\nexamples:")
    parser = _Parser(f"prompt-regress {chosen.command}", description, f"examples:{examples}")
    parser.set_defaults(**flags.DEFAULTS)
    module.configure(parser)
    arguments = parser.parse_intermixed_args(chosen.rest, Namespace(directory=getattr(chosen, "directory", None)))
    arguments.program = ("prompt-regress", *(() if arguments.directory in (None, ".") else ("-C", arguments.directory)))
    arguments.words = (chosen.command, *chosen.rest)
    if any(name in os.environ for name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")):
        from prompt_regress.files.git import take_over_environment

        take_over_environment()
    if arguments.directory:
        try:
            os.chdir(arguments.directory)
        except OSError as error:
            raise UserError(
                f"cannot enter {arguments.directory}: {error.strerror}", "Check the path after -C."
            ) from None
    code: int = module.execute(arguments)
    return code
