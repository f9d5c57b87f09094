"""What CI systems make of the reports and workflows."""

import json
import os
import shutil
from xml.etree import ElementTree

import pytest

from prompt_regress.formats.yaml import loads
from tests.support.manual import blocks, needs_shell

# Lists the comments in comments.json through the real jq, and prints any other call.
GH = """#!/bin/sh
if [ "$2" = --paginate ]; then jq "$5" comments.json; else echo "$@"; fi
"""


def test_junit_has_each_message_as_text_too(project):
    root = ElementTree.fromstring(project.scores(a="pf pf", b="pe")("diff", "v1", "v2", "--format", "junit").out)
    elements = [*root.iter("failure"), *root.iter("error")]
    assert len(elements) == 4
    assert all(element.text.startswith(element.get("message")) for element in elements)
    assert "Broke: a1, a2" in elements[0].text


@needs_shell
@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
def test_the_workflow_edits_only_its_own_comment(project):
    step = loads(blocks("docs/ci.md", "yaml")[0][1])["jobs"]["comment"]["steps"][-1]
    marker, bot = step["env"]["MARKER"], "github-actions[bot]"
    project.write("bin/gh", GH).write("comment.md", "report").root.joinpath("bin/gh").chmod(0o755)
    path = f"{project.root / 'bin'}{os.pathsep}{project.env['PATH']}"
    project.env |= {"PATH": path, "MARKER": marker, "NUMBER": "7", "GITHUB_REPOSITORY": "o/r"}

    def after(*comments):
        rows = [{"id": n, "user": {"login": user}, "body": body} for n, (user, body) in enumerate(comments, 1)]
        return project.write("comments.json", json.dumps(rows)).call("sh", "-ec", step["run"])

    others = [(bot, "coverage"), ("someone", marker)]
    after(*others).expect(0, "POST repos/o/r/issues/7/comments")
    after((bot, project.read("body.md")), *others).expect(0, "PATCH repos/o/r/issues/comments/1 ")
