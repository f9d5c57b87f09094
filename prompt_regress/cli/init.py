"""Start a project that works at once. Nothing is overwritten, and cases or prompts that are there already are used.

examples:
  prompt-regress init
  prompt-regress init --target openai:llama3.2 --base-url http://127.0.0.1:11434/v1
  prompt-regress init --example demo
  prompt-regress init --safety
  prompt-regress init --scan              find the application that is here, and its prompts
  prompt-regress init --scan --use --target openai:MODEL --judge openai:OTHER
  prompt-regress init --ci github         check every pull request; or: --ci gitlab
"""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

import prompt_regress
from prompt_regress.cli import console
from prompt_regress.cli.scan import write_suites
from prompt_regress.domain import SIMULATOR, Target
from prompt_regress.engine.options import Options
from prompt_regress.errors import UserError
from prompt_regress.files.tree import DiskTree
from prompt_regress.files.writing import writing
from prompt_regress.formats.amounts import listed
from prompt_regress.formats.shell import command_line
from prompt_regress.project.config.load import OWN_FILE, config_file
from prompt_regress.project.config.targets import find_target
from prompt_regress.project.folders import is_ignored
from prompt_regress.project.load import is_project
from prompt_regress.providers import provider_for
from prompt_regress.store import FOLDER

_PACKAGE = Path(prompt_regress.__file__).parent
_SAFETY = "golden/safety.yaml"
_CONFIG = """# critical = ["billing"]  # the categories that block; without this line, all do
threshold = 0.10  # a category may drop by this much and no more
max_broken = 2  # nor may a critical category lose more cases than this, whatever it gains
"""
_EXAMPLE_CONFIG = """baseline = "v1"
critical = ["simple_intent", "negation"]
known_failures = { comparison = "no prompt says yet what a comparison looks like" }
"""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", default=".", metavar="DIR", help="where (default: here)")
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--example", action="store_true", help="write the full example, with five versions")
    kind.add_argument("--target", metavar="API:MODEL", help="ask a model, such as openai:MODEL, not a simulator")
    parser.add_argument("--safety", action="store_true", help="add cases that any chat product should pass")
    parser.add_argument("--scan", action="store_true", help="propose suites for the app and the prompts that are here")
    parser.add_argument("--all", action="store_true", help="with --scan: all that is found, not only the best")
    parser.add_argument(
        "--use", nargs="?", const="", metavar="SUITE", help="with --scan: switch this suite on (default: the first)"
    )
    parser.add_argument("--judge", metavar="API:MODEL", help="with --target: the model that judges the replies")
    parser.add_argument("--base-url", metavar="URL", help="with --target: a server other than the provider's")
    parser.add_argument("--ci", choices=("github", "gitlab"), help="write a workflow that checks every pull request")


def execute(options: Options, arguments: Namespace) -> int:
    tree = DiskTree(Path(arguments.folder))
    if arguments.use is not None and not arguments.scan:
        raise UserError("--use needs --scan", "Run: prompt-regress init --scan --use")
    if arguments.judge and config_file(tree):
        raise UserError("--judge starts a project, and here is one", "Set judge in its config, and leave it out.")
    if not arguments.ci:
        _write_project(tree, options, arguments)
        return 0
    from prompt_regress.cli.ci.setup import check_place, set_up

    check_place(tree.root)
    asks_for_more = any(getattr(arguments, flag) for flag in ("example", "safety", "scan", "all", "judge", "base_url"))
    if config_file(tree) and arguments.target:
        raise UserError("--target starts a project, and here is one", "Set target in its config, and leave it out.")
    # A project without a config must keep its rules, which the starter's config would change.
    if asks_for_more or arguments.target or not is_project(tree):
        _write_project(tree, options, arguments)
    set_up(tree, arguments.ci)
    return 0


def _write_project(tree: DiskTree, options: Options, arguments: Namespace) -> None:
    target = find_target(arguments.target or SIMULATOR.name, {})
    if arguments.base_url and target.can.is_simulated:
        raise UserError("--base-url needs a model", "Add --target openai:MODEL.")
    judge = find_target(arguments.judge, {}) if arguments.judge else None
    if judge and (judge.can.is_simulated or target.can.is_simulated):
        raise UserError("--judge needs two models", "Write: --target openai:MODEL --judge openai:OTHER")
    config = _CONFIG + _models(target, judge, arguments.base_url)
    if arguments.all and not arguments.scan:
        raise UserError("--all needs --scan", "Run: prompt-regress init --scan --all")
    if arguments.scan:
        if arguments.example or arguments.safety:
            raise UserError("--scan writes suites and no cases", "Leave out --example and --safety.")
        write_suites(tree, config, has_model=not target.can.is_simulated, everything=arguments.all, use=arguments.use)
        return
    if arguments.example:
        # A checkout has the example beside the package.
        source = DiskTree(_PACKAGE / "_example" if (_PACKAGE / "_example").is_dir() else _PACKAGE.parent)
        folders, config = ["golden", "prompts", "simulators", FOLDER], _EXAMPLE_CONFIG
    else:
        source = DiskTree(_PACKAGE / "_starter")
        folders = ["golden", "prompts", "simulators"] if target.can.is_simulated else ["golden", "prompts"]

    present = [f"{folder}/" for folder in folders if not all(map(is_ignored, tree.files(folder)))]
    files = {
        path: source.read(path)
        for folder in folders
        for path in source.files(folder)
        if f"{folder}/" not in present and "__pycache__" not in path
    }
    if existing := config_file(tree):
        present.append(existing)
    else:
        files[OWN_FILE] = config.encode()
    if present and arguments.example:
        hint = "Give the example a folder of its own: prompt-regress init --example demo"
        raise UserError(f"the example would mix with what is here: {listed(present)}", hint)

    if arguments.safety:
        if is_project(tree):
            files, present = {}, []
        if tree.is_file(_SAFETY):
            present.append(_SAFETY)
        else:
            files[_SAFETY] = DiskTree(_PACKAGE / "_starter").read("safety.yaml")

    for path, content in files.items():
        with writing(tree.root / path), open(tree.root / path, "xb") as file:
            file.write(content)
    if files:
        console.say(f"Wrote {listed(files, 6)}")
    if present:
        console.say(f"Kept what was there: {listed(present)}")
    program = options.program if arguments.folder == "." else ("prompt-regress", "-C", arguments.folder)
    chosen = ("--target", target.name) if existing and not target.can.is_simulated else ()
    console.say(f"Next: {command_line([*program, 'run', *chosen])}")


def _models(target: Target, judge: Target | None, base_url: str | None) -> str:
    if target.can.is_simulated:
        return ""
    keys = "reword = true  # confirm a drop on neutral variants of the prompt, since any rewording flips some cases\n"
    keys += 'target = "my-model"\n'
    tables = _target_table("my-model", target, base_url)
    if judge:
        keys += 'judge = "my-judge"\n'
        tables = _target_table("my-judge", judge, base_url if judge.api == target.api else None) + tables
    return keys + tables


def _target_table(name: str, target: Target, base_url: str | None) -> str:
    provider = provider_for(target.api)
    usual = " and ".join([*provider.KEY_VARIABLES[:1], next(iter(provider.URL_VARIABLES))])
    address = (
        f'base_url = {json.dumps(base_url, ensure_ascii=False)}\n# api_key_env = "MY_KEY"  # if the server wants a key'
        if base_url
        else f"# Without a base_url, {usual} are read from the environment."
    )
    return (
        f'\n[targets.{name}]\napi = "{target.api}"\n'
        f"model = {json.dumps(target.settings['model'], ensure_ascii=False)}\n{address}\n"
        "# params = { temperature = 0 }  # sent as given; some models refuse a temperature\n"
    )
