import ast
import re
import sys
from functools import cache
from graphlib import TopologicalSorter

from prompt_regress.providers import PROVIDERS
from tests.support.project import REPOSITORY

PACKAGE = REPOSITORY / "prompt_regress"
# From the top down, as in docs/architecture.md. A module may import from its own package and from rows below.
ROWS = [
    {"__main__"},
    {"cli"},
    {"library"},
    {"workflows"},
    {"reports"},
    {"analysis"},
    {"intake"},
    {"engine"},
    {"gate", "project"},
    {"app"},
    {"targets", "checks"},
    {"providers"},
    {"net", "store"},
    {"files"},
    {"formats", "domain"},
    {"errors", "version"},
]
IMPORTING = ("import_module", "__import__")
ON_THEIR_OWN = {
    "app/startup/sitecustomize.py",
    "app/worker.py",
    "project/prompts/jinja_worker.py",
}  # they run in the application's Python
ROW_OF = {name: number for number, row in enumerate(ROWS) for name in row}


@cache
def parsed():
    files = (file for file in PACKAGE.rglob("*.py") if "_starter" not in file.parts)
    return {file.relative_to(PACKAGE).as_posix(): list(ast.walk(ast.parse(file.read_bytes()))) for file in files}


def nodes(*kinds):
    """Each node of these kinds, with its file's path in the package."""
    return ((file, node) for file, all_nodes in parsed().items() for node in all_nodes if isinstance(node, kinds))


def package_of(file):
    return file.partition("/")[0].removesuffix(".py")


def imports():
    for file, node in nodes(ast.Import, ast.ImportFrom):
        for module in [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]:
            yield package_of(file), module.split(".")


def edges():
    own = {(source, module[1]) for source, module in imports() if module[0] == "prompt_regress" and module[1:]}
    return {(a, b) for a, b in own if a not in (b, "__init__")}  # __init__ only names the library


def name_of(node):
    return node.id if isinstance(node, ast.Name) else f"{getattr(node.value, 'id', '')}.{node.attr}"


def users_of(*names):
    """The packages in which one of these names, such as `os.chdir`, is written."""
    return {
        package_of(file)
        for file, node in nodes(ast.Name, ast.Attribute)
        if file not in ON_THEIR_OWN and name_of(node) in names and isinstance(node.ctx, ast.Load)
    }


def test_imports_point_downwards():
    assert ("engine", "gate") in edges()
    assert [(a, b) for a, b in edges() if ROW_OF[a] >= ROW_OF[b]] == []


def test_no_modules_import_each_other():
    """Imports inside functions, and those for type checking alone, count too."""
    names = {
        file: f"prompt_regress/{file}".removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        for file in parsed()
    }
    graph = {name: set() for name in names.values()}
    for file, node in nodes(ast.ImportFrom):
        for alias in node.names:
            graph[names[file]] |= {
                next((one for one in (f"{node.module}.{alias.name}", node.module) if one in graph), None)
            }
    assert "prompt_regress.domain" in graph["prompt_regress.gate.rules"]
    TopologicalSorter(graph).prepare()


def test_only_the_providers_know_an_api_by_its_name():
    names = {name for name in PROVIDERS if name != "openai"}  # a prompt function returns its request in OpenAI's shape
    assert {
        package_of(file) for file, node in nodes(ast.Constant) if node.value in names and file != "app/routes.py"
    } == {"providers"}


def test_the_manual_has_the_same_rows():
    table = (REPOSITORY / "docs/architecture.md").read_text(encoding="utf-8").partition("## ")[0]
    rows = [set(re.findall(r"`(\w+)", line.split("|")[1])) for line in table.splitlines() if line.startswith("| `")]
    assert rows == ROWS[1:]


def test_the_gate_is_pure():
    assert {b for a, b in edges() if a == "gate"} == {"domain", "formats"}
    standard = {module[0] for source, module in imports() if source == "gate"} - {"prompt_regress"}
    assert standard <= {
        "unicodedata",
        "collections",
        "dataclasses",
        "fractions",
        "functools",
        "difflib",
        "heapq",
        "statistics",
        "itertools",
        "json",
        "math",
        "operator",
        "re",
        "types",
        "typing",
    }
    assert "gate" not in users_of("open")


def test_only_the_command_line_parses_arguments_prints_or_changes_directory():
    assert {source for source, module in imports() if module[0] == "argparse"} == {"cli"}
    assert users_of("print", "input", "sys.stdout", "sys.stdin", "sys.exit", "os.chdir") == {"cli", "__main__"}


def test_tables_are_static_so_that_mypy_checks_them():
    dynamic = {file for file, node in nodes(ast.Attribute, ast.Name) if name_of(node).endswith(IMPORTING)}
    assert dynamic <= ON_THEIR_OWN


def test_only_the_store_names_its_files():
    names = re.compile(r"baselines|/recordings|reviews\.jsonl|^/?ships\.json")
    assert {package_of(file) for file, node in nodes(ast.Constant) if names.search(str(node.value))} == {"store"}


def test_reports_do_not_reach_for_the_rules():
    attributes = {node.attr for file, node in nodes(ast.Attribute) if package_of(file) == "reports"}
    assert "verdict" in attributes
    assert not attributes & {"rules", "config", "thresholds", "pass_rate", "min_score"}


def test_only_the_portable_standard_library_is_used():
    used = {module[0] for _, module in imports()} - {"prompt_regress"}
    assert "json" in used
    assert used <= sys.stdlib_module_names - {"fcntl", "termios", "pwd", "resource", "pty"}
