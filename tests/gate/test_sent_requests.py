import json

import pytest

from prompt_regress.domain import PLAIN, App, NoReply, PromptFunction, PythonFunction, Reply, Sent, Step
from prompt_regress.gate import gaps, sent_requests
from tests.support.gate_records import MODEL, V1, kinds, outcome, result, side, target


def case(*calls, id="a0", answer="done", **settings):
    """A call such as "ask>yes" is a request and the model's reply. `answer` is what the code made of them."""
    pairs = [call.split(">") for call in calls]
    steps = [Step(Reply(said), sent=Sent(asked, asked, (), json.dumps(settings))) for asked, said in pairs]
    return outcome(id, "p")._replace(transcript=(Reply(answer, steps=tuple(steps)),))


def edit(before, after, kind="app", on=MODEL, deterministic=False):
    """The results of the code before and after an edit."""

    def code(name):
        entry = PythonFunction(f"{name}.py", "answer")
        return App(entry) if kind == "app" else PromptFunction(entry, PLAIN)

    old, new = (side(name, code(name), on) for name in ("old", "new"))
    return result(old, before, deterministic), result(new, after, deterministic)


@pytest.mark.parametrize(
    ("after", "same_requests", "same_replies"),
    [
        (case("a>1", "b>2"), True, True),
        (case("b>2", "a>1"), True, True),
        (case("a>1", "b>2", answer="parsed otherwise"), True, True),
        (case("a>1", "c>2"), False, True),
        (case("a>1", "b>3"), True, False),
        (case("a>1"), False, False),
    ],
)
def test_an_app_differs_by_code_alone_if_the_model_heard_and_said_the_same(after, same_requests, same_replies):
    sides = edit([case("a>1", "b>2")], [after])
    assert (sent_requests.same_requests(*sides), sent_requests.same_model_replies(*sides)) == (
        same_requests,
        same_replies,
    )
    assert sent_requests.differ_by_code_alone(*sides) == (same_requests and same_replies)


@pytest.mark.parametrize(("answer", "is_same"), [("done", True), ("other", False)])
def test_the_answer_to_a_functions_request_is_the_models_own(answer, is_same):
    assert sent_requests.same_model_replies(*edit([case("a>1")], [case("a>2", answer=answer)], "function")) == is_same


def test_a_plain_prompt_on_either_side_is_more_than_a_change_of_code():
    app, plain = edit([case()], [case()], "function")[0], result(V1, [case()])
    assert not sent_requests.differ_by_code_alone(app, plain)
    assert not sent_requests.differ_by_code_alone(plain, app)


def test_only_cases_that_both_sides_answered_are_held_against_each_other():
    crashed = outcome("x", "e")._replace(transcript=(Reply("hello"), Reply("again"), NoReply("crashed")))
    before, after = case("a>1"), case("b>2")
    assert sent_requests.answered_pairs(*edit([before, crashed], [after, case(id="x"), case(id="new")])) == [
        (before, after)
    ]
    assert sent_requests.answered_pairs(*edit([before, case(id="x")], [after, crashed])) == [(before, after)]


@pytest.mark.parametrize(
    ("after", "deterministic", "is_blind"),
    [("b>1", True, True), ("b>1", False, False), ("b>2", True, False), ("a>1", True, False)],
)
def test_a_simulator_is_blind_to_an_app_whose_new_request_gets_the_old_reply(after, deterministic, is_blind):
    found = gaps.blind_target(*edit([case("a>1")], [case(after)], deterministic=deterministic))
    assert kinds(found) == ["blind_simulator"] * is_blind


OWN = {"model": "large", "temperature": 0, "top_p": 1}
OVERRIDING = target(settings={"model": "local"}, params={"temperature": 1}, override=True)


@pytest.mark.parametrize(
    ("on", "change", "hidden"),
    [
        (OVERRIDING, {}, []),
        (OVERRIDING, {"top_p": 0.5}, []),
        (OVERRIDING, {"model": "small"}, ["model"]),
        (OVERRIDING, {"model": "small", "temperature": 2}, ["model", "temperature"]),
        (OVERRIDING._replace(settings={}), {"model": "small", "temperature": 2}, ["temperature"]),
        (OVERRIDING._replace(override=False), {"model": "small"}, []),
    ],
)
def test_a_changed_setting_is_named_if_the_target_replaces_it(on, change, hidden):
    assert sent_requests.overridden_changes(*edit([case("a>1", **OWN)], [case("a>1", **OWN | change)], on=on)) == hidden


def test_an_apps_first_call_changes_no_setting():
    assert sent_requests.overridden_changes(*edit([case()], [case("a>1", **OWN)], on=OVERRIDING)) == []


def test_an_overridden_change_is_a_gap_that_accept_closes():
    (found,) = gaps.overridden_change(["model"], side("new", on=target("local")))
    assert (found.kind, found.command) == ("edit_not_sent", ("accept",))
    assert "own model changed, but local overrides that" in found.problem
    assert "without the override" in found.way_out
    assert gaps.overridden_change([], V1) == []
