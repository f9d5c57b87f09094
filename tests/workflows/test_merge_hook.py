"""The hook for merges."""

import sys

import pytest

from tests.support.team import PROMPT, edit, land, team


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
def test_a_merge_without_a_conflict_is_judged(project, server):
    def respond(call):
        return "wrong" if "First." in call.system and "Last." in call.system else "ok"

    team(project, server, cases=3, respond=respond)
    land(edit(project, "\n\n\nMiddle."))
    project.git("checkout", "-qb", "other")
    edit(project, "Last.")("run").expect(0)
    project.commit_all().expect(0)
    project.git("checkout", "-q", "main")
    project.replace(PROMPT, "first prompt", "First.")("run").expect(0)
    project.commit_all().expect(0)
    project.call("git", "merge", "--no-edit", "other").expect(1, "prompt-regress stage")
    project("stage").expect(1)
    land(project.replace(PROMPT, "Last.", "End."))
    assert len(project.git("log", "-1", "--format=%p").split()) == 2
    project("hook", "uninstall").expect(0)
    assert not list((project.root / ".git/hooks").glob("pre-*commit"))


def test_someone_elses_hook_for_merges_stays(project):
    project.scores(a="pp").repository().write(".git/hooks/pre-merge-commit", "#!/bin/sh\n")
    project("hook", "install").expect(0, "To check merges too")
    assert project.read(".git/hooks/pre-merge-commit") == "#!/bin/sh\n"
