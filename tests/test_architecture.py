import ast
import sys

from helpers import REPOSITORY

PACKAGE = REPOSITORY / "prompt_regress"
# From the top down, as in docs/architecture.md. A module may import from its own package and from rows below.
ROWS = [
    {"__main__"},
    {"cli"},
    {"commands"},
    {"reports"},
    {"gate"},
    {"runner"},
    {"project"},
    {"targets", "checks"},
    {"files"},
    {"formats", "model"},
    {"errors", "phrases", "__init__"},
]
ROW_OF = {name: number for number, row in enumerate(ROWS) for name in row}


def imports():
    for file in PACKAGE.rglob("*.py"):
        if "_starter" not in file.parts:
            for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    for module in [node.module] if isinstance(node, ast.ImportFrom) else [a.name for a in node.names]:
                        yield file.relative_to(PACKAGE).parts[0].removesuffix(".py"), module.split(".")


def test_imports_point_downwards():
    edges = {(source, [*module, "__init__"][1]) for source, module in imports() if module[0] == "prompt_regress"}
    assert ("gate", "runner") in edges
    assert [(a, b) for a, b in edges if a != b and ROW_OF[a] >= ROW_OF[b]] == []


def test_only_the_portable_standard_library_is_used():
    used = {module[0] for _, module in imports()} - {"prompt_regress"}
    assert "json" in used
    assert used <= sys.stdlib_module_names - {"fcntl", "termios", "pwd", "resource", "pty"}
