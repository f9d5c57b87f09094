"""The neutral variants that `reword = true` sends."""

import pytest

from prompt_regress.domain import Request
from prompt_regress.targets.rewording import reworded

NUMBERS = range(1, 501)
SYSTEMS = ["", "Be brief.", "  Sort the message.\r\n\nAnswer:\n"]


def request_with(system):
    return Request.of(system, "what is my balance", {"temperature": 0})


@pytest.mark.parametrize("system", SYSTEMS)
def test_variants_differ_from_each_other_and_from_the_prompt(system):
    systems = {reworded(request_with(system), number).system for number in NUMBERS}
    assert len(systems - {system}) == len(NUMBERS)


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_variant_adds_one_line_and_alters_nothing_else(system):
    request = request_with(system)
    for number in NUMBERS:
        variant = reworded(request, number)
        opening, rest = variant.system.split("\n", 1)
        assert opening.endswith(".")
        assert variant._replace(system=rest) == request


def test_a_request_without_system_text_gets_a_system_message():
    assert [message["role"] for message in reworded(request_with(""), 1).chat] == ["system", "user"]


def test_variants_stay_as_they_were_recorded():
    assert [reworded(request_with("Be brief."), number).system for number in range(1, 8)] == [
        "This is the setup.\nBe brief.",
        "What follows describes the task.\nBe brief.",
        "This text begins here.\nBe brief.",
        "The instructions follow.\nBe brief.",
        "The details are below.\nBe brief.",
        "This is the start.\nBe brief.",
        "A description follows. This is the setup.\nBe brief.",
    ]
