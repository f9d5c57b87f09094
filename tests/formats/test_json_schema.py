import pytest

from prompt_regress.errors import UserError
from prompt_regress.formats.json_schema import first_problem, load_schema
from tests.support.project import REPOSITORY
from tests.support.shared_data import rows


def test_an_infinite_multiple_is_refused():
    with pytest.raises(UserError, match="multipleOf"):
        load_schema({"multipleOf": float("inf")})


def test_the_official_suite_gets_no_wrong_answer():
    answered = total = 0
    for row in rows("json-schema-suite.jsonl"):
        total += len(row["tests"])
        try:
            schema = load_schema(row["schema"])
        except UserError:
            continue
        for test in row["tests"]:
            answered += 1
            assert (first_problem(schema, test["data"]) is None) == test["valid"], (row["description"], test)
    manual = (REPOSITORY / "docs/checks.md").read_text(encoding="utf-8")
    assert f"Of {total} tests" in manual
    assert f"{answered} ({answered / total:.0%}) are answered" in manual
