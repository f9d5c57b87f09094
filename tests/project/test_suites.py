"""Several prompts under one config, one hook and one report."""

import re
import shutil
from xml.etree import ElementTree

import pytest

import prompt_regress

CONFIG = "prompt-regress.toml"
BOTH = "[suites.router]\n[suites.answer]\n"
ROUTER, ANSWER = "prompts/router/v1.txt", "prompts/answer/v1.txt"


def cases(name, category):
    return [
        {"id": f"{name}{n}", "category": category, "query": f"{name} {n}", "expected_patterns": "ok"} for n in (1, 2)
    ]


@pytest.fixture
def two(project):
    """The reply is the prompt."""
    project.config(BOTH).write("simulators/default.py", "simulate = lambda request: request.system")
    project.write("golden/router/cases.json", cases("r", "billing")).write(ROUTER, "ok, route")
    return project.write("golden/answer/cases.json", cases("a", "facts")).write(ANSWER, "ok, answer")


@pytest.fixture
def hooked(two):
    two("accept").expect(0, "router: Accepted v1", "answer: Accepted v1")
    two.repository().install_hook()
    return two


def on_model(project, server):
    server.respond = lambda call: call.system
    target = f'[targets.m]\napi = "openai"\nbase_url = "{server.url}/v1"\nmodel = "m"\n'
    return project.config(f'target = "m"\n{BOTH}{target}')


def stored(project, suite):
    return {path: path.read_bytes() for path in project.stored_files(f"suites/{suite}")}


def test_a_line_for_each_suite_and_details_only_where_something_is_wrong(hooked):
    assert "==" not in hooked("run").expect(0, "router  PASS", "answer  PASS").out
    done = hooked.write(ANSWER, "no")("run").expect(1, "== answer ==", "a1", "blame v1 --suite answer")
    assert "== router ==" not in done.out
    assert done.last_line == "REGRESSION: answer (1 of 2 suites)."
    hooked("run", "--suite", "router").expect(0, "== router ==", "Not checked: answer")
    hooked("run", "--suite", "routr").expect(2, "Did you mean 'router'?")


def test_the_comment_on_a_lone_suite_gives_its_verdict_once(project):
    project.config("[suites.answer]").write("simulators/default.py", "simulate = lambda request: request.system")
    project.write("golden/answer/cases.json", cases("a", "facts")).write(ANSWER, "ok")("accept").expect(0)
    project.write(ANSWER, "no")("run", "-o", "r.md").expect(1)
    assert project.read("r.md").startswith("### REGRESSION: facts") and project.read("r.md").count("REGRESSION") == 1


def test_every_format(hooked):
    hooked.write(ANSWER, "no")("run", "-o", "r.json", "-o", "r.md", "-o", "r.xml", "-o", "r.html").expect(1)
    data = hooked.json("run")
    assert (data["verdict"], data["suites"]["router"]["verdict"]) == ("regression", "pass")
    assert data["suites"]["answer"]["versions"]["v1"]["broken"] == ["a1", "a2"]
    assert "| router | PASS |" in hooked.read("r.md")
    assert re.findall("#### (\\w+)", hooked.read("r.md")) == ["answer"]
    failures = {one.get("name").split(":")[0]: one.get("failures") for one in ElementTree.XML(hooked.read("r.xml"))}
    assert failures == {"router": "0", "answer": "3"}
    ids = re.findall(' id="([^"]+)"', re.sub("(?s)<template.*?</template>", "", hooked.read("r.html")))
    assert len(ids) == len(set(ids))
    assert '<template><div id="suite" data-name="router"' in hooked.read("r.html")


def test_the_library(hooked):
    hooked.write(ANSWER, "no")
    prompt_regress.run(hooked.root, suite="router").check()
    assert prompt_regress.diff(path=hooked.root).data["suites"]["answer"]["broken"] == ["a1", "a2"]


def test_keys_at_the_top_are_defaults(hooked):
    hooked.write(ANSWER, "no").config(f"threshold = 1\n{BOTH}")("run").expect(0, "Broke without blocking: a1")
    hooked.config(f"threshold = 1\n{BOTH}threshold = 0")("run").expect(1)


def test_inherited_names_apply_where_they_exist(two):
    two.write("prompts/router/v2.txt", "ok, two").config(f'critical = ["billing"]\nbaseline = "v2"\n{BOTH}')
    two("run", "--suite", "answer").expect(0)
    assert two.json("run")["suites"]["router"]["versions"]["v1"]["vs_baseline"] == "pass"
    two.config(f'critical = ["biling"]\n{BOTH}')("run", "--suite", "answer").expect(2, ":1: critical: no suite has")
    two.config(f'{BOTH}critical = ["billing"]')("run").expect(2, ":3: critical: no case has")


@pytest.mark.parametrize(
    ("config", "phrase"),
    [
        ("[suites]", "is empty"),
        ("suites = 3", "expected a table"),
        ("[suites]\nprompt = 'a.txt'", "'prompt' is not a table"),
        ('[suites."../x"]', "cannot be named"),
        (f"{BOTH}[suites.Router]", ":3: the suites 'router' and 'Router'"),
        (f"{BOTH}treshold = 1", ":3: unknown key 'treshold'"),
        (f"{BOTH}[suites.answer.targets.x]", "Targets serve all suites"),
        (f"{BOTH}target = 'm'\n[targets.m]\napi = 'openai'", "has no model"),
        ("[suites.router]", "golden/answer/cases.json: this file belongs to no suite"),
        (f"{BOTH}[suites.more]", "there is no case in golden/more/"),
    ],
)
def test_bad_configs(two, config, phrase):
    two.config(config)("run").expect(2, phrase)


def test_filters_and_versions_leave_out_suites_without_a_match(hooked):
    hooked.write("prompts/answer/v2.txt", "no")
    for words in (("run", "--category", "facts"), ("run", "v2"), ("diff", "v1", "v2"), ("diff", "HEAD:v1", "v2")):
        data = hooked.json(*words)
        assert (list(data["suites"]), data["left_out"]) == (["answer"], ["router"])
    assert len(hooked.json("run", "--case", "r1,a1")["suites"]) == 2
    hooked("run", "--category", "fact").expect(2, "Did you mean 'facts'?")
    hooked("run", "--category", "facts", "--case", "r1").expect(2, "no case matches")
    hooked("run", "v3").expect(2, "no suite has the version 'v3'")
    hooked("diff", "v1", "v3").expect(2, "no suite has the version 'v3'")


@pytest.mark.parametrize("command", ["accept", "stage"])
def test_all_suites_are_accepted_or_none(hooked, command):
    before = stored(hooked, "router")
    hooked.write(ROUTER, "ok, better").write(ANSWER, "no")(command).expect(1, "Nothing was accepted")
    assert stored(hooked, "router") == before
    hooked(command, "--suite", "router").expect(0)
    assert stored(hooked, "router") != before


def test_the_hook_judges_only_what_a_commit_touches(hooked):
    assert hooked.write("app.py", "x = 1").commit_all().expect(0).text == ""
    done = hooked.write(ROUTER, "ok, better").commit_all().expect(0, "PASS: router")
    assert "answer," not in done.text
    assert len(done.text.splitlines()) == 1
    hooked.config(f"# note\n{BOTH}").commit_all().expect(0, "router,", "answer,")
    hooked.write("simulators/answer/default.py", "simulate = lambda r: 'no'")
    hooked.commit_all().expect(1, "a1", "--force --suite answer", "Not checked: router")
    hooked.git("reset", "-q", "--hard")
    hooked.write("golden/stray.json", cases("s", "x")).commit_all().expect(1, "belongs to no suite")


def test_a_module_touches_only_the_suite_that_imports_it(hooked):
    hooked.write("simulators/answer/default.py", "import words\nsimulate = lambda r: words.WORD")
    hooked.write("words.py", "WORD = 'ok'").commit_all().expect(0)
    hooked.write("words.py", "WORD = 'no'").commit_all().expect(1, "a1", "Not checked: router")
    hooked("run", "--staged", "--category", "billing").expect(0, "nothing was checked")


def test_a_source_in_a_hidden_file_is_guarded(two):
    two.write("golden/answer/cases.json", [case | {"no_model": True} for case in cases("a", "facts")])
    two.write("bot.py", "def answer(query):\n    return open('.rules.md').read()").write(".rules.md", "ok")
    two.config(f'{BOTH}app = "bot.py:answer"\nsources = [".rules.md", "bot.py"]').repository()("stage").expect(0)
    two.commit_all()
    two.install_hook()
    assert two.write("README.md", "Hello").commit_all().expect(0).text == ""
    two.write(".rules.md", "no").commit_all().expect(1, "a1", "Not checked: router")


def test_diff_and_blame_need_no_side(hooked):
    hooked.write(ANSWER, "no")("diff").expect(1, "router  PASS", "answer  REGRESSION")
    hooked("blame").expect(0, "== answer ==", "prompts/answer/v1.txt")
    assert list(hooked.json("blame")["suites"]["answer"]["categories"]) == ["facts"]


def test_suites_that_came_or_went_since_a_revision(hooked):
    hooked.write("golden/new/cases.json", cases("n", "x")).write("prompts/new/v1.txt", "ok")
    hooked.git("rm", "-rq", "golden/answer")
    hooked.config("[suites.router]\n[suites.new]")("run").expect(3, "carry answer --drop")
    hooked("carry", "answer", "--drop").expect(0, "Deleted 2")
    hooked("diff", "HEAD:", "-o", "r.html", "-o", "r.xml", "-o", "r.md").expect(
        0, "HEAD does not have this suite", "the suite answer was deleted"
    )
    hooked("stage").expect(0)
    hooked.commit_all().expect(0, "the suite answer was deleted")


def test_renaming_a_suite_never_resets_the_gate(hooked):
    for folder in ("golden", "prompts"):
        hooked.git("mv", f"{folder}/answer", f"{folder}/reply")
    hooked.config(BOTH.replace("answer", "reply")).write("prompts/reply/v1.txt", "no")
    for words in (["run"], ["diff"], ["accept", "--force"], ["stage"]):
        hooked(*words).expect(3, "prompt-regress carry answer reply")
    assert "<error" in hooked("run", "--format", "junit").out
    hooked.commit_all().expect(1, "carry answer reply")
    hooked("carry", "answer", "router").expect(2, "has none of these cases")
    hooked("carry", "answer", "reply").expect(0, "Carried 2 cases to reply")
    hooked("run").expect(1, "a1")


def test_a_project_is_divided_into_suites_and_joined_again(two, server):
    suites = on_model(two, server).read(CONFIG)
    two.write(ANSWER, "ok").write(ROUTER, "ok")

    def without_suites():
        shutil.move(two.root / "prompts", two.root / "aside")
        two.write("prompts/v1.txt", "ok").config(suites.replace(BOTH, ""))

    without_suites()
    two("accept").expect(0)
    two("review", "--case", "a1", "--verdict", "pass", "--reason", "fine").expect(0)
    shutil.rmtree(two.root / "prompts")
    shutil.move(two.root / "aside", two.root / "prompts")
    two.config(suites)("run", "--offline").expect(3, "carry . router answer")
    two("carry", ".", "router").expect(0, "Still without a suite: a1")
    two("carry", ".", "answer").expect(0)
    data = two.json("run", "--offline")
    assert data["verdict"] == "pass"
    assert data["suites"]["answer"]["versions"]["v1"]["cases"][0]["review"]

    without_suites()
    two.repository()("run").expect(3, "carry answer .")
    for name in ("router", "answer"):
        two("carry", name, ".").expect(0)
    two("run", "--offline").expect(0, "PASS")


def test_a_revision_with_suites_is_not_compared_with_a_project_without(hooked):
    hooked.git("rm", "-rq", "prompts", ".prompt-regress")
    hooked.config("").write("prompts/v1.txt", "ok")
    hooked("diff", "HEAD:").expect(0, "NOT COMPARED", "HEAD is divided into suites", "router was deleted")


def test_one_budget_and_recordings_of_their_own(two, server):
    on_model(two, server)("run", "--dry-run").expect(0, "== answer ==", "2 calls to make")
    two("run", "--max-calls", "3").expect(3, "--max-calls 3 is spent")
    assert len(server.calls) == 3
    two("run", "--shard", "1/1").expect(0, "== router ==")
    before = stored(two, "answer")
    two.write(ROUTER, "ok, new")("run", "--prune", "--suite", "router").expect(0, "Pruned 2 recorded replies in router")
    assert stored(two, "answer") == before


def test_stage_settles_a_merge_in_a_suite(two, server):
    on_model(two, server).repository()("stage").expect(0)
    two.commit_all()
    two.git("branch", "other")
    for branch in ("other", "main"):
        two.git("checkout", "-q", branch)
        two.write(f"golden/router/{branch}.json", cases(f"z{branch}", "billing"))("stage").expect(0)
        two.commit_all()
    two.call("git", "merge", "other").expect(1)
    two("stage").expect(0, "6/6")
    two("run", "--staged").expect(0)


def test_add_review_and_lint(hooked):
    hooked("add", "Hello", "--pattern", "ok").expect(2, "--suite")
    hooked("add", "Hi", "--pattern", "ok", "--category", "new", "--suite", "answer").expect(0, "golden/answer/new.yaml")
    hooked("review").expect(2, "--suite")
    hooked("review", "--case", "a1", "--verdict", "fail", "--reason", "x").expect(0, "suites/answer/reviews.jsonl")
    assert list(hooked.json("lint")["suites"]) == ["router", "answer"]


def test_suite_flag_without_suites(example):
    example("run", "--suite", "x").expect(2, "has no suites")
