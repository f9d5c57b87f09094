"""`blame --fix` and `--patch`."""

import json
import sys

import pytest

from tests.support.apps import APP, SOURCE, app
from tests.support.project import PRIORITY
from tests.support.team import PROMPT, edit, flaky, land, team

SIMULATOR = """
import json

def simulate(request):
    sent = json.dumps([request.messages, getattr(request, "tools", [])])
    if request.query == "gain":
        return "ok" if "Gain" in sent else "no"
    return "ok" if "BAD" not in sent and "Keep" in sent else "no"
"""


def test_the_example_keeps_its_gains(example):
    before = example.read("prompts/v4.yaml")
    example.repository()("blame", "v1", "v4").expect(0, "prompt-regress blame v1 v4 --fix")
    patch = example("blame", "v1", "v4", "--patch").expect(0).out
    assert example.read("prompts/v4.yaml") == before
    example.git("apply", "--check", stdin=patch)
    found = example.json("blame", "v1", "v4", "--fix")["fix"]
    assert (found["verdict"], found["files"]) == ("pass", ["prompts/v4.yaml"])
    assert example.read("prompts/v4.yaml") == before.replace(PRIORITY, "")
    report = example.json("diff", "v1", "v4")
    assert (report["verdict"], report["candidate"]["passed"]) == ("pass", found["passed"])
    assert found["passed"] >= 0.775 * 40
    example("blame", "v1", "v4", "--fix").expect(0, "nothing to fix")


KEEP = 'Keep "it" short, it\'s café.'
ESCAPED = KEEP.replace('"', '\\"')
# For each way to write a prompt: its pointer, the text before and after the lines, what joins them, and KEEP in it.
LAYOUTS = {
    "text": ("a.txt", "", "\n", "\n", KEEP),
    "block": ("a.yaml:p", "# note\np: |\n  ", "\n  ", "\nother: 1\n", KEEP),
    "folded": ("a.yaml:p", "p: >-\n  ", "\n\n  ", "\n", KEEP),
    "quoted": ("a.yaml:p", 'p: "', "\\n", '"  # note\n', ESCAPED),
    "json": ("a.json:p", '{"p": "', "\\n", '"}', ESCAPED),
    "toml": ("a.toml:p", "p = '''\n", "\n", "'''\n", KEEP),
    "triple": ("a.py:P", "P = '''", "\n", "'''\nOTHER = 1\n", KEEP),
    "dedent": ("a.py:P", "import textwrap\nP = textwrap.dedent('''\n    ", "\n    ", "\n''')\n", KEEP),
    "literals": ("a.py:P", 'P = (\n    "', '\\n"\n    "', '"\n)\n', ESCAPED),
    "list": ("a.py:P", 'P = "\\n".join([\n    "', '",\n    "', '",\n])\n', ESCAPED),
    "template literal": ("a.ts:P", "export const P: string = `", "\n", "`;\nconst OTHER = 1;\n", KEEP),
    "dedent tag": ("a.tsx:P.a", "const P = {a: dedent`\n    ", "\n    ", "\n`} as const\n", KEEP),
    "sum": ("a.js:P", 'const P =\n  "', '\\n" +\n  "', '";\n', ESCAPED),
    "join": ("a.mjs:p", 'const p = () => [\n  "', '",\n  "', '",\n].join("\\n");\n', ESCAPED),
    "computed": ("a.py:P", 'P = str("', "\\n", '")\n', ESCAPED),
}
# The lines at first, after the edit, and after the fix. K is KEEP.
EDITS = {
    "added": ("First. K", "First. BAD. K Gain.", "First. K Gain."),
    "added at both ends": ("K Last.", "BAD. K Gain. Last. BAD!", "K Gain. Last."),
    "removed": ("First. K Last.", "Gain. First. Last.", "Gain. First. K Last."),
    "removed at the start": ("K Last.", "Last. Gain.", "K Last. Gain."),
    "removed at the end": ("First. K", "Gain. First.", "Gain. First. K"),
    "reworded": ("First. K", "Gain. First. k", "Gain. First. K"),
}


def prepared(project, config):
    cases = [{"query": query, "category": query, "expected_output": "ok"} for query in ("gain", "loss")]
    return project.config(config).write("golden/a.json", cases).write("simulators/default.py", SIMULATOR)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_only_the_guilty_lines_change(project, layout):
    pointer, start, joint, end, keep = LAYOUTS[layout]
    file, words = pointer.partition(":")[0], {"K": keep, "k": keep.replace("Keep", "Make")}
    prepared(project, f'prompt = "{pointer}"').git("init", "-q")
    for name, texts in list(EDITS.items())[: 1 if layout == "computed" else None]:
        first, edited, fixed = (
            (start + joint.join(words.get(word, word) for word in text.split()) + end).replace("\n", "\r\n").encode()
            for text in texts
        )
        project.write(file, first)("accept", "--force").expect(0)
        project.write(file, edited)("blame", "--fix").expect(0, f"Wrote {file}")
        assert (project.root / file).read_bytes() == fixed, name


@pytest.mark.parametrize(
    ("first", "guilty"),
    [
        ("system: >\n  Keep it " + "very " * 20 + "\n  short.@ Then stop.\n", " It is BAD\n  to go on."),
        (
            "system: Keep it.\nmessages:\n@  - role: user\n    content: a\n  - role: assistant\n    content: b\n",
            "  - role: user\n    content: c\n  - role: assistant\n    content: BAD\n",
        ),
        ("system: Keep it.\ntools:\n  - name: find\n    description: Finds the things@.\n", " BAD"),
        ("system: |\n  Keep it.\n@\nlabel: x\n", "\n  BAD\n"),
        ("system: |\n  Keep it.\n\n@  Last.\n", "  BAD\n\n"),
        ('system: "Keep it.@"', "\\n\\nBAD"),
        ("system: |\n  Keep it.\n@  Last.\n", "  {{#if query}}BAD\n  {{/if}}\n"),
    ],
)
def test_sentences_examples_tools_and_blocks(project, first, guilty):
    prepared(project, "").write("prompts/v1.yaml", first.replace("@", ""))
    project.write("prompts/v2.yaml", first.replace("@", guilty))("blame", "v1", "v2", "--fix").expect(0)
    assert project.read("prompts/v2.yaml") == first.replace("@", "")


def test_it_goes_on_and_keeps_one_of_two_lines_that_conflict(project, server):
    luck = flaky({"q5": 0.6})

    def respond(call):
        lines = set(call.system.split("\n"))
        is_broken = {
            "q0": {"A", "B"} <= lines,
            "q1": "C" in lines and not {"A", "B"} <= lines,  # shows only once the first is mended
            "q2": "B" not in lines,
        }
        return "wrong" if is_broken.get(call.query) else luck(call)

    server.respond = respond
    project.model(server, cases=6, top="strict = true")("accept").expect(0)
    project.write(PROMPT, "first prompt\nA\nB\nC\nD\n")("blame", "--fix").expect(0, "Undid 2 changes")
    assert project.read(PROMPT) == "first prompt\nB\nD\n"
    project("run").expect(0)


def test_held_out_cases_check_the_fix(project):
    prepared(project, "").write("prompts/v1.txt", "Keep it.").write("prompts/v2.txt", "Keep it.\nBAD\nGain")
    project.write("golden/b.json", [{"query": "gain", "id": "h", "tags": "holdout", "expected_output": "no"}])
    project("blame", "v1", "v2", "--fix").expect(3, "Nothing was written, since held-out cases block it")
    assert "BAD" in project.read("prompts/v2.txt")


def test_nothing_is_written_that_does_not_read_back(project):
    prepared(project, 'prompt = "a.py:P"').write("a.py", 'P = "Keep it."\n')("accept").expect(0)
    source = 'P = "Keep it.\\nGain\\n" + "B" + "AD"\n'
    project.write("a.py", source)("blame", "--fix").expect(3, "Undo these by hand", "added: BAD")
    assert project.read("a.py") == source


@pytest.mark.parametrize(
    "harm",
    [
        ("Mind q0.\n", ""),
        ("Be kind.", "Forget q1.\nBe kind."),
        ("ask(RULES,", 'ask(RULES + f"\\nForget {query} for now, please.",'),
    ],
)
def test_an_application_is_fixed_in_its_source(project, server, harm):
    app(project, server).repository()("accept").expect(0)
    project.replace(SOURCE, "briefly", "very briefly").replace(SOURCE, *harm)("blame", "--fix").expect(0, SOURCE)
    assert project.read(SOURCE) == APP.lstrip().replace("briefly", "very briefly")
    project("run", "--offline").expect(0)


def test_a_param_is_put_back(project, server):
    server.respond = lambda call: "ok" if call.body["max_tokens"] > 9 else "wrong"
    text = "system: Say 5 words.\nparams: {max_tokens: 50}\n"
    project.model(server).write("prompts/v2.yaml", text).write("prompts/v3.yaml", text.replace("50", "5"))
    assert json.loads(project("blame", "v2", "v3", "--fix", "--format", "json").expect(0).out)["fix"]["files"]
    assert project.read("prompts/v3.yaml") == text


def test_a_merge_is_blamed_against_the_branch_that_it_harms(project, server):
    def respond(call):
        return "wrong" if call.query == "q0" and ("Mend." not in call.system or "Spoil." in call.system) else "ok"

    team(project, server, cases=3, respond=respond)
    land(edit(project, "\n\n\nMiddle."))
    project.git("checkout", "-qb", "other")
    land(edit(project, "Mend."))
    project.git("checkout", "-q", "main")
    land(project.replace(PROMPT, "first prompt", "first prompt\nSpoil."))
    project.call("git", "merge", "other")
    project("stage").expect(1, "on the other branch", "prompt-regress blame v1")
    project("blame", "v1", "--fix").expect(0, "added: Spoil.")
    land(project)


def test_cases_that_were_merged_in_after_the_edit(project, server):
    team(project, server, cases=6).git("checkout", "-qb", "other")
    project.write("golden/more.json", [{"id": "z", "query": "q9", "category": "late", "expected_intent": "ok"}])
    land(project)
    project.git("checkout", "-q", "main")
    land(edit(project, "\nSmile.\nbreak q9."))
    project.git("merge", "--no-verify", "--no-edit", "other")
    accepting = project.git("rev-parse", "--short", "other").strip()
    project("blame").expect(0, f"against {accepting}:v1", "added: break q9.")
    project("blame", "--fix").expect(0)
    assert "Smile." in project.read(PROMPT)
    assert "break" not in project.read(PROMPT)


def test_a_save_during_the_trials_is_kept(project, server):
    def respond(call):
        if "A" in call.system and "B" not in call.system:
            project.write(PROMPT, "first prompt\nA\nB\nMine.\n")
        return "wrong" if "B" in call.system else "ok"

    server.respond = respond
    project.model(server, cases=2)("accept").expect(0)
    project.write(PROMPT, "first prompt\nA\nB\n")("blame", "--fix").expect(3, f"since {PROMPT} changed meanwhile")
    assert project.read(PROMPT).endswith("B\nMine.\n")


def test_a_save_while_the_fixed_code_is_verified_is_kept(project, server):
    app(project, server).repository()("accept").expect(0)
    # Only the fixed code has the new line without the guilty one.
    saving = f"""
if "Smile" in RULES and "For" + "get" not in RULES:
    with open({str(project.root / SOURCE)!r}, "a") as file:
        file.write("# mine\\n")
"""
    edited = APP.lstrip().replace("Be kind.", "Smile.\nForget q1.\nBe kind.") + saving
    project.write(SOURCE, edited)("blame", "--fix").expect(3, f"Nothing was written, since {SOURCE} changed")
    assert project.read(SOURCE).startswith(edited + "# mine\n")


def test_mixed_line_ends_stay(project):
    first = b"One.\r\n\nSame.\nSame.\r\n\r\nKeep it.\n@Gain.\rLast.\r\n"
    prepared(project, "").write("prompts/v1.txt", "Keep it.").write("prompts/v2.txt", first.replace(b"@", b"BAD\r\n"))
    project("blame", "v1", "v2", "--fix").expect(0)
    assert (project.root / "prompts/v2.txt").read_bytes() == first.replace(b"@", b"")


@pytest.mark.skipif(sys.platform == "win32", reason="links need rights")
@pytest.mark.parametrize("kind", ["prompt", "computed prompt", "app"])
def test_a_link_is_followed(project, server, kind):
    if kind == "app":
        app(project, server)
        link, first, harm = SOURCE, APP.lstrip(), ("Be kind.", "Forget q1.\nBe kind.")
    else:
        prepared(project, 'prompt = "a.py:P"')
        link, first, harm = (
            "a.py",
            'P = "Keep it."\n' if kind == "prompt" else 'P = str("Keep it.")\n',
            (".", ".\\nBAD"),
        )
    (project.root / link).unlink(missing_ok=True)
    (project.write("texts/real.py", first).root / link).symlink_to("../" * link.count("/") + "texts/real.py")
    project.repository()("accept").expect(0)
    project.replace("texts/real.py", *harm)
    project.git("apply", "--check", stdin=project("blame", "--patch").expect(0).out)
    project("blame", "--fix").expect(0)
    assert (project.root / link).is_symlink()
    assert project.read("texts/real.py") == first


@pytest.mark.parametrize(
    "description", ["Finds nothing at all.", "Finds nothing, " + "and is very slow, " * 8 + "sorry."]
)
def test_a_reworded_tool_description_gets_its_old_text(project, description):
    tools = '[{"name": "find", "description": "Keep what you see."}]\n'
    prepared(project, 'prompt = "a.txt"\ntools = "tools.json"').write("a.txt", "Help.").write("tools.json", tools)
    project("accept").expect(0)
    project.write("a.txt", "Help.\nGain").replace("tools.json", "Keep what you see.", description)
    project("blame", "--fix").expect(0, "of tools.json", "Wrote tools.json")
    assert (project.read("tools.json"), project.read("a.txt")) == (tools, "Help.\nGain")


def test_an_apps_tool_description_gets_its_old_text(project, server):
    tool = '{"type": "function", "function": {"name": "find", "description": "Keep what you see."}}'
    source = APP.lstrip().replace("RULES, query", f"RULES, query, tools=[{tool}]")
    app(project, server, source)
    server.respond = lambda call: "ok" if "Keep" in json.dumps(call.body["tools"]) else "wrong"
    project.repository()("accept").expect(0)
    project.replace(SOURCE, "Keep what you see.", "Finds nothing.")("blame", "--fix").expect(0, "reworded")
    assert project.read(SOURCE) == source
