def test_init_works_at_once_and_its_simulator_follows_the_prompt(project):
    project("init").expect(0, "Next: prompt-regress run")
    project("run").expect(0, "100.0%")
    project("accept").expect(0)
    project.replace("prompts/v1.yaml", "  Use technical for errors and crashes.\n", "")("run").expect(1, "technical_1")


def test_init_for_a_model(project, server):
    project("init", "--target", "openai:m:1b", "--base-url", f"{server.url}/v1").expect(0)
    project("run").expect(0, "m:1b")
    assert len(server.calls) == 4
    assert not (project.root / "simulators").exists()


def test_init_overwrites_nothing(project):
    project.write("golden/mine.yaml", "- {query: hi, expected_intent: other}").config("# mine")
    project("init").expect(0, "Kept what was there: golden/, prompt-regress.toml")
    assert (len(project.cases()), project.read("prompt-regress.toml")) == (1, "# mine")
    project("init", "--example").expect(2, "a folder of its own")


def test_init_writes_the_example(project):
    project("init", "--example", "demo").expect(0, "-C demo run")
    assert (
        project("-C", "demo", "diff", "v1", "v4").out.replace(" -C demo", "")
        == project.example()("diff", "v1", "v4").out
    )
