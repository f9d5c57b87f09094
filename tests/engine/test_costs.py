from collections import Counter

from tests.support.server import Http, chat, refusal

PRICE = "price = { input = 1000, output = 2000 }"


def test_each_sides_tokens_and_cost_with_the_change(project, server):
    def respond(call):
        return Http(200, chat("ok").body | {"usage": {"prompt_tokens": len(call.system), "completion_tokens": 1}})

    server.respond = respond
    project.model(server, cases=10, settings=PRICE)("run").expect(0)
    done = project.write("prompts/v2.txt", "x" * 18)("diff", "v1", "v2").expect(
        0, "10 calls made, 10 replayed", "cost 0.2000"
    )
    rows = {line.split()[0]: line.split()[1:] for line in done.out.splitlines() if line}
    assert (rows["v1"][:4], rows["v1"][-1], rows["v2"][:4]) == (
        ["0", "10", "120", "10"],
        "0.1400",
        ["10", "0", "180", "10"],
    )
    assert (rows["change"][:3], rows["change"][-1]) == (["+10", "-10", "+50%"], "+43%")
    usage = project.json("diff", "v1", "v2")["usage"]
    assert (usage["cost"], usage["sides"]["v2"]["cost"]) == (0, 0.2)
    assert usage["sides"]["v2"]["p95_seconds"] >= usage["sides"]["v2"]["median_seconds"]


def test_without_counts_no_cost_is_made_up(project, server):
    server.respond = lambda call: Http(200, {"choices": chat("ok").body["choices"]})
    usage = project.model(server, settings=PRICE).json("run")["usage"]
    assert (usage["cost"], usage["sides"]["v1"]["cost"], usage["sides"]["v1"]["tokens_in"]) == (None, None, None)


def test_a_dry_run_calls_nothing_and_gives_no_verdict(project, server):
    project.model(server, cases=10, settings=PRICE)("run").expect(0)
    project.write("prompts/v2.txt", "word" * 100)
    report = project.json("diff", "v1", "v2", "--dry-run", "--repeat", "2")
    assert "verdict" not in report
    assert [report["usage"][key] for key in ("calls", "replayed", "tokens_out")] == [30, 10, 300]
    assert 2000 < report["usage"]["tokens_in"] < 2600
    assert "PASS" not in project("run", "--dry-run").expect(0, "10 calls to make", "cost").out
    assert (len(server.calls), len(project.stored_files("recordings"))) == (10, 1)


def test_the_budget_is_hard_and_counts_retries(project, server):
    server.respond = lambda call: "ok" if call.number % 2 else refusal(500, headers={"retry-after-ms": "1"})
    project.model(server, cases=30, settings="retries = 50")("run", "--max-calls", "20").expect(3, "--max-calls 20")
    assert len(server.calls) == 20
    project("run").expect(0, "10 replayed")


def test_a_sample_is_seeded_covers_categories_and_says_what_it_is(example):
    def categories(size):
        return Counter(case["category"] for case in example.cases("--sample", str(size)).values())

    assert categories(2) == {"negation": 1, "simple_intent": 1}
    assert (categories(12)["negation"], categories(12)["simple_intent"], len(categories(12))) == (4, 4, 6)
    assert (
        example.cases("--sample", "9")
        == example.cases("--sample", "9")
        != example.cases("--sample", "9", "--seed", "1")
    )
    assert (
        example("diff", "v1", "v5", "--sample", "12")
        .expect(0, "12 of 40 cases (a sample)")
        .last_line.endswith("on a sample.")
    )
    example("accept", "--sample", "12").expect(2)
    example("run", "--prune", "--sample", "12").expect(2)
