import json
import os
import subprocess
import sys
import time
import unicodedata
from contextlib import suppress

import pytest

from tests.support.server import chat

needs_pty = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")


def cells(line):
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in line)


def on_terminal(project, *arguments):
    ours, theirs = os.openpty()
    project.env["TERM"] = "xterm"
    with project.start(*arguments, stdout=theirs, stderr=theirs):
        os.close(theirs)
        output = b""
        with suppress(OSError):
            while data := os.read(ours, 65536):
                output += data
    os.close(ours)
    return output.decode()


def test_columns_line_up_with_chinese_text(project):
    lines = project.scores(退款政策="pp", billing="pp")("diff", "v1", "v2").out.splitlines()[2:6]
    assert len({cells(line) for line in lines}) == 1


def test_a_narrow_console(example):
    for command in (["run"], ["diff", "v1", "v4"]):
        done = example(*command, COLUMNS="44").expect(1)
        assert max(map(len, done.out.splitlines()[:-1])) <= 44


def test_a_console_that_is_not_utf8(project):
    project.scores(退款="pf", billing="pp")
    assert project("diff", "v1", "v2", PYTHONIOENCODING="ascii").expect(1, "\\u9000").out.isascii()
    assert project.json("diff", "v1", "v2", PYTHONIOENCODING="cp1252")["blocking"] == ["退款"]


def test_a_closed_pipe_keeps_the_exit_code(example):
    reader, writer = os.pipe()
    os.close(reader)
    with example.start("diff", "v1", "v4", stdout=writer, stderr=subprocess.PIPE) as process:
        os.close(writer)
        assert (process.stderr.read(), process.wait()) == ("", 1)


def test_a_reply_cannot_command_the_terminal(project):
    project.scores(a="pf").replace("golden/cases.json", "wrong", r"a\u001b[2Jb\nc\u009b\u202e")
    project("diff", "v1", "v2").expect(1, r"a\x1b[2Jb\nc\x9b\u202e")
    assert not {"\x1b", "\x9b"} & set(project("diff", "v1", "v2", "--format", "json").out)


def test_a_long_list_is_cut_with_a_count_and_a_flag(project):
    project.scores(**{f"c{n}_": "pf" for n in range(30)})("diff", "v1", "v2").expect(1, "18 more broken cases (--all")
    assert project("diff", "v1", "v2", "--all").out.count("pattern: expected") == 30


@needs_pty
def test_colour_follows_the_terminal_and_no_color(example):
    assert "\x1b[" not in example("run").out
    assert "\x1b[" in on_terminal(example, "run")
    example.env["NO_COLOR"] = "1"
    assert "\x1b[" not in on_terminal(example, "run")


@needs_pty
def test_progress_shows_on_a_terminal_only(project, server):
    server.respond = lambda call: time.sleep(0.3) or "ok"
    assert "/2 replies from local" in on_terminal(project.model(server, cases=2), "run")
    assert project.write("prompts/v1.txt", "other")("run").err == ""


def test_an_advised_command_is_never_wrapped(project, server):
    done = project.model(server)("run", "--offline", "--repeat", "2", "--strict", COLUMNS="30")
    assert "  prompt-regress run --repeat 2 --strict" in done.out.splitlines()


def test_cases_that_fail_alike_are_shown_once_with_a_count(project):
    project.scores(a=" ".join(["pf"] * 15))
    for format in ("text", "markdown"):
        assert (
            project("diff", "v1", "v2", "--format", format).expect(1, "15 cases fail like this").out.count("pattern:")
            == 1
        )
    assert project("diff", "v1", "v2", "--all").out.count("pattern:") == 15


@pytest.mark.parametrize("own", [{"tags": ["holdout"]}, {"must_pass": True}])
def test_a_held_out_or_pinned_case_is_not_grouped_with_others(project, own):
    cases = json.loads(project.scores(a="pf pf pf pf").read("golden/cases.json"))
    project.write("golden/cases.json", [*cases[:3], cases[3] | own])
    for format in ("text", "markdown"):
        project("diff", "v1", "v2", "--format", format).expect(1, "3 cases fail like this", "a4")


def test_a_call_of_another_tool_is_another_way_to_fail(project, server):
    def respond(call):
        name = "delete_account" if call.query == "q3" else "search"
        function = {"name": name, "arguments": json.dumps({"text": call.query * 30})}
        return chat(None, "tool_calls", tool_calls=[{"id": "1", "type": "function", "function": function}])

    server.respond = respond
    cases = [{"id": f"c{n}", "query": f"q{n}", "must_call": []} for n in range(4)]
    project.model(server).write("golden/cases.json", cases)("run").expect(0, "3 cases fail like", "delete_account")


def test_a_prompt_in_place_is_never_called_current(project, server):
    project.model(server, top='prompt = "p.txt"').write("p.txt", "Sort it.")
    for command in (["run", "--repeat", "2"], ["accept"], ["run"], ["run", "--format", "markdown"]):
        assert "current" not in project(*command).expect(0).text
