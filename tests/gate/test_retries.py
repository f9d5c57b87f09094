import pytest

from prompt_regress.domain import Template
from prompt_regress.gate.retries import changes_of, keeps
from tests.support.gate_records import Confirmed, kinds, result, side, since_accepted

SHIPS = "Route the query.\nRefunds go to billing."
BLOCKED = f"{SHIPS}\nNever offer any money."


def changes(prompt):
    return changes_of(*(result(side("v1", Template.of(text)), "p") for text in (SHIPS, prompt)))


@pytest.mark.parametrize(
    ("blocked", "retry", "is_alike"),
    [
        (BLOCKED, f"{BLOCKED}.", True),
        (BLOCKED, f"{SHIPS}\nPlease NEVER offer money!", True),
        (BLOCKED, f"Be kind.\n{BLOCKED}", True),
        (BLOCKED, f"{SHIPS}\nNever be rude.", False),
        ("Route the query.", "Route the query.\nBe kind.", True),
        ("Route the query.", f"{SHIPS}\nBe kind.", False),
        ("Route the query.\nRefunds go to sales.", "Route the query.\nRefunds go to accounts.", False),
    ],
)
def test_a_retry_keeps_most_words_of_a_changed_line(blocked, retry, is_alike):
    assert keeps(changes(blocked)[0], changes(retry)[1]) == is_alike


@pytest.mark.parametrize(
    ("new", "was_blocked", "gaps"), [("ppf", False, []), ("ppf", True, ["undecided"]), ("p", True, [])]
)
def test_after_a_block_an_edit_must_be_shown_to_be_fine(new, was_blocked, gaps):
    """One of four cases that fails a third of the time is close to the threshold."""
    comparison = since_accepted("pppp", "pppp", {"a0": "flaky"})
    blocked = frozenset([("category", "a")] if was_blocked else [])
    found = Confirmed(comparison, new={"a0": new}, decides=True, blocked_alike=blocked)
    assert (found.comparison.blocked, kinds(found.comparison.gaps)) == (False, gaps)
