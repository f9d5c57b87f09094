"""Write a suite into the config for the application and the prompts that `init --scan` finds."""

import json
import re
from typing import Any

from prompt_regress.analysis.scan.apps import Proposal, find_apps
from prompt_regress.analysis.scan.prompts import Built, Found, find_prompts, promise, suite_names
from prompt_regress.analysis.scan.sources import Sources
from prompt_regress.cli import console
from prompt_regress.errors import UserError, suggest
from prompt_regress.files.tree import Tree
from prompt_regress.files.writing import write_atomically
from prompt_regress.formats.amounts import counted, listed
from prompt_regress.project.config.load import OWN_FILE, PYPROJECT, config_file

_EXCERPT = 50  # characters
_MAX_PROMPTS = 5
_PROPOSED = re.compile(rb"(?m)^# +\[(?:tool\.prompt-regress\.)?suites\.([\w-]+)\]\r?\n(?:# +\w+ = .*\n?)+")
_ACTIVE = re.compile(rb"(?m)^[^#\n]*suites\.([\w-]+)")
_MODEL = """# target = "openai:MODEL"  # who answers; for a local server, see `prompt-regress init --help`
reword = true  # confirm a drop on neutral variants of the prompt, since any rewording flips some cases
"""


def write_suites(tree: Tree, new_config: str, has_model: bool, everything: bool, use: str | None) -> None:
    """Add a commented-out suite for each finding that is shown and that the config does not name yet.

    The suite that `use` names is switched on. An empty name stands for the first one that is commented out.
    """
    file = config_file(tree) or OWN_FILE
    old = tree.read(file) if tree.is_file(file) else b""
    known = old.decode(errors="replace")
    if use is not None and any(path.count("/") == 1 for path in tree.files("golden")) and not _ACTIVE.search(old):
        hint = "Run it without --use, and see docs/suites.md on how to divide a project into suites."
        raise UserError("this project has cases but no suites, and a suite would take their place", hint)
    if old and has_model:
        console.say(f"{file} is there already, so --target was not written. Set `target` in it yourself.", "warn")
    sources = Sources(tree)
    all_apps, (all_prompts, built) = find_apps(sources), find_prompts(sources)
    ranked = sorted(all_prompts, key=promise, reverse=True)
    apps, prompts = (all_apps, ranked) if everything else (all_apps[:1], ranked[:_MAX_PROMPTS])
    _show(apps, prompts, built, everything)
    unlisted = 0 if everything else max(len(all_prompts) + len(built) - _MAX_PROMPTS, 0)
    hidden = ((len(all_apps) - len(apps), "other app"), (unlisted, "more prompt"))
    if rest := " and ".join(counted(count, noun) for count, noun in hidden if count):
        console.say(f"`prompt-regress init --scan --all` also lists {rest}.")
    if not apps and not prompts:
        nothing = "Found no way to run the application" if built else "Found nothing that looks like a prompt"
        console.say(f"{nothing}. If code puts your prompt together, guard it with `app` in the config.")
        if use is not None:
            raise UserError("there is no suite to switch on", "Write `app` or `prompt` into the config yourself.")
        return

    apps = [one for one in apps if not all(_toml(one.keys[key]) in known for key in _identity(one))]
    prompts = [one for one in prompts if _toml(one.pointer) not in known]
    if not apps and not prompts and use is None:
        console.say(f"{file} names all of these already.")
        return
    taken = set(re.findall(r"suites\.([\w-]+)\]", known))
    # Names go by the order of the files, so that a prompt's rank does not change its suite's name.
    unnamed = [one for one in all_prompts if _toml(one.pointer) not in known]
    name_of = dict(zip(unnamed, suite_names(unnamed, taken), strict=True))
    names = [name_of[one] for one in prompts]
    taken.update(name_of.values())
    choices = ["app", *(f"app-{n}" for n in range(2, len(apps) + len(taken) + 1))]
    app_names = [name for name in choices if name not in taken][: len(apps)]
    table = "tool.prompt-regress.suites" if file == PYPROJECT else "suites"
    text = "".join(_app_suite(f"{table}.{name}", one) for name, one in zip(app_names, apps, strict=True))
    text += "".join(_prompt_suite(f"{table}.{name}", one) for name, one in zip(names, prompts, strict=True))
    if not old:
        text = new_config + ("" if has_model else _MODEL) + text
    elif not old.endswith(b"\n"):
        text = f"\n{text}"
    content = old + (text.replace("\n", "\r\n") if b"\r\n" in old else text).encode()
    written = [*app_names, *names]
    if use is not None:
        content, use = _switched_on(content, use)
    write_atomically(tree.root / file, [content])
    if off := [name for name in written if name != use]:
        console.say(f"Wrote {counted(len(off), 'suite')} to {file}, commented out: {listed(off, 6)}.", "good")
    steps = [] if has_model or old else [f"set the target in {file}"]
    if use:
        console.say(f"Switched on the suite {use} in {file}.", "good")
    else:
        steps.append(f"switch a suite on with `prompt-regress init --scan --use {written[0]}`")
    steps.append(
        f"make cases from a log with `prompt-regress import FILE`, or put them into golden/{use or written[0]}/"
    )
    console.say(f"Next: {'; '.join(steps)}. Then: prompt-regress run")


def _switched_on(config: bytes, name: str) -> tuple[bytes, str]:
    """Take the comment marks off one suite. Return the config, and that suite's name."""
    active = _ACTIVE.findall(config)
    proposed = {found[1].decode(): found for found in _PROPOSED.finditer(config) if found[1] not in active}
    name = name or next(iter(proposed), "")
    if name not in proposed:
        hint = suggest(name, proposed) if proposed else "All that were found are switched on already."
        raise UserError(f"no suite{f' named {name!r}' if name else ''} is commented out in the config", hint)
    found = proposed[name]
    return config[: found.start()] + re.sub(rb"(?m)^# +", b"", found[0]) + config[found.end() :], name


def _identity(app: Proposal) -> list[str]:
    return [key for key in ("app", "path") if key in app.keys]


def _show(apps: list[Proposal], prompts: list[Found], built: list[Built], everything: bool) -> None:
    for app in apps:
        console.say(f"The application, from {app.origin}:")
        for line in filter(None, [*_lines(app.keys), app.caveat]):
            console.say(f"  {line}")
    rows = [(one.pointer, one.syntax or "", one.text) for one in prompts]
    shown = built if everything else built[: _MAX_PROMPTS - len(prompts)]
    rows += [(one.place, "code", one.text) for one in shown]
    width = max((len(row[0]) for row in rows), default=0)
    if rows:
        console.say("Prompts, with the syntax of their variables and their first words:")
    for pointer, syntax, text in rows:
        console.say(f"{pointer:<{width}}  {syntax:<6}  {' '.join(text.split())[:_EXCERPT]}".rstrip())
    if built:
        console.say(f"Code puts {counted(len(built), 'prompt')} together, which only `app` can guard.")


def _app_suite(table: str, app: Proposal) -> str:
    """Indent the suite, so that a script which uncomments `# [suites` and `# prompt` is not left with half of it."""
    note = " ".join(f"The whole application, from {app.origin}. {app.caveat}".split())
    return f"\n## {note}\n" + "".join(f"#   {line}\n" for line in [f"[{table}]", *_lines(app.keys)])


def _prompt_suite(table: str, found: Found) -> str:
    keys = {"prompt": found.pointer} | ({"syntax": found.syntax} if found.syntax else {})
    return "\n" + "".join(f"# {line}\n" for line in [f"[{table}]", *_lines(keys)])


def _lines(keys: dict[str, Any]) -> list[str]:
    return [f"{key} = {_toml(value)}" for key, value in keys.items()]


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(_lines(value))} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)
