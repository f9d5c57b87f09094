def test_a_verdict_holds_for_that_exact_reply(project):
    project.scores(a="pf pp")("diff", "v1", "v2").expect(1)
    project("review", "v2", "--case", "a1", "--verdict", "pass", "--reason", "a fair paraphrase").expect(0)
    for format in ("text", "markdown", "junit"):
        project("diff", "v1", "v2", "--format", format).expect(0, "Overruled by a person in v2: a1 (pass: a fair")
    case = project.cases(version="v2")["a1"]
    assert (case["status"], case["overruled"], case["review"]["reason"]) == ("pass", True, "a fair paraphrase")
    project.replace("golden/cases.json", '"wrong"', '"wrong!"')("diff", "v1", "v2").expect(1)


def test_a_passing_reply_can_be_failed_and_the_review_taken_back(project):
    project.scores(a="pp pp")("review", "v2", "--case", "a1", "--verdict", "fail", "--reason", "rude").expect(0)
    project("diff", "v1", "v2").expect(1, "review: rude")
    project("review", "v2", "--case", "a1", "--verdict", "none").expect(0)
    project("diff", "v1", "v2").expect(0)


def test_walking_through_the_failures(project):
    project.scores(a="pf pf pf pp")
    project("review", "v2", stdin="x\np\n\nfine\ns\nf").expect(0, "[3/3]", 'got "wrong"', "Stored 1 review.")
    project("review", "v2", stdin="q\n").expect(0, "[1/2] a2")
    assert project.json("diff", "v1", "v2")["broken"] == ["a2", "a3"]


def test_only_a_reply_that_exists_can_be_reviewed(project, server):
    verdict = ["--case", "c0", "--verdict", "pass"]
    project.model(server)("review", *verdict).expect(2, "reason")
    project("review", *verdict, "--reason", "x").expect(3, "before a `run`")
    assert server.calls == []
    project("run").expect(0)
    project("review", *verdict, "--reason", "x", "--reply", "0123").expect(2, "no longer")


def test_the_hook_uses_staged_reviews(project):
    project.scores(a="pp pp")("accept").expect(0)
    project.repository().install_hook()
    project.write(
        "simulators/v2.py", "simulate = lambda r: 'okay' if r.query == 'a 1' else 'fine'"
    ).commit_all().expect(1)
    project("review", "v2", "--case", "a2", "--verdict", "pass", "--reason", "the same").expect(0)
    project.commit().expect(1)
    project.commit_all().expect(0, "Overruled")


def test_a_review_cannot_pass_a_check_that_did_not_run(project):
    project.scores(a="ff")("review", "--case", "a1", "--verdict", "pass", "--reason", "fine").expect(0)
    project.write("mine.py", "check = lambda reply: 1 / 0")
    project.replace("golden/cases.json", '"expected_patterns": "ok"', '"custom": "mine.py:check"')
    assert project.case()["status"] == "error"
    verdict = ("review", "--case", "a1", "--verdict", "pass", "--reason", "fine")
    for done in (project(*verdict), project("review", "--all", stdin="p\nfine\n")):
        assert "now counts" not in done.expect(0, "does not count as a pass yet", "could not run").text


def test_a_review_of_one_sample_says_how_the_case_stands(project, server):
    server.respond = lambda call: f"wrong {call.number}"
    project.model(server)("run", "--repeat", "3")
    said = project("review", "--repeat", "3", stdin="p\nfine\n" * 3).expect(0, "still fails, with 1 of 3 samples").out
    assert "3 of 3" not in said
    assert project.case("--repeat", "3")["status"] == "pass"


def test_the_placeholder_of_earlier_html_reports_is_no_reason(project):
    project.scores(a="ff")("review", "--case", "a1", "--verdict", "pass", "--reason", "say why").expect(2, "own words")
    assert not (project.root / ".prompt-regress/reviews.jsonl").exists()
