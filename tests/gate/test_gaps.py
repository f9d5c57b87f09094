import pytest

from prompt_regress.domain import Failure, Filter, NoReply, Reply, Template, said
from prompt_regress.gate import gaps
from tests.support.gate_records import V1, V2, accepted, compared, gap, kinds, outcome, result, side, target

ELSEWHERE = side("v2", on=target("other"), default=False)
SIX = list("abcdef")


def test_errors_make_one_gap_for_each_cause_and_count_each_case_once():
    refused = outcome("z", "e", cause=Failure(check="reply", message="refused"))
    found = gaps.errors([*(outcome(id, "e") for id in "abcda"), outcome("x", "f"), outcome("y", "p"), refused])
    assert [one.problem for one in found] == [
        "4 cases could not be checked (a, b, c and 1 more): timed out",
        "1 case could not be checked (z): refused",
    ]


@pytest.mark.parametrize(
    ("check", "kind", "advice"),
    [("reply", "error", ""), ("recording", "recording", "Record"), ("staging", "recording_not_staged", "Stage")],
)
def test_a_missing_reply_is_told_apart_by_what_it_lacks(check, kind, advice):
    comparison = compared("p", [outcome("a0", "e", cause=Failure(check=check, message="none"))])
    (found,) = gaps.unanswered_in(comparison.with_gaps([gap("drifted")]))
    assert (found.kind, found.way_out.split(" ")[0]) == (kind, advice)
    assert found.problem == "1 case could not be checked (a0): none"


@pytest.mark.parametrize(
    ("wanted", "missing"),
    [
        (Filter(), ["2 accepted cases went missing or got skipped: a1, b0"]),
        (Filter(categories=("b",)), ["1 accepted case went missing or got skipped: b0"]),
        (Filter(ids=("a1",)), ["1 accepted case went missing or got skipped: a1"]),
        (Filter(ids=("a0",)), []),
        (Filter(tags=("smoke",)), []),
    ],
)
def test_an_accepted_case_is_gone_only_if_the_filter_would_have_picked_it(wanted, missing):
    assert [one.problem for one in gaps.gone({"a1": "a", "b0": "b"}, wanted, V1)] == missing


@pytest.mark.parametrize(("of", "flags"), [(V2, ()), (ELSEWHERE, ("--target", "other"))])
@pytest.mark.parametrize(
    ("find", "kind", "names", "command"),
    [
        (lambda of: gaps.gone(dict.fromkeys(SIX, "a"), Filter(), of), "case_gone", "d, e and 1 more", "accept"),
        (lambda of: gaps.drifted(SIX + SIX, of), "drifted", "fails a, b, c, d, e and 1 more", "accept"),
        (lambda of: gaps.unprotected(SIX, of), "unprotected", "v2 passes 6 cases not yet saved", "stage"),
        (lambda of: [gaps.shipping_unknown(of)], "nothing_accepted", "which version is in use", "accept"),
        (lambda of: [gaps.undecided("a", V1, of)], "undecided", "a seems to have dropped", "accept"),
        (lambda of: [gaps.reference_cannot_answer(SIX, "why", V1, of)], "reference_cannot_answer", "6 new", "accept"),
        (lambda of: [gaps.nothing_accepted(of)], "nothing_accepted", "no saved results of v2", "stage"),
    ],
)
def test_a_gap_that_a_command_closes_gives_it_for_its_target(find, kind, names, command, of, flags):
    (found,) = find(of)
    assert (found.kind, found.command) == (kind, (command, *flags))
    assert names in found.problem
    assert found.way_out.endswith(":")


@pytest.mark.parametrize(
    ("before", "after", "kind", "problem", "advice"),
    [
        ({"a": "p"}, {"b": "p"}, "no_shared_case", "share no case", "accept these results"),
        ({"b": "ff"}, {"b": "ff"}, "nothing_passes", "no case passes", "mend the checks"),
        ({"a": "f", "b": "p"}, {"a": "f", "b": "p"}, "nothing_passes", "critical category a", "known_failures"),
    ],
)
def test_a_comparison_that_protects_nothing_is_unverified(before, after, kind, problem, advice):
    comparison = compared(before, after, critical=frozenset("a"))
    (found,) = comparison.gaps
    assert (comparison.verdict, found.kind) == ("unverified", kind)
    assert problem in found.problem
    assert advice in found.way_out


def simulated(of, cases):
    return result(of, cases, deterministic=True)


@pytest.mark.parametrize(
    ("before", "new", "after"),
    [
        ("pf", V2, "pp"),
        ("p", V2, [outcome("a0", "p", reply="in other words")]),
        ("pe", V2, "pe"),
        ({"b": "p"}, V2, "p"),
        ("pf", side("copy", V1.version.subject), "pf"),
        ("pf", ELSEWHERE, "pf"),
    ],
)
def test_a_simulator_is_not_blind_unless_it_gave_the_same_replies_to_another_prompt(before, new, after):
    assert gaps.blind_target(simulated(V1, before), simulated(new, after)) == []


def test_an_error_in_a_later_turn_is_no_proof_of_blindness():
    cases = [outcome("a0", "e")._replace(transcript=(Reply(prose="hello"), NoReply("crashed")))]
    assert gaps.blind_target(simulated(V1, cases), simulated(V2, cases)) == []


def test_the_same_replies_to_another_prompt_are_a_gap_on_a_simulator_but_not_on_a_model():
    (found,) = gaps.blind_target(simulated(V1, "pf"), simulated(V2, "pfp"))
    assert (found.kind, found.command) == ("blind_simulator", ("accept", "v2"))
    assert "v2 differs from v1" in found.problem
    assert "Teach the simulator" in found.way_out
    assert gaps.blind_target(result(V1, "pf"), result(V2, "pf")) == []


def gaps_of_edit(before, after, sent):
    """On a service whose body names only the variable `sent`."""
    service = target(api="http", body_variables=frozenset([sent]))
    old, new = side("v1", before, service), side("v2", after, service)
    return kinds(gaps.blind_target(result(old, "p"), result(new, "p")))


@pytest.mark.parametrize(
    ("sent", "edit", "is_gap"),
    [
        ("query", {"system": "new"}, True),
        ("user", {"system": "new"}, True),
        ("system", {"user": "new"}, True),
        ("system", {"system": "new"}, False),
        ("user", {"user": "new"}, False),
        ("messages", {"system": "new"}, False),
        ("query", {"params": {"temperature": 1}}, False),
    ],
)
def test_an_edit_is_a_gap_if_the_body_sends_no_part_of_it(sent, edit, is_gap):
    edited = Template.of(**{"system": "old", **edit})
    assert gaps_of_edit(Template.of("old"), edited, sent) == ["edit_not_sent"] * is_gap


def test_a_new_revision_of_the_service_stands_for_the_edit_that_is_not_sent():
    service = target(api="http", body_variables=frozenset(["query"]), revision="2")
    old, new = side("v1", on=service), result(side("v2", on=service), "p")
    (found,) = gaps.blind_target(result(accepted(old), "p"), new)
    assert "v2 differs from v1 as accepted" in found.problem
    assert "raise its revision" in found.way_out
    assert gaps.blind_target(result(accepted(old, stored_on=service._replace(revision="1")), "p"), new) == []


def schema(*names):
    return {"schema": {"properties": {name: {} for name in names}}}


ASKING = Template.of("old", params=schema("a", "b"))
WITH_EXAMPLE = ASKING._replace(messages=(ASKING.messages[0], said("assistant", "example"), ASKING.messages[1]))


@pytest.mark.parametrize(
    ("sent", "edited", "is_gap"),
    [
        ("history", WITH_EXAMPLE, False),
        ("system", WITH_EXAMPLE, True),
        ("history", Template.of("new", "new", ASKING.params), True),
        ("system", ASKING._replace(syntax="jinja"), False),
        ("user", ASKING._replace(includes=(("part", "part.j2", "new"),)), False),
        ("query", ASKING._replace(syntax="jinja"), True),
        ("query", ASKING._replace(params=schema("b", "a")), False),
    ],
)
def test_examples_syntax_and_a_schemas_order_count_where_the_body_sends_them(sent, edited, is_gap):
    assert gaps_of_edit(ASKING, edited, sent) == ["edit_not_sent"] * is_gap


@pytest.mark.parametrize(
    ("syntax", "by_the_body", "placeholder", "problem", "advice"),
    [
        ("braces", False, "", "v1 does not send the query of 2 cases to the model", "Write {{query}} in"),
        ("format", False, "$q", "v1 does not send the query of 2 cases to the model, but $q as text", "Write {query} "),
        ("format", True, "", "the body of model does not send the query of 2 cases", "Put {{query}}, "),
    ],
)
def test_a_query_that_is_not_sent_gets_advice_in_the_right_syntax(syntax, by_the_body, placeholder, problem, advice):
    found = gaps.query_not_sent(side("v1", ASKING._replace(syntax=syntax)), 2, by_the_body, placeholder)
    assert (found.kind, found.problem) == ("query_not_sent", problem)
    assert found.way_out.startswith(advice)


@pytest.mark.parametrize(
    ("format", "blocking", "caveats"), [(2, ["recording", "error"], []), (1, ["error"], ["recording"])]
)
def test_results_of_format_1_are_not_refused_for_recordings_that_they_never_had(format, blocking, caveats):
    comparison = compared("p", "p", old=accepted(V1)._replace(format=format))
    comparison = gaps.with_new_rule_gaps(comparison, [gap("recording"), gap("error")], since_format=2)
    assert (kinds(comparison.gaps), kinds(comparison.caveats)) == (blocking, caveats)
