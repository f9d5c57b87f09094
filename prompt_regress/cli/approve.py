"""Accept a loss on purpose, so that `run --against` lets it through. This is a person's decision. It calls nothing.

A name is a category, a case, a key of the config, a suite or overall. With a score, a drop past the threshold from
there blocks again. The approval is a new file, and holds only for the change that adds it.

examples:
  prompt-regress approve refund=25% --reason "refunds move to the billing bot"
  prompt-regress approve NQ_01 threshold --reason "the product no longer does this"
"""

from argparse import ArgumentParser, Namespace

from prompt_regress.cli import console, flags
from prompt_regress.engine.options import Options
from prompt_regress.formats.amounts import listed
from prompt_regress.workflows.approve import approve


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("names", nargs="+", metavar="NAME[=SCORE]", help="as the report prints them")
    parser.add_argument("--reason", required=True, metavar="TEXT", help="why the loss is intended")
    flags.add_suite(parser, "only in this suite; can be repeated")


def execute(options: Options, arguments: Namespace) -> int:
    approval, has_base = approve(arguments.names, arguments.reason, options, console.LISTENER)
    console.say(f"Approved {listed(arguments.names, 8)}. Commit {approval.file} with the change.")
    if not has_base:
        console.say("It counts under `run --against`. For the hook and `stage`, also run `accept --force`.")
    return 0
