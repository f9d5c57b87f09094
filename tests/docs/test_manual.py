"""The manual's commands are run, and the output that it shows must be theirs."""

import re
import shutil

import pytest

from prompt_regress.checks import KINDS
from prompt_regress.cli.dispatch import COMMANDS
from tests.support.manual import blocks, follow, needs_shell
from tests.support.project import REPOSITORY, Project, copy_checkout

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").rglob("*.md"))]


@needs_shell
@pytest.mark.parametrize(
    "page", ["README.md", "docs/examples/local-model/README.md", "docs/coverage.md", "docs/blame.md"]
)
def test_pages_for_a_fresh_clone(tmp_path, page):
    copy_checkout(tmp_path / "clone")
    shutil.copytree(REPOSITORY / "docs", tmp_path / "clone/docs")
    clone = Project(tmp_path / "clone")
    del clone.env["PYTHONPATH"]
    follow(page, clone.repository())


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_the_workflows(project):
    workflows = blocks("docs/ci.md", "yaml")
    assert len(workflows) == 1
    for _, workflow in workflows:
        project.write("workflow.yml", workflow).call("actionlint", "workflow.yml").expect(0)


def test_the_samples_of_targets_and_cases_load(project):
    tables = "\n".join(block for page in ("docs/targets.md", "docs/cases.md") for _, block in blocks(page, "toml"))
    project.config(f'judge = "local"\n{tables}').puppet()
    for number, (_, block) in enumerate(blocks("docs/cases.md", "yaml") + blocks("docs/checks.md", "yaml")):
        project.write(f"golden/{number}.yaml", block)
    project("run", "--target", "rag", "--dry-run").expect(0, "rag: 4 calls to make", "local: 1 call to make")


@pytest.mark.parametrize("command", COMMANDS)
def test_every_help_has_an_example(project, command):
    assert f"\n  prompt-regress {command}" in project(command, "--help").expect(0).out.partition("examples:")[2]


def test_every_check_and_command_is_in_the_manual():
    checks, commands = ((REPOSITORY / f"docs/{page}.md").read_text(encoding="utf-8") for page in ("checks", "commands"))
    assert [field for field in KINDS if f"`{field}" not in checks] == []
    assert [name for name in COMMANDS if f"| `{name}" not in commands] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
