"""The tests mirror the package, and share code through tests/support alone."""

import ast

from tests.support.project import REPOSITORY

TESTS = REPOSITORY / "tests"
USERS_CODE = ("stored", "clients")
NOT_TESTS = ("support", "benchmarks")
OF_THE_WHOLE_PRODUCT = (".", "docs", "end_to_end")


def modules():
    paths = (file.relative_to(TESTS) for file in TESTS.rglob("*.py"))
    return sorted(path for path in paths if path.parts[0] not in USERS_CODE)


def imported_names(path):
    for node in ast.walk(ast.parse((TESTS / path).read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                yield f"{getattr(node, 'module', None) or ''}.{alias.name}"


def test_nothing_imports_a_test_module():
    tests = {path.stem for path in modules() if path.stem.startswith("test_")} | {"conftest"}
    assert [(path, name) for path in modules() for name in imported_names(path) if tests & {*name.split(".")}] == []


def test_helpers_are_in_support():
    helpers = [path for path in modules() if not path.name.startswith(("test_", "conftest"))]
    assert [path for path in helpers if path.parts[0] not in NOT_TESTS] == []


def test_each_folder_of_tests_is_named_after_a_package():
    folders = {path.parent.as_posix() for path in modules() if path.name.startswith("test_")}
    unmatched = {folder for folder in folders if not (REPOSITORY / "prompt_regress" / folder).is_dir()}
    assert unmatched <= {*OF_THE_WHOLE_PRODUCT}
