"""Find weak spots in the cases and prompts without a call, and estimate each prompt's tokens.

Exits with 1 if it finds any.

examples:
  prompt-regress lint
"""

import sys
from argparse import ArgumentParser, Namespace

from prompt_regress.analysis.lint import lint
from prompt_regress.cli import console
from prompt_regress.engine.core import open_project
from prompt_regress.engine.options import Options
from prompt_regress.formats.amounts import counted
from prompt_regress.formats.template import without_tags
from prompt_regress.reports import json
from prompt_regress.reports.terminal import join_blocks, screen_of
from prompt_regress.targets.estimates import estimate_tokens

_MOST = 50


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=("text", "json"), default="text")
    parser.add_argument("--all", action="store_true", help="cut no list short")


def execute(options: Options, arguments: Namespace) -> int:
    project = open_project(options, console.LISTENER)
    found = lint(project)
    tokens = {
        name: estimate_tokens(without_tags("".join(message.text for message in version.prompt.messages)))
        for name, version in project.versions.items()
    }
    if arguments.format == "json":
        findings = [
            {"kind": w.kind, "file": w.place.file, "line": w.place.line or None, "message": w.message} for w in found
        ]
        console.write(sys.stdout, json.dumps({"findings": findings, "estimated_tokens": tokens}), "utf-8")
        return int(bool(found))

    screen = screen_of(sys.stdout)
    shown = found if arguments.all else found[:_MOST]
    blocks = [
        screen.table([["prompt", "estimated tokens"], *([version, f"{count:,}"] for version, count in tokens.items())]),
        *(screen.wrap(f"{w.place}: {w.message}", "warn") + screen.wrap(w.hint, indent=2) for w in shown),
        [
            f"Found {counted(len(found), 'weak spot')}{'' if shown == found else ' (--all shows them)'}."
            if found
            else "Found no weak spot."
        ],
    ]
    console.write(sys.stdout, join_blocks(blocks))
    return int(bool(found))
