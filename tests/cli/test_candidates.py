"""`diff` with several candidates."""

from tests.support.team import CONFIG, three_models


def test_the_cheapest_candidate_that_passes_is_named(project, server):
    sides = ("v1", "v1@mid", "v1@worse", "v1@small")
    done = three_models(project, server)("diff", *sides, "-o", "r.md", "-o", "r.html", "-o", "r.xml")
    advice = "The cheapest that passes is v1@small, at 25% of the cost of v1."
    done.expect(1, advice, "REGRESSION: v1@worse (1 of 3 candidates)")
    assert ["v1@small", "PASS", "5/5", "100.0%", "500", "50"] in [line.split()[:6] for line in done.out.splitlines()]
    assert advice in project.read("r.html") and "0.0010" in project.read("r.md") and "<failure" in project.read("r.xml")
    report = project.json("diff", *sides, "--offline")
    assert (report["verdict"], report["cheapest"], list(report["candidates"])) == (
        "regression",
        "v1@small",
        [*sides[1:]],
    )
    alone = project.json("diff", "v1", "v1@worse", "--offline")
    assert report["candidates"]["v1@worse"] | {"usage": None} == alone | {"usage": None}
    project.replace(CONFIG, "price = { input = 4 }", "")("diff", "@local", "@mid", "@small").expect(0, "cannot be told")


def test_a_target_that_is_given_twice(project, server):
    three_models(project, server)("run", "--target", "mid", "--target", "small").expect(0, "only small counts")
    assert {call.body["model"] for call in server.calls} == {"small"}
    assert "twice" not in project("run", "--target", "small").text
