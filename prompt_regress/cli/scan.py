"""Write a suite into the config for each prompt that `init --scan` finds."""

import json
import re

from prompt_regress.analysis.scan import Found, scan, suite_names
from prompt_regress.cli import console
from prompt_regress.files.tree import Tree
from prompt_regress.files.writing import write_atomically
from prompt_regress.formats.amounts import counted
from prompt_regress.project.config.load import OWN_FILE, PYPROJECT, config_file

_EXCERPT = 50  # characters
_MODEL = """# target = "openai:MODEL"  # who answers; for a local server, see `prompt-regress init --help`
reword = true  # confirm a drop on neutral variants of the prompt, since any rewording flips some cases
"""


def write_suites(tree: Tree, new_config: str, has_model: bool) -> int:
    """Add a commented-out suite for each prompt that the config does not name yet."""
    file = config_file(tree) or OWN_FILE
    old = tree.read(file) if tree.is_file(file) else b""
    known = old.decode(errors="replace")
    found = scan(tree)
    if not found:
        console.say(
            "Found nothing that looks like a prompt. If code puts yours together, guard it with `app` in the config."
        )
        return 0
    rows = [[one.pointer, one.syntax or "", " ".join(one.start.split())[:_EXCERPT]] for one in found]
    width = max(len(row[0]) for row in rows)
    for pointer, syntax, excerpt in rows:
        console.say(f"{pointer:<{width}}  {syntax:<6}  {excerpt}".rstrip())

    new = [one for one in found if _quoted(one.pointer) not in known]
    if not new:
        console.say(f"{file} names all of these already.")
        return 0
    names = suite_names(new, set(re.findall(r"suites\.([\w-]+)\]", known)))
    table = "tool.prompt-regress.suites" if file == PYPROJECT else "suites"
    text = "".join(_suite(f"{table}.{name}", one) for name, one in zip(names, new, strict=True))
    if not old:
        text = new_config + ("" if has_model else _MODEL) + text
    elif not old.endswith(b"\n"):
        text = f"\n{text}"
    write_atomically(tree.root / file, [old, (text.replace("\n", "\r\n") if b"\r\n" in old else text).encode()])
    console.say(f"Wrote {counted(len(new), 'suite')} to {file}, commented out.", "good")
    target = "" if has_model or old else ", set the target"
    cases = f"make its cases from a log with `prompt-regress import FILE`, or put them into golden/{names[0]}/"
    console.say(f"Next: uncomment a suite{target}, and {cases}.")
    return 0


def _suite(table: str, found: Found) -> str:
    syntax = f'# syntax = "{found.syntax}"\n' if found.syntax else ""
    return f"\n# [{table}]\n# prompt = {_quoted(found.pointer)}\n{syntax}"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
