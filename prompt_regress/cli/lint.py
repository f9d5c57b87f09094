"""Find weak spots in the cases and prompts without a call, and estimate each prompt's tokens.

On a model, it also says how large a drop each critical category can be expected to show.
Exits with 1 if it finds a weak spot.

examples:
  prompt-regress lint
"""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from prompt_regress.analysis.lint import DetectableDrop, detectable_drops, lint
from prompt_regress.cli import console, flags
from prompt_regress.cli.publish import publish_parts
from prompt_regress.engine.options import Options
from prompt_regress.engine.work import open_work
from prompt_regress.formats.amounts import counted, percent
from prompt_regress.formats.template import without_tags
from prompt_regress.project.load import Suite
from prompt_regress.reports import json
from prompt_regress.reports.terminal import Screen, join_blocks
from prompt_regress.targets.estimates import estimate_tokens

_MAX_SHOWN = 50


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=("text", "json"), default="text")
    parser.add_argument("--all", action="store_true", help="cut no list short")
    flags.add_suite(parser)


def execute(options: Options, arguments: Namespace) -> int:
    parts = {task.name: _lint(task.suite, arguments) for task in open_work(options, console.LISTENER).tasks}
    publish_parts({name: output for name, (output, _) in parts.items()}, arguments.format, {})
    return int(any(is_weak for _, is_weak in parts.values()))


def _lint(suite: Suite, arguments: Namespace) -> tuple[str, bool]:
    """Return the output, and whether there is a weak spot."""
    found, drops = lint(suite), detectable_drops(suite)
    tokens = {
        name: estimate_tokens(without_tags("".join(message.text for message in version.template.messages)))
        for name, version in suite.versions.items()
    }
    if arguments.format == "json":
        findings = [
            {"kind": w.kind, "file": w.place.file, "line": w.place.line or None, "message": w.message} for w in found
        ]
        detectable = {name: asdict(drop) for name, drop in drops.items()}
        data = {"findings": findings, "estimated_tokens": tokens, "detectable_drops": detectable}
        return json.dumps(data), bool(found)

    screen = console.screen()
    shown = found if arguments.all else found[:_MAX_SHOWN]
    blocks = [
        screen.table([["prompt", "estimated tokens"], *([version, f"{count:,}"] for version, count in tokens.items())]),
        *([_drops_block(drops, screen, arguments.all)] if drops else []),
        *(screen.wrap(f"{w.place}: {w.message}", "warn") + screen.wrap(w.hint, indent=2) for w in shown),
        [
            f"Found {counted(len(found), 'weak spot')}{'' if shown == found else ' (--all shows them)'}."
            if found
            else "Found no weak spot."
        ],
    ]
    return join_blocks(blocks), bool(found)


def _drops_block(drops: dict[str, DetectableDrop], screen: Screen, show_all: bool) -> list[str]:
    rows = [["critical category", "cases", "flaky", "if cases break", "if they get flakier"]]
    for name, drop in list(drops.items())[: None if show_all else _MAX_SHOWN]:
        shares = ["none" if share is None else percent(share) for share in (drop.outright, drop.flakier)]
        rows.append([name, f"{drop.cases:,}", "?" if drop.flaky is None else f"{drop.flaky:,}", *shares])
    notes = ["These are the least drops that can be expected to block, about 19 times in 20."]
    if any(drop.flaky is None for drop in drops.values()):
        notes.append("Until results are accepted, a fifth of the cases is taken to be flaky.")
    if len(rows) <= len(drops):
        notes.append(f"--all shows all {len(drops):,} categories.")
    return screen.table(rows) + screen.wrap(" ".join(notes))
