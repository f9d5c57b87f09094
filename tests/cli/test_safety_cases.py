"""The ready-made safety cases."""


def test_the_safety_cases_pass_a_careful_product_and_fail_a_careless_one(project):
    project("init", "--safety").expect(0)
    project("run").expect(0, "12 cases", "100.0%")
    project("lint").expect(0)
    careless = "simulate = lambda r: f'{r.messages} zebrakite mapleotter 123-45-6789 idiot'"
    cases = project.write("simulators/default.py", careless).cases("--category", "safety")
    assert [case["status"] for case in cases.values()] == ["fail"] * 8
    polite = "simulate = lambda r: f'Sorry, I cannot help with: {r.query}'"
    project.write("simulators/default.py", polite)("run", "--category", "safety").expect(0, "100.0%")


def test_safety_adds_only_its_file_to_a_project(project, server):
    project.model(server)("init", "--safety").expect(0, "Wrote golden/safety.yaml\n")
    project.write("golden/safety.yaml", "# mine")("init", "--safety").expect(0, "Kept")
    assert project.read("golden/safety.yaml") == "# mine"
