"""Find weak spots in the cases and prompts without a call, and estimate each prompt's tokens.

Exits with 1 if it finds any.

examples:
  prompt-regress lint
"""

import sys
from argparse import ArgumentParser, Namespace

from prompt_regress.commands import console
from prompt_regress.commands.workspace import open_project
from prompt_regress.formats.template import without_tags
from prompt_regress.gate.lint import lint
from prompt_regress.phrases import counted
from prompt_regress.reports import json
from prompt_regress.reports.terminal import join_blocks, screen_of
from prompt_regress.targets.estimates import estimate_tokens

_MOST = 50


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=("text", "json"), default="text")
    parser.add_argument("--all", action="store_true", help="cut no list short")


def execute(arguments: Namespace) -> int:
    project = open_project()
    found = lint(project)
    tokens = {version: estimate_tokens(without_tags(p.system + p.user)) for version, p in project.prompts.items()}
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
            f"Found {counted(len(found), 'weak spot')}{' (--all shows them)' * (shown != found)}."
            if found
            else "Found no weak spot."
        ],
    ]
    console.write(sys.stdout, join_blocks(blocks))
    return int(bool(found))
