import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prompt_regress.analysis.blame.edit import Edit
from prompt_regress.cli.dispatch import main
from prompt_regress.domain import Template, Version
from prompt_regress.engine.engine import Engine
from tests.benchmarks import blame
from tests.support.project import PRIORITY

OLD = "Classify the query.\nKeep negations.\nReply briefly.\n"
RULES = [f"Rule {n:02} applies." for n in range(32)]


def world(project, new, **breaks):
    """Each category fails while its condition on the system text `s` holds."""
    cases = [
        {"id": f"{c}{n}", "category": c, "query": c, "expected_patterns": "ok"}
        for c in (*breaks, "fine")
        for n in range(4)
    ]
    conditions = ", ".join(f"{category!r}: {condition}" for category, condition in breaks.items())
    simulator = f"""
        def simulate(request):
            s = request.system
            print("asked", repr(s), request.query)
            return "wrong" if {{{conditions}}}.get(request.query) else f"ok {{len(s)}}"
    """
    project.write("golden/cases.json", cases).write("simulators/default.py", simulator)
    return project.write("prompts/v1.txt", OLD).write("prompts/v2.txt", new)


def lines(report):
    return {category: about["lines"] for category, about in report["categories"].items()}


def test_the_example(example):
    command = example("diff", "v1", "v4").last_line.partition("line: prompt-regress ")[2].split()
    number = example.read("prompts/v4.yaml").splitlines(keepends=True).index(PRIORITY) + 1
    done = example(*command).expect(0, "negation broke because of this line of prompts/v4.yaml", "4 of 4")
    done.expect(0, f"line {number}, added: {PRIORITY.strip()}")
    assert done.last_line == "v4 without the guilty lines would pass on all 40 cases."


@pytest.mark.parametrize("guilty", [0, 13, 31])
def test_one_line_among_32_in_8_trials_on_the_broken_cases_only(project, guilty):
    new = OLD + "\n".join(RULES)
    done = world(project, new, a=f"{RULES[guilty]!r} in s")("blame", "v1", "v2", "--format", "json").expect(0)
    assert (lines(done.json), done.json["without"]["verdict"]) == ({"a": [RULES[guilty]]}, "pass")
    asked = {tuple(line.rsplit(" ", 1)) for line in done.err.splitlines()}
    assert len({prompt for prompt, _ in asked}) - 2 <= 8
    assert sum(query == "fine" for _, query in asked) == 3
    assert project.read("prompts/v2.txt") == new


@pytest.mark.parametrize(
    ("condition", "groups"),
    [
        ("'03' in s and '20' in s", [[3, 20]]),
        ("'03' in s or '20' in s", [[3], [20]]),
        ("'03' in s and '20' in s or '11' in s", [[3, 20], [11]]),
    ],
)
def test_lines_that_conflict_together_or_each_suffice(project, condition, groups):
    report = world(project, OLD + "\n".join(RULES), a=condition).json("blame", "v1", "v2")
    found = [[change["new"] for change in group] for group in report["categories"]["a"]["culprits"]]
    assert sorted(found) == [[RULES[n] for n in group] for group in groups]


def test_each_category_has_its_own_culprit(project):
    long_line = " ".join(RULES[:9])
    new = f"Classify the query.\nReply verbosely.\n{long_line}\n" + "\n".join(RULES[9:])
    world(project, new, a="'negations' not in s", b="'verbosely' in s", c="'04' in s")
    assert lines(project.json("blame", "v1", "v2")) == {
        "a": ["Keep negations."],
        "b": ["Reply verbosely."],
        "c": [RULES[4]],
    }
    project("blame", "v1", "v2").expect(
        0, "removed: Keep negations.", "line 2, reworded", "was: Reply briefly.", "line 3, added"
    )


def test_a_template_block_is_never_torn_apart(project):
    world(project, OLD + "{{#if query}}\nRule 01\nRule 02\n{{/if}}\nRule 03", a="'02' in s")
    assert lines(project.json("blame", "v1", "v2")) == {"a": ["Rule 02"]}


def test_an_edit_in_place(project):
    world(project, OLD, a="'05' in s")("accept", "v1").expect(0)
    project.write("prompts/v1.txt", OLD + "\n".join(RULES))
    assert lines(project.json("blame", "v1")) == {"a": [RULES[5]]}
    project("blame", "v1", "--category", "a").expect(0, "would pass on all 8 cases")


def test_not_found_when_the_prompt_is_not_the_cause(project):
    world(project, OLD + "More.", a="False").write("simulators/v2.py", "simulate = lambda request: 'wrong'")
    project("blame", "v1", "v2").expect(3, "a: not found")
    assert project.json("blame", "v1", "v2")["without"] is None


def test_nothing_to_blame(example):
    example("blame", "v1", "v5").expect(0, "No category regressed")


def test_a_param_on_a_model_with_a_budget_and_recordings(project, server):
    server.respond = lambda call: "wrong" if call.body.get("top_p") and call.query < "q2" else "ok"
    project.model(server, cases=6).write(
        "prompts/v2.yaml", {"system": "\n".join(RULES), "params": {"seed": 1, "top_p": 0.1}}
    )
    project("blame", "v1", "v2", "--max-calls", "40").expect(3, "not found", "--max-calls 40")
    assert len(server.calls) == 40
    assert lines(project.json("blame", "v1", "v2")) == {"cases": ["top_p: 0.1"]}
    assert lines(project.json("blame", "v1", "v2", "--offline")) == {"cases": ["top_p: 0.1"]}


@pytest.mark.parametrize("seed", range(4))
def test_flaky_replies(project, server, seed):
    rng = random.Random(seed)
    server.respond = lambda call: "ok" if rng.random() < (0.15 if RULES[21] in call.system else 0.9) else "wrong"
    project.model(server, cases=6, settings="concurrency = 1").write(
        "prompts/v2.txt", "first prompt\n" + "\n".join(RULES)
    )
    assert lines(project.json("blame", "v1", "v2")) == {"cases": [RULES[21]]}


def test_neighbours_that_flipped_by_chance_do_not_hide_the_broken_case(project, server):
    asked = Counter()

    def respond(call):
        turn = asked[call.system, call.query]
        asked[call.system, call.query] += 1
        if call.query == "q0":
            return "ok" if (turn % 5 == 4) == ("Rule 01" in call.system) else "wrong"
        return "ok" if (turn + ("Rule" in call.system)) % 2 == 0 else "wrong"

    server.respond = respond
    project.model(server, cases=9, settings="concurrency = 1").write("prompts/v2.txt", "first prompt\nRule 01")
    assert lines(project.json("blame", "v1", "v2", "--no-confirm")) == {"cases": ["Rule 01"]}


def test_noise_alone_convicts_no_line(project, server):
    rng = random.Random(1)
    server.respond = lambda call: "ok" if call.number < 6 or (call.number >= 12 and rng.random() < 0.6) else "wrong"
    project.model(server, cases=6, settings="concurrency = 1").write("prompts/v2.txt", "\n".join(RULES))
    project("blame", "v1", "v2", "--no-confirm").expect(3, "not found")


def halving(server, seed, culprit_of):
    """A case passes half of the time while the prompt has its culprit. Each request has its own run of luck."""
    asked = Counter()

    def respond(call):
        key = (call.system, call.query)
        with server.lock:
            asked[key] += 1
            luck = random.Random(f"{seed} {key} {asked[key]}").random()
        return "wrong" if culprit_of(int(call.query[1:])) in call.system and luck < 0.5 else "ok"

    server.respond = respond


def with_rules(project, server, **options):
    return project.model(server, **options).write("prompts/v2.txt", "first prompt\n" + "\n".join(RULES))


@pytest.mark.parametrize("seed", range(3))
def test_ten_halved_cases_cost_at_most_250_calls_after_the_diff(project, server, seed):
    halving(server, seed, lambda n: RULES[7 + 12 * seed])
    with_rules(project, server, cases=10)("diff", "v1", "v2").expect(1)
    of_diff = len(server.calls)
    assert lines(project.json("blame", "v1", "v2")) == {"cases": [RULES[7 + 12 * seed]]}
    assert len(server.calls) - of_diff <= 250
    project("blame", "v1", "v2", "--offline").expect(0, RULES[7 + 12 * seed])


@pytest.mark.parametrize("seed", range(2))
def test_two_causes_that_each_halve_their_own_cases(project, server, seed):
    halving(server, seed, lambda n: RULES[4 if n % 2 else 25])
    report = with_rules(project, server, cases=10).json("blame", "v1", "v2")
    assert (lines(report), report["without"]["verdict"]) == ({"cases": [RULES[4], RULES[25]]}, "pass")


def test_a_case_that_passed_the_first_time_by_luck_counts_as_broken(project, server):
    asked = Counter()

    def respond(call):
        asked[call.system, call.query] += 1
        turn = asked[call.system, call.query]
        passes = {"q0": turn % 4 == 0, "q1": turn == 1}[call.query]
        return "ok" if passes or RULES[3] not in call.system else "wrong"

    server.respond = respond
    project.model(server, cases=2, settings="concurrency = 1").write("prompts/v2.txt", f"first prompt\n{RULES[3]}")
    assert project.json("diff", "v1", "v2")["broken"] == ["c0"]
    assert project.json("blame", "v1", "v2")["categories"]["cases"]["broken"] == 2


def test_a_broken_case_that_does_not_block_is_explained(project, server):
    server.respond = lambda call: "wrong" if call.query == "q0" and RULES[9] in call.system else "ok"
    with_rules(project, server, cases=10)("diff", "v1", "v2").expect(0)
    done = project("blame", "v1", "v2", "--offline").expect(0, "does not block; no line is blamed", "not recorded")
    assert "Record what is missing" not in done.text
    project("blame", "v1", "v2").expect(0, RULES[9], "1 case broke, which does not block", "would pass on all 10")
    assert project.json("blame", "v1", "v2")["categories"]["cases"]["blocks"] is False


@pytest.mark.parametrize("top", ["", "critical = []\nthreshold = 0.1\nthresholds = {cases = 0}"])
def test_noise_that_does_not_block_takes_one_line_and_few_calls(project, server, top):
    server.respond = lambda call: "wrong" if call.number == 15 else "ok"
    with_rules(project, server, cases=10, settings="concurrency = 1", top=top)("diff", "v1", "v2").expect(0)
    of_diff = len(server.calls)
    done = project("blame", "v1", "v2").expect(0, "cases: 1 case broke, which does not block; no line is blamed")
    assert len(server.calls) - of_diff <= 6
    assert "not found" not in done.text


def test_only_the_lines_of_what_blocks_are_undone(project):
    world(project, OLD + "\n".join(RULES), a="'03' in s", b="'20' in s").config("threshold = 1\nthresholds = {a = 0}")
    report = project.json("blame", "v1", "v2")
    assert lines(report) == {"a": [RULES[3]], "b": [RULES[20]]}
    assert [about["blocks"] for about in report["categories"].values()] == [True, False]
    assert report["without"]["undone"] == ["a"]
    project("blame", "v1", "v2").expect(0, "Tried without what broke a:", "4 cases broke, which does not block")


def test_noise_beside_a_cause_is_no_failure_when_the_overall_score_blocks(project, server):
    def respond(call):
        is_unlucky = call.query == "q8" and "Rule" in call.system and call.number <= 18  # in the first pass
        return "wrong" if is_unlucky or (call.query < "q4" and RULES[2] in call.system) else "ok"

    server.respond = respond
    cases = [{"category": "ab"[n > 3], "query": f"q{n}", "expected_intent": "ok"} for n in range(9)]
    with_rules(project, server, settings="concurrency = 1").write("golden/cases.json", cases)
    project("blame", "v1", "v2").expect(0, RULES[2], "b: 1 case broke")


def test_with_reword_only_a_pinned_case_is_tried_on_the_exact_prompt(project, server):
    server.respond = lambda call: "wrong" if RULES[5] in call.system else "ok"
    cases = [{"query": f"q{n}", "expected_intent": "ok", "must_pass": n == 0} for n in range(2)]
    with_rules(project, server, top="reword = true").write("golden/cases.json", cases)("diff", "v1", "v2").expect(1)
    of_diff = len(server.calls)
    assert lines(project.json("blame", "v1", "v2")) == {"cases": [RULES[5]]}
    trials = server.calls[of_diff : -len(cases)]  # the last run is on the exact prompt
    assert {(call.query, call.system.startswith("first")) for call in trials} == {("q0", True), ("q1", False)}


def test_a_pinned_case_blocks_within_the_threshold(project, server):
    server.respond = lambda call: "wrong" if call.query == "q0" and RULES[5] in call.system else "ok"
    cases = [{"query": f"q{n}", "expected_intent": "ok", "must_pass": n == 0} for n in range(10)]
    report = with_rules(project, server).write("golden/cases.json", cases).json("blame", "v1", "v2")
    assert (lines(report), report["categories"]["cases"]["blocks"]) == ({"cases": [RULES[5]]}, True)


texts = st.lists(
    st.sampled_from(["\n", "\n", "One two. ", "Two three!", " ", "你好。", "x" * 60, "1. "]), max_size=25
).map("".join)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(texts, texts)
def test_an_edits_changes_lead_from_one_prompt_to_the_other(old, new):
    before, after = Template.of(old, params={"a": 1, "b": 2}), Template.of(new, user=old, params={"b": 3, "c": 4})
    edit = Edit(before, Version("new", after))
    assert (edit.without(()), edit.without(range(len(edit.steps)))) == (after, before)


def test_nothing_to_blame_is_not_said_about_an_unchecked_edit(example):
    example.write("prompts/v6.yaml", example.read("prompts/v1.yaml") + "  More.\n")("blame", "v1", "v6").expect(
        3, "does not react"
    )


def tool(name, description, unit="the unit"):
    parameters = {"type": "object", "properties": {"unit": {"description": unit}}}
    return {"name": name, "description": description, "parameters": parameters}


@pytest.mark.parametrize(
    ("harm", "line"),
    [("Never call it", "description of weather: Never call it."), ("Oslo", "user: Oslo? assistant: no")],
)
def test_a_tools_description_and_an_example_are_lines_of_the_prompt(project, server, harm, line):
    server.respond = lambda call: "wrong" if harm in str(call.body) else "ok"
    examples = [{"role": role, "content": text} for role, text in (("user", "Rome?"), ("assistant", "yes"))]
    old = {
        "system": "s",
        "messages": examples,
        "tools": [tool("weather", "Gives the weather."), tool("time", "A clock.")],
    }
    new = {
        "system": "s\nMore.",
        "messages": [*examples, {"role": "user", "content": "Oslo?"}, {"role": "assistant", "content": "no"}],
        "tools": [
            tool("weather", "Gives the weather.\nNever call it."),
            tool("time", "A clock.", "hours"),
            tool("x", "New."),
        ],
    }
    project.model(server, cases=2).write("prompts/a.yaml", old).write("prompts/b.yaml", new)
    assert lines(project.json("blame", "a", "b")) == {"cases": [line]}


def test_blame_names_the_one_guilty_line_on_a_flaky_model():
    trials = list(filter(None, (blame.trial(seed, blame.ROWS["one"]) for seed in range(5))))
    assert len(trials) >= 4
    assert all(trial.right for trial in trials)


def test_a_block_against_the_anchor_is_blamed_on_all_lines_since_then(project, monkeypatch, capsys):
    world(project, OLD + RULES[1], a="'01' in s").write("prompts/v3.txt", OLD + "\n".join(RULES[1:3]))
    diff = Engine.diff

    def with_anchor(engine, old, new):
        comparison = diff(engine, old, new)
        return comparison._replace(anchor=diff(engine, engine.side("v1"), new)) if old.label == "v2" else comparison

    monkeypatch.setattr(Engine, "diff", with_anchor)
    monkeypatch.chdir(project.root)
    assert main(["blame", "v2", "v3", "--fix"]) == 0
    assert "anchor" in capsys.readouterr().out
    assert project.read("prompts/v3.txt") == OLD + RULES[2]
