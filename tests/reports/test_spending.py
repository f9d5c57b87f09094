"""What a dry run, `blame` and `coverage` say that they may spend."""

from collections import Counter

from prompt_regress.gate.sampling.effort import extra_samples

PRICE = "price = { input = 1000, output = 2000 }"


def calls(report):
    return [report["spending"][level]["calls"] for level in ("least", "usual", "most")]


def test_a_dry_run_gives_the_least_the_usual_and_the_most(project, server):
    project.model(server, cases=10, settings=PRICE)("accept").expect(0)
    assert calls(project.json("run", "--dry-run")) == [0, 0, 0]
    made, most = len(server.calls), 10 + extra_samples(10, 1, True, True)[1]
    report = project.write("prompts/v1.txt", "another prompt\n").json("run", "--dry-run")
    assert calls(report) == [10, 10, most]
    assert report["spending"]["least"] == {key: report["usage"][key] for key in ("calls", "cost")}
    assert round(report["spending"]["most"]["cost"] / report["usage"]["cost"], 3) == most / 10
    project("run", "--dry-run").expect(0, "at least 10 calls (cost")
    assert calls(project.json("run", "--dry-run", "--no-confirm")) == [10, 10, 10]
    assert len(server.calls) == made


def test_a_flaky_accepted_case_raises_the_usual(project, server):
    seen = Counter()

    def respond(call):
        seen[query := call.body["messages"][-1]["content"]] += 1
        return "no" if query == "q0" and seen[query] % 2 else "ok"

    server.respond = respond
    project.model(server, cases=10)("accept", "--repeat", "4").expect(0)
    report = project.write("prompts/v1.txt", "another prompt\n").json("run", "--dry-run")
    further = extra_samples(10, 1, keeps_evidence=True, has_anchor_samples=False)  # This is the first edit.
    assert calls(report) == [10, *(10 + more for more in further)]
    assert report["spending"]["most"]["cost"] is None


def test_a_confirmed_drop_stays_within_the_most(project, server):
    server.respond = lambda call: "no" if "bad" in call.system else "ok"
    project.model(server, cases=10).write("prompts/v2.txt", "bad")
    least, _, most = calls(project.json("diff", "v1", "v2", "--dry-run"))
    project("diff", "v1", "v2").expect(1)
    assert least < len(server.calls) <= most


def test_the_judge_and_each_candidate_add_to_the_most(project, server):
    judge = f'[targets.judge]\napi = "openai"\nbase_url = "{server.url}/v1"\nmodel = "j"'
    project.model(server, top='judge = "judge"', settings=judge)
    project.write("prompts/v2.txt", "b").write("prompts/v3.txt", "c")
    project.write("golden/cases.json", [{"query": f"q{n}", "judge": "It is kind."} for n in range(5)])
    more = extra_samples(5, 1, False, False)[1]
    assert calls(project.json("diff", "v1", "v2", "v3", "--dry-run")) == [30, 30, 30 + 2 * 2 * more]


def test_a_simulator_spends_nothing(example):
    assert calls(example.json("run", "--dry-run")) == [0, 0, 0]


def test_suites_have_a_total(project, server):
    project.model(server, settings="[suites.a]\nprompt = 'a.txt'\n[suites.b]\nprompt = 'b.txt'")
    for name in ("golden/cases.json", "prompts/v1.txt"):
        (project.root / name).unlink()
    for name in "ab":
        project.write(f"{name}.txt", name).write(f"golden/{name}/cases.json", [{"query": "q", "expected_intent": "ok"}])
    report = project.json("run", "--dry-run")
    assert (calls(report), calls(report["suites"]["a"])) == ([2, 2, 2], [1, 1, 1])
    project("run", "--dry-run").expect(0, "All suites together: at least 2 calls")


def test_coverage_says_what_it_may_spend(project, server):
    server.respond = lambda call: "ok" if "Two." in call.system else "no"
    project.model(server, cases=2).write("prompts/v1.txt", "One.\nTwo.\nThree.\nFour.\n")
    least, usual, most = calls(project.json("coverage", "--dry-run"))
    said = " ".join(project("coverage").expect(0).err.split())
    assert f"at least {least - 2} samples, usually {usual - 2} and at most {most - 2}" in said
    assert least < len(server.calls) <= usual < most


def test_blame_says_what_it_may_spend_before_its_first_call(project, server):
    project.model(server, cases=4).write("prompts/v2.txt", "b")
    said = " ".join(project("blame", "v1", "v2", "--max-calls", "0").expect(3).err.split())
    assert f"at least 8 samples, usually 8 and at most {8 + extra_samples(4, 1, False, False)[1]:,}" in said
    assert "samples" not in project("blame", "v1", "v2", "--offline").err
    said = project("blame", "v1", "v2", "--max-calls", "0", "--no-confirm").expect(3).err
    assert "Comparing takes 8 samples." in " ".join(said.split())
