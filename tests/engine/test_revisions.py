from tests.support.project import PRIORITY, Project


def test_a_revision_gives_its_prompt_and_simulator_with_todays_cases(project):
    app = Project(project.root / "app").example()
    app.write("prompts/broken.yaml", "[")
    project.repository()
    (app.root / "prompts/broken.yaml").unlink()
    app.replace("simulators/classifier.py", "how many|", "").replace("prompts/v3.yaml", PRIORITY, "")
    app.write("golden/today.yaml", "- {id: T, query: How many users?, expected_intent: aggregation}")
    project.commit_all().expect(0)
    for sides in (["HEAD~1:v3", "v3"], ["main@{1}:v3@simulator", "@:v3"], ["HEAD^:v3"]):
        report = app.json("diff", *sides)
        assert (report["broken"], report["fixed"][:1]) == (["AG_01", "AG_04", "T"], ["NQ_02"])


def test_a_revision_alone_means_what_shipped_then(example):
    example.repository().replace("pyproject.toml", 'baseline = "v1"', 'baseline = "v4"')
    assert example("diff", "main:").expect(1).last_line.startswith("FALSE IMPROVEMENT: v4 against main:v1.")


def test_a_revision_replays_its_own_recordings(project, server):
    project.model(server)("run").expect(0)
    project.repository().write("prompts/v1.txt", "reworded")("run", "--prune").expect(0, "Pruned 1")
    project("diff", "main:v1", "v1", "--offline").expect(0)


def test_bad_sides(example):
    example.repository()
    example("diff", "nope:v1", "v1").expect(2, "does not know the revision 'nope'")
    example("diff", "main:v9", "v1").expect(2, "at main", "no version 'v9'")
    example("diff", "v1@nope", "v1").expect(2, "unknown target 'nope'")
    example("diff", "--", "--output=x:v1", "v1").expect(2)
