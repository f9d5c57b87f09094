"""The helpdesk example replays as it is committed."""

import shutil

import pytest

from tests.support.manual import follow, needs_shell
from tests.support.project import REPOSITORY, Project

pytest.importorskip("jinja2")

EXAMPLE = "docs/examples/helpdesk"
ANOTHER_DAY = """
import datetime

class date(datetime.date):
    @classmethod
    def today(cls):
        return cls(2031, 7, 4)

datetime.date = date
"""


@pytest.fixture
def clone(project):
    shutil.copytree(REPOSITORY / EXAMPLE, project.root / EXAMPLE, ignore=shutil.ignore_patterns("__pycache__"))
    project.env.pop("VIRTUAL_ENV", None)  # the app gets this interpreter, which has Jinja2
    project.env.pop("CONDA_PREFIX", None)
    return project


@needs_shell
@pytest.mark.parametrize("has_git", [True, False])
def test_its_readme(clone, has_git):
    follow(f"{EXAMPLE}/README.md", clone.repository() if has_git else clone)


def test_it_replays_on_another_day(clone):
    example = Project(clone.root / EXAMPLE).write("helpdesk/__init__.py", ANOTHER_DAY)
    example.env = clone.env
    example("run", "--offline", "--suite", "answer").expect(0, "PASS", "5 replayed")
    example.replace("prompt-regress.toml", "volatile =", "# volatile =")
    example("run", "--offline", "--suite", "answer").expect(3, "2031-07-04")


def test_the_hook_runs_no_suite_for_its_readme(clone):
    clone.repository()("hook", "install", cwd=EXAMPLE).expect(0)
    assert clone.write(f"{EXAMPLE}/README.md", "Another text\n").commit("-a").expect(0).text == ""
    clone.replace(f"{EXAMPLE}/helpdesk/llm.py", "import os\n", "import os  # for the base URL\n")
    clone.commit("-a").expect(0, "PASS")
