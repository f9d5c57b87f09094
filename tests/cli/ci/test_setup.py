import shutil

import pytest

from prompt_regress.formats.yaml import loads

WORKFLOW = ".github/workflows/prompt-regress.yml"
LINE = b'against = "trunk"  # changes are compared with this branch'


@pytest.fixture
def repository(project):
    project.git("init", "-qb", "trunk")
    return project


def files(project):
    found = (path for path in project.root.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(project.root).as_posix(): path.read_bytes() for path in found}


@pytest.mark.parametrize("host", ["github", "gitlab"])
def test_a_second_time_changes_nothing(repository, host):
    repository("init", "--ci", host, "--target", "anthropic:m").expect(0, "ANTHROPIC_API_KEY", "/.prompt-regress/ @")
    for path in repository.root.rglob("*.yml"):
        path.write_bytes(path.read_bytes() + b"# mine\n")
    before = files(repository)
    repository("init", "--ci", host).expect(0, "Kept what was there")
    assert files(repository) == before


@pytest.mark.parametrize(
    ("file", "before", "after"),
    [
        ("prompt-regress.toml", b"\xef\xbb\xbf# a\r\n[defaults]", b"\xef\xbb\xbfLINE\r\n# a\r\n[defaults]"),
        ("pyproject.toml", b"[a]\r\n[tool.prompt-regress] # b\n", b"[a]\r\n[tool.prompt-regress] # b\nLINE\n"),
        (
            "pyproject.toml",
            b"[tool.prompt-regress.defaults]",
            b"[tool.prompt-regress.defaults]\n\n[tool.prompt-regress]\nLINE\n",
        ),
        (
            "pyproject.toml",
            b"a = '''\n[tool.prompt-regress]\n'''\n[tool.prompt-regress]\n",
            b"a = '''\n[tool.prompt-regress]\n'''\n[tool.prompt-regress]\nLINE\n",
        ),
        ("prompt-regress.toml", b'against = "origin/trunk"', b'against = "origin/trunk"'),
    ],
)
def test_an_existing_config_gains_one_key_and_no_starter(repository, file, before, after):
    repository.write(file, before)("init", "--ci", "github").expect(0)
    assert files(repository).keys() == {file, WORKFLOW}
    assert files(repository)[file] == after.replace(b"LINE", LINE)


def test_a_project_without_a_config_keeps_its_rules(repository):
    repository.scores(a="pp")("init", "--ci", "github").expect(0)
    assert files(repository)["prompt-regress.toml"] == LINE + b"\n"


def test_what_cannot_work_writes_nothing(project):
    project("init", "--ci", "github").expect(2, "git init")
    project.git("init", "-q")
    project("init", "${{ a }}", "--ci", "github").expect(2, "Rename it")
    project("init", "--scan", "--ci", "github").expect(2, "no project")
    project.write("pyproject.toml", "[tool]\nprompt-regress = { threshold = 0.1 }\n")
    project("init", "--ci", "github").expect(2, "Add against = ")
    assert list(files(project)) == ["pyproject.toml"]


def test_the_main_branch_is_the_origins_and_not_the_current_one(repository):
    repository.config("").commit_all()
    repository.git("update-ref", "refs/remotes/origin/live", "HEAD")
    repository.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/live")
    repository("init", "--ci", "github").expect(0, 'against = "live"')
    assert loads(repository.read(WORKFLOW))["on"]["push"]["branches"] == ["live"]


def test_an_existing_pipeline_is_left_to_its_owner(repository):
    repository.write(".gitlab-ci.yml", "mine: {script: make}\n").write("docs/CODEOWNERS", "")
    done = repository("init", "bot", "--ci", "gitlab").expect(0, "Nothing is checked until", "/docs/CODEOWNERS @")
    done.expect(0, "- local: .gitlab/prompt-regress-bot.yml", "/bot/.prompt-regress/ @", "/.gitlab-ci.yml @")
    assert repository.read(".gitlab-ci.yml") == "mine: {script: make}\n"


def test_the_secrets_come_from_the_config(repository):
    repository.config("""
        judge = "anthropic:m"
        [targets.own]
        api = "openai"
        model = "m"
        base_url = "${OWN_URL}"
        api_key_env = "OWN_KEY"
        [targets.any]
        api = "openai"
        [suites.one]
        target = "own"
        [suites.two]
        app = "app.py:answer"
        upstream = { groq = "any" }
        env = { URL = "${OPENAI_BASE_URL}", DATA = "${HOME}/data", KEY = "${SEARCH_KEY}" }
    """)
    names = ["ANTHROPIC_API_KEY", "GROQ_API_KEY", "OWN_KEY", "OWN_URL", "SEARCH_KEY"]
    repository("init", "--ci", "github").expect(0, f"repository: {', '.join(names)}\n")
    assert all(f"{name}: ${{{{ secrets.{name} }}}}" in repository.read(WORKFLOW) for name in names)


@pytest.mark.parametrize(
    ("url", "tool"),
    [
        ("https://me:secret@example.invalid/a.git", "git+https://example.invalid/a.git@abc"),
        ("ssh://git@example.invalid/a.git", "git+ssh://git@example.invalid/a.git@abc"),
        ("file:///home/me/a", "FILL-IN git+https://HOST/PATH.git@COMMIT"),
    ],
)
def test_the_tool_comes_from_where_this_one_came(repository, url, tool):
    about = "prompt_regress-1.dist-info"  # `python -m` looks in the current folder first
    repository.write(f"{about}/METADATA", "Name: prompt-regress\n")
    repository.write(f"{about}/direct_url.json", {"url": url, "vcs_info": {"vcs": "git", "commit_id": "abc"}})
    done = repository("init", "--ci", "github", PYTHONUTF8="1").expect(0)
    assert loads(repository.read(WORKFLOW))["env"]["TOOL"] == tool
    assert ("Fill in TOOL" in done.out) == tool.startswith("FILL-IN")


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_actionlint_passes_a_prompt_and_a_scanned_app(repository):
    repository("init", "it's: #1", "--ci", "github", "--safety").expect(0)
    repository.write("langgraph.json", {"graphs": {"agent": "./agent.py:graph"}}).write("agent.py", "graph = 1\n")
    repository("init", "--scan", "--ci", "github", "--target", "openai:m").expect(0, "OPENAI_API_KEY")
    assert "npm ci" in repository.read(WORKFLOW)
    assert "npm ci" not in repository.read(".github/workflows/prompt-regress-it-s-1.yml")
    repository.call("actionlint").expect(0)
