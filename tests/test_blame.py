import random
from collections import Counter

import pytest
from helpers import PRIORITY
from hypothesis import given, settings
from hypothesis import strategies as st

from prompt_regress.analysis.edit import Edit
from prompt_regress.model import Prompt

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


texts = st.lists(
    st.sampled_from(["\n", "\n", "One two. ", "Two three!", " ", "你好。", "x" * 60, "1. "]), max_size=25
).map("".join)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(texts, texts)
def test_an_edits_changes_lead_from_one_prompt_to_the_other(old, new):
    before, after = Prompt.of(old, params={"a": 1, "b": 2}), Prompt.of(new, user=old, params={"b": 3, "c": 4})
    edit = Edit(before, after, "")
    assert (edit.without(()), edit.without(range(len(edit.steps)))) == (after, before)


def test_nothing_to_blame_is_not_said_about_an_unchecked_edit(example):
    example.write("prompts/v6.yaml", example.read("prompts/v1.yaml") + "  More.\n")("blame", "v1", "v6").expect(
        3, "blind"
    )
