import os
import sys
from types import ModuleType

import pytest

import prompt_regress
from tests.support.manual import blocks
from tests.support.project import Project


def test_the_report_is_the_commands(example):
    report = prompt_regress.diff("v1", "v4", path=example.root, category=["negation", "multi_hop"], threshold=0.2)
    flags = ["diff", "v1", "v4", "--category", "negation,multi_hop", "--threshold", "0.2"]
    assert isinstance(report, prompt_regress.Report)
    assert (report.verdict, report.exit_code) == ("false_improvement", 1)
    assert report.data | {"usage": 0} == example.json(*flags) | {"usage": 0}
    for format in ("text", "markdown", "junit", "html"):
        assert report.render(format) == example("-C", str(example.root), *flags, "--format", format).out


def test_check_raises_with_the_report_and_nothing_is_printed_or_moved(example, capfd):
    before = os.getcwd(), sys.path[:]
    prompt_regress.run(example.root, versions=["v1", "v5"]).check()
    with pytest.raises(AssertionError, match="DO NOT PROMOTE v2"):
        prompt_regress.run(example.root).check()
    assert ((os.getcwd(), sys.path), capfd.readouterr()) == (before, ("", ""))


def test_what_has_no_verdict_does_not_pass_a_test(project, server):
    report = prompt_regress.run(project.model(server).root, dry_run=True)
    assert (report.verdict, report.data["usage"]["calls"], server.calls) == (None, 1, [])
    with pytest.raises(AssertionError, match="no verdict"):
        report.check()


def test_a_second_call_sees_what_the_first_recorded_and_what_changed_since(project, server, caplog):
    project.model(server, cases=3).write("golden/notes.doc", "")
    assert [prompt_regress.run(project.root).data["usage"]["calls"] for _ in range(2)] == [3, 0]
    project.write("prompts/v1.txt", "edited")
    assert prompt_regress.run(project.root, offline=True).verdict == "unverified"
    assert caplog.text.count("notes.doc was not read") == 3


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        ({"repeat": 0}, "repeat: expected a whole number"),
        ({"ofline": True}, "unknown argument 'ofline'"),
        ({"offline": "no"}, "true or false"),
        ({"offline": True, "refresh": True}, "never does"),
        ({"versions": "v9"}, "no version 'v9'"),
    ],
)
def test_bad_input(example, flags, phrase):
    with pytest.raises(prompt_regress.UserError, match=phrase):
        prompt_regress.run(example.root, **flags)


def test_a_folder_that_is_not_there_is_not_taken_for_the_project_above(example):
    with pytest.raises(prompt_regress.UserError, match="no folder"):
        prompt_regress.run(example.root / "typo")


@pytest.mark.parametrize(
    ("module", "prelude"),
    [
        ("app/words.py", "from app import words"),
        ("helpers.py", "import helpers as words"),  # this process has a module of that name
        (
            "../lib/words.py",
            "import sys, pathlib as p; sys.path.append(f'{p.Path(__file__).parents[2]}/lib'); import words",
        ),
    ],
)
def test_two_projects_share_no_module(tmp_path, monkeypatch, module, prelude):
    monkeypatch.setitem(sys.modules, "helpers", own := ModuleType("helpers"))
    replies = []
    for word in ("one", "two"):
        project = Project(tmp_path / word / "project").puppet().write("golden/a.yaml", "- {query: q, min_length: 1}")
        project.write(module, f"WORD = {word!r}")
        project.write("simulators/default.py", f"{prelude}\nsimulate = lambda request: words.WORD")
        replies.append(prompt_regress.run(project.root).data["versions"]["v1"]["cases"][0]["reply"])
    assert replies == ["one", "two"]
    assert sys.modules["helpers"] is own
    assert not {"app", "words"} & sys.modules.keys()


def test_the_manuals_test_runs_under_pytest(example):
    example.write("test_prompts.py", blocks("docs/library.md", "python")[-1][1])("accept", "--force").expect(0)
    example.call(sys.executable, "-m", "pytest", "-q").expect(0, "1 passed")
    example.write("prompts/v1.yaml", example.read("prompts/v4.yaml"))
    example.call(sys.executable, "-m", "pytest", "-q").expect(1, "DO NOT PROMOTE v1", "1 failed")


RAISED = {
    "import pytest; pytest.fail('too rude')": "fail",
    "import pytest; pytest.skip('later')": "error",
    "import asyncio; raise asyncio.CancelledError": "error",
    "raise GeneratorExit": "error",
    "raise BaseExceptionGroup('all', [SystemExit(0)])": "error",
    "raise type('Unprintable', (Exception,), {'__str__': None})": "error",
}


@pytest.mark.parametrize("statement", RAISED)
def test_whatever_users_code_raises(project, statement):
    project.puppet().write("golden/a.yaml", "- {query: q, custom: 'mine.py:check'}")
    assert project.write("mine.py", f"def check(reply):\n    {statement}").case()["status"] == RAISED[statement]
    project.write("simulators/default.py", f"def simulate(request):\n    {statement}")("run").expect(3, "default.py:2")
    project.write("simulators/default.py", statement)("run").expect(2, "default.py:1")


def test_a_crash_of_ours_is_no_verdict(example):
    sabotage = "import hashlib; hashlib.sha256 = None; import prompt_regress.__main__"
    done = example.call(sys.executable, "-c", sabotage, "run", PROMPT_REGRESS_TRACEBACK="")
    done.expect(3, "crashed: TypeError", "PROMPT_REGRESS_TRACEBACK=1")
