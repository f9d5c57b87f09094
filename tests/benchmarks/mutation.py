"""How many mutants of the gate its own tests kill. Usage: python -m tests.benchmarks.mutation

Needs `pip install mutmut==3.10.0 pytest`, and a system with fork. mutmut changes functions, not a module's constants.
"""

import ast
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
GATE = "prompt_regress/gate"
CONFIG = f"""
[tool.mutmut]
source_paths = ["prompt_regress"]
only_mutate = ["{GATE}/*"]
pytest_add_cli_args_test_selection = ["tests/gate"]
pytest_add_cli_args = ["--assert=plain", "--tb=no", "-p", "no:cacheprovider", "-o", "pythonpath=."]
"""


class Undecorated(ast.NodeTransformer):
    """mutmut skips decorated functions, and the verdict itself is a property. A cache would hide mutants."""

    def visit_FunctionDef(self, node):
        decorators = [ast.unparse(decorator) for decorator in node.decorator_list]
        if decorators not in (["property"], ["cache"]):
            return node
        node.decorator_list = []
        return [node, *ast.parse(f"{node.name} = property({node.name})").body] if "property" in decorators else node


def prepare(folder):
    for part in ("prompt_regress", "tests/gate", "tests/support"):
        shutil.copytree(REPOSITORY / part, folder / part, ignore=shutil.ignore_patterns("__pycache__"))
    (folder / "pyproject.toml").write_text(CONFIG, encoding="utf-8")
    for path in (folder / GATE).rglob("*.py"):
        path.write_text(ast.unparse(Undecorated().visit(ast.parse(path.read_bytes()))) + "\n", encoding="utf-8")


def python(folder, *arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, encoding="utf-8")
    if done.returncode:
        sys.exit(done.stdout[-2000:] + done.stderr)
    return done.stdout


def report(folder):
    exit_codes = {}
    for path in sorted((folder / "mutants" / GATE).rglob("*.meta")):
        exit_codes |= json.loads(path.read_bytes())["exit_code_by_key"]
    survivors = [name for name, code in exit_codes.items() if code != 1]  # only a failed test kills, not a timeout
    show = "import sys, mutmut.__main__ as m\nfor name in sys.argv[1:]: m.cli(['show', name], standalone_mode=False)"
    for line in python(folder, "-c", show, *survivors).splitlines():
        if line.startswith(("# ", "- ", "+ ")):
            print(line)
    killed = len(exit_codes) - len(survivors)
    print(f"killed {killed} / {len(exit_codes)} ({killed / len(exit_codes):.1%})")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        prepare(Path(temporary))
        python(temporary, "-m", "mutmut", "run", "--max-children", "1")
        report(Path(temporary))
