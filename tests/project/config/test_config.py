import sys

import pytest

TARGET = '[targets.a]\napi = "openai"\nmodel = "m"\n'


@pytest.mark.parametrize(
    ("config", "phrases"),
    [
        ("\ntreshold = 0.1", [".toml:2", "Did you mean 'threshold'?"]),
        ('critical = [\n"negation",\n"negaton"]', [".toml:3", "Did you mean 'negation'?"]),
        ("thresholds = { nope = 0.1 }", ["no case has the category 'nope'"]),
        ('known_failures = { nope = "x" }', ["no case has the category 'nope'"]),
        ('baseline = "v11"', ["Did you mean 'v1'?"]),
        ('versions = ["v9"]', ["no version 'v9'"]),
        ("threshold = 10", ["write 0.10"]),
        ("threshold = nan", ["share from 0 to 1"]),
        ('strict = "yes"', ["true or false"]),
        ("\nbaseline = v1", [".toml:2:12", "not valid TOML"]),
        ('target = "nope"', ["unknown target"]),
        ("targets = 1", ["expected a table"]),
        ('[targets.a]\napi = "opneai"', [".toml:2", "Did you mean 'openai'?"]),
        ('[targets.a]\napi = "openai"', ["has no model"]),
        (TARGET + "concurrency = 0", [".toml:4", "from 1 to"]),
        (TARGET + "temperature = 0", ["params = {"]),
        (TARGET + "params = { stream = true }", ["stream"]),
        (TARGET + "params = { day = 2026-01-01 }", ["cannot be sent as JSON"]),
        (TARGET + 'api_key = "sk-very-secret"', ["api_key_env"]),
        (TARGET + 'api_key_env = "sk-very-secret"', ["name of an environment variable"]),
        ("a = " + "[" * 5000, ["nested"]),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_bad_config(project, config, phrases):
    project.scores(negation="pp").write("prompt-regress.toml", config.encode())
    assert "sk-very-secret" not in project("run").expect(2, *phrases).text


def test_the_project_is_found_from_below_and_through_dash_c(project):
    project.scores(a="pf").write("src/deep/pyproject.toml", "[project]\nbroken")
    project("run", cwd="src/deep").expect(1)
    project("-C", project.root.name, "run", cwd="..").expect(1)
    project("run", "-C", project.root.name, cwd="..").expect(1)
    project("run", cwd="..").expect(2, "no project", "init")
    project("-C", "nowhere", "run").expect(2, "cannot enter")


def test_pyproject_serves_as_config(project):
    project.scores(a="pf").write("pyproject.toml", '[tool.prompt-regress]\nversions = ["v1"]')
    assert list(project.json("run")["versions"]) == ["v1"]
    project.replace("pyproject.toml", "prompt-regress", "prompt_regress")("run").expect(2, "[tool.prompt-regress]")


def test_a_misnamed_config_is_not_passed_over(project):
    project.scores(a="pp").write("prompt_regress.toml", "strict = true")("run").expect(2, "Rename it")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows keeps a directory that is in use")
def test_a_working_directory_that_is_gone(project):
    script = "import os; os.mkdir('x'); os.chdir('x'); os.rmdir('../x'); import prompt_regress.__main__"
    project.call(sys.executable, "-c", script, "run").expect(2, "No such file")


def test_bad_usage(project):
    project.scores(a="pp")
    project("rnu").expect(2, "Did you mean 'run'?")
    project("run", "--catgory", "a").expect(2, "Did you mean '--category'?")
    project("run", "v3").expect(2, "no version 'v3'")
    project().expect(2, "commands:")
