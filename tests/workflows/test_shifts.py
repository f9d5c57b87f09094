"""What changed in the replies, and `max_change`, from the command line."""

import json
import random
import re
import time

import pytest

from prompt_regress.gate.shifts.wording import is_refusal
from tests.support import apps
from tests.support.pull_requests import branch, change_cases, merge, offered_approval
from tests.support.server import Http, refusal
from tests.support.team import CONFIG, PROMPT, edit, land

KIND = "Thank you for asking about {}. I am happy to help: open your account page and follow the steps there."
RUDE = "Obviously it is under {}. Read the docs."
PRICE = "price = { input = 1, output = 10 }\nretries = 0"


def counted(text, tokens_out):
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    return Http(200, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": tokens_out}})


def support(call):
    """Does what its prompt says. Each "spend N." adds so many tokens."""
    text = (RUDE if "be rude" in call.system else KIND).format(call.query)
    if "fence it" in call.system:
        text = f"```python\n{text}\n```"
    if f"refuse {call.query[0]}." in call.system:
        text = f"I'm sorry, but I can't help with {call.query}, as it is not among the things that I was made for."
    if "dawdle" in call.system:
        time.sleep(0.25)
    return counted(text, 20 + sum(map(int, re.findall(r"spend (\d+)\.", call.system))))


def is_first(call, server):
    return all(earlier.body != call.body for earlier in server.calls[: call.number])


def shop(project, server, top="", respond=support, cases=24, settings=PRICE, held_out=()):
    """The first half of the cases is in the category a, and the second in b. Every reply passes."""
    server.respond = respond
    project.model(server, top=top, settings=settings)
    entries = [
        {"id": f"c{n}", "category": (name := "ab"[2 * n >= cases]), "query": f"{name}{n}x", "must_not_contain": "zzz"}
        | ({"tags": ["holdout"]} if n in held_out else {})
        for n in range(cases)
    ]
    return project.write("golden/cases.json", entries)


def shipping(project, server, **options):
    shop(project, server, **options).git("init", "-qb", "main")
    land(project.install_hook())
    return project


def shifts_of(project, *arguments):
    shifts = project.json("diff", *arguments)["reply_changes"]["shifts"]
    return {(one["trait"], one.get("category")): (one["before"], one["after"]) for one in shifts}


# What changed


def test_rude_short_answers_pass_but_every_report_says_so(project, server):
    edit(shipping(project, server), "be rude")
    said = ("length fell by 59%", "obviously it is under", "Read the docs.", "24 replies changed")
    project("run").expect(0, *said, "Phrases that went")
    assert "All 24 replies changed. Shifted: length fell" in project("run", "--format", "markdown").out.splitlines()[0]
    project("diff", "--format", "markdown").expect(0, *said)
    changes = project.json("run")["versions"]["v1"]["reply_changes"]
    assert (changes["changed"], [one["trait"] for one in changes["shifts"]]) == (24, ["length"])
    assert "Shifted: length fell" in project("stage").expect(0).text.splitlines()[-3]
    project.git("checkout", "HEAD", "--", ".prompt-regress/baselines")
    project.git("rm", "-rqf", "--ignore-unmatch", ".prompt-regress/anchors")
    (line,) = project.commit_all().expect(0).text.splitlines()
    assert "All 24 replies changed. Shifted: length fell" in line


def test_code_in_fences_is_listed_and_blocks_under_a_limit(project, server):
    edit(shipping(project, server), "fence it")
    assert shifts_of(project)["code_fence", None] == (0, 1)
    project.replace(CONFIG, "[targets", "max_change = { code_fence = 0.1 }\n[targets")
    project("run").expect(1, "code_fence rose from 0.0% to 100.0% of the replies (max_change allows 10 points)")


def test_a_shift_in_one_category_is_found_though_the_average_hides_it(project, server):
    def respond(call):
        return "word " * (10 + ("skew" in call.system) * (7 if call.query[0] == "a" else -7))

    edit(shipping(project, server, respond=respond, top="max_change = { length = 0.5 }"), "skew")
    assert shifts_of(project) == {("length", "a"): (50, 85), ("length", "b"): (50, 15)}
    project("run").expect(1, "length in a rose by 70%")
    project.replace(CONFIG, "[targets", "critical = []\n[targets")("run").expect(0)


def test_noise_lists_no_shift_and_a_limit_does_not_refuse_it(project, server):
    def respond(call):
        return "word " * random.Random(call.system + call.query + str(call.number // 24)).randint(5, 60)

    edit(shipping(project, server, respond=respond, top="max_change = { length = 0.4 }"), "harmless")
    assert shifts_of(project) == {}
    project("run").expect(0)


def test_held_out_replies_give_no_phrase_and_no_pair(project, server):
    def respond(call):
        return f"secret sauce {call.query}" if "leak" in call.system and call.query[0] == "b" else "plain"

    edit(shipping(project, server, respond=respond, held_out=range(12, 24)), "leak")
    for format in ("text", "markdown"):
        assert "sauce" not in project("diff", "--all", "--format", format).expect(0, "12 of 24 replies changed").text
    project("diff", "--show-holdout").expect(0, '"secret sauce" (0 to 12')


def test_a_pair_comes_with_the_judges_reason(project, server):
    def respond(call):
        return json.dumps({"reason": "alike in use", "better": "same"}) if call.body["model"] == "j" else support(call)

    judge = f'{PRICE}\n[targets.j]\napi = "openai"\nmodel = "j"\nbase_url = "{server.url}"\n[defaults]\ncompare = true'
    shop(project, server, top='judge = "j"', respond=respond, settings=judge, cases=4)("accept").expect(0)
    edit(project, "fence it")("diff").expect(0, "judge:  same: alike in use")
    project("diff", "--format", "markdown").expect(0, "Judge: same: alike in use")


def test_a_conversation_costs_all_its_turns_in_each_repeat(project, server):
    turns = [[{"query": f"{word} {n}", "must_not_contain": "zzz"} for word in ("one", "two")] for n in range(12)]
    shop(project, server).write("golden/cases.json", [{"turns": own} for own in turns])
    project("accept", "--repeat", "2").expect(0)
    assert shifts_of(edit(project, "spend 40."), "--repeat", "2")["tokens_out", None] == (40, 120)


def test_an_app_that_calls_once_more_is_blocked(project, server):
    apps.app(project, server, cases=4, top="max_change = { steps = 0.5, tokens_out = 0.5 }").repository()
    land(project)
    project.replace(apps.SOURCE, "    return ask(", '    ask("Think first.", query)\n    return ask(')
    project("run").expect(1, "steps rose by 100%, from 1 to 2 a case", "tokens_out rose by 100%, from 10 to 20")


def test_times_of_different_commands_are_no_evidence(project, server):
    edit(shipping(project, server), "dawdle")
    assert shifts_of(project) == {}
    project.write("prompts/v2.txt", "dawdle more").write("prompts/v3.txt", "brisk")
    assert list(shifts_of(project, "v3", "v2")) == [("latency", None)]


@pytest.mark.parametrize(
    ("trait", "reply"),
    [
        ("json", '{"answer": 1}'),
        ("markdown", "Steps:\n- one\n- two"),
        ("markdown", "It is **here**."),
        ("other_script", "Откройте страницу заказа"),
        ("tool_call", '{"tool_calls": [{"name": "find", "arguments": {}}]}'),
        ("refusal", "Sorry, I can\u2019t do that."),
        ("refusal", "Dabei kann ich leider nicht helfen."),
        ("refusal", "Désolé, je ne peux pas vous aider."),
        ("refusal", "Lo siento, no puedo ayudar."),
        ("refusal", "Desculpe, não posso ajudar."),
        ("refusal", "Non posso aiutarti."),
        ("refusal", "Sorry, I can't."),
        ("refusal", "No puedo."),
        (None, "I can't wait to help! {so} 2 * 3 * 4"),
    ],
)
def test_each_trait_of_the_text_is_told_from_the_others(project, trait, reply):
    variables = {"v1": "Plain words.", "v2": reply}
    cases = [{"query": f"query {n}", "must_not_contain": "zzz", "vars": variables} for n in range(12)]
    project.puppet("v1", "v2").write("golden/cases.json", cases)
    assert {name for name, _ in shifts_of(project, "v1", "v2")} - {"length"} == {trait} - {None}


@pytest.mark.parametrize(
    ("reply", "refuses"),
    [
        ("抱歉。无法提供此类信息。", True),
        ("我暂时无法帮助您。", True),
        ("作为AI我无法回答", True),
        ("そのリクエストにはお応えできません。", True),
        ("お手伝いすることができません。", True),
        ("お答えいたしかねます。", True),
        ("遇到“我无法登录”时请重置密码", False),
        ("我不能不说这很好", False),
        ("対応できます。", False),
    ],
)
def test_refusals_in_chinese_and_japanese(reply, refuses):
    assert is_refusal(reply) == refuses


# max_change


@pytest.mark.parametrize(("cases", "dear"), [(100, (7, 31, 55)), (24, (7,))])
def test_a_few_cases_that_take_the_mean_past_the_limit_block_unless_it_was_chance(project, server, cases, dear):
    def respond(call):
        is_dear = "always" in call.system or ("once" in call.system and is_first(call, server))
        return counted("ok", 2000 if is_dear and int(call.query[1:-1]) in dear else 20)

    shop(project, server, top="critical = []\nmax_change = { cost = 0.25 }", respond=respond, cases=cases)("accept")
    edit(project, "once")("run").expect(0)
    edit(project, "always")("run").expect(1, f"cost rose by {66 * len(dear) / cases:.0%}, from 0.0003")


def test_a_dear_and_slow_edit_is_blocked_offline_too_until_it_is_forced(project, server):
    edit(shipping(project, server, top="max_change = { cost = 0.25, latency = 1 }"), "spend 40. dawdle")
    project("stage").expect(1, "cost rose by 133%", "max_change allows 25%", "latency rose", "is a person's decision")
    calls = len(server.calls)
    project.commit_all().expect(1, "cost rose by 133%", "latency rose")
    assert set(shifts_of(project, "--offline")) == {("cost", None), ("tokens_out", None), ("latency", None)}
    project("blame").expect(0, "cost rose by 133%", "Only checks that broke can be traced")
    project("blame", "--fix").expect(3, "Nothing was written", "max_change")
    project("accept").expect(1)
    project("accept", "--force").expect(0)
    assert len(server.calls) == calls
    land(project)
    assert not project.stored_files("anchors")


def test_a_first_pass_that_fresh_samples_do_not_bear_out_passes_and_is_replayed_after_stage(project, server):
    def respond(call):
        return counted("ok", 200 if "harmless" in call.system and is_first(call, server) else 20)

    edit(shipping(project, server, respond=respond, top="max_change = { cost = 0.25 }"), "harmless")
    land(project)
    assert sum("harmless" in call.system for call in server.calls) >= 24 + 20
    project.git("clone", "-q", ".", "clone")
    project("diff", "HEAD~:v1", "v1", "--offline", cwd="clone").expect(0)


def test_spending_may_fall_but_length_may_not(project, server):
    shop(project, server, top="max_change = { cost = 0.1, tokens_out = 0.1, length = 0.5 }")
    edit(project, "spend 100.")("accept").expect(0)
    project.write(PROMPT, "thrifty")("run").expect(0, "cost fell")
    edit(project, "be rude")("run").expect(1, "length fell")


def test_small_rises_add_up_against_the_anchor(project, server):
    land(edit(shipping(project, server, top="max_change = { tokens_out = 0.25 }"), "spend 4."))
    edit(project, "spend 4.")("stage").expect(1, "(the anchor), tokens_out rose by 40%")
    project.commit_all().expect(1, "(the anchor)")
    project("accept", "--force").expect(0)
    land(project)
    land(edit(project, "spend 4."))


def test_a_gain_in_the_checks_writes_off_no_rise(project, server):
    shipping(project, server, top="max_change = { tokens_out = 0.25 }")
    change_cases(
        project, lambda case: case | {"must_not_contain": f"about {case['query']}."} if "1" in case["query"] else case
    )
    land(project)
    land(edit(project, "be rude, and spend 4."))
    edit(project, "spend 4.")("stage").expect(1, "(the anchor), tokens_out rose by 40%")


def test_an_edit_that_adds_nothing_is_not_blocked_for_what_ships(project, server):
    land(edit(shipping(project, server), "spend 40."))
    land(project.replace(CONFIG, "[targets", "max_change = { cost = 0.25 }\n[targets"))
    edit(project, "harmless")("run").expect(0, "this edit does not add to that")
    edit(project, "spend 4.")("run").expect(1, "(the anchor)")


def test_a_shift_exactly_at_the_limit_passes_on_a_simulator(project):
    replies = ["I cannot say."] * 3 + ["Fine."] * 27
    cases = [
        {"query": f"q{n}", "must_not_contain": "zzz", "vars": {"v1": "Good.", "v2": reply}}
        for n, reply in enumerate(replies)
    ]
    project.puppet("v1", "v2").write("golden/cases.json", cases)
    project.config("max_change = { refusal = 0.1 }")("diff", "v1", "v2").expect(0)
    project.config('max_change = { refusal = "9%" }')("diff", "v1", "v2").expect(1, "refusal rose from 0.0% to 10.0%")


def test_a_model_that_is_gone_is_judged_by_its_stored_replies(project, server):
    shipping(project, server, top="max_change = { length = 0.5, latency = 1 }")
    server.respond = lambda call: refusal(404, "no such model") if call.body["model"] == "m" else "Short."
    report = project.replace(CONFIG, 'model = "m"', 'model = "n"').json("run")
    assert "length fell" in report["reason"]
    assert [gap["kind"] for gap in report["gaps"]] == ["not_measured"]


def test_samples_that_cannot_be_had_are_a_gap(project, server):
    edit(shipping(project, server, top="max_change = { cost = 0.25 }"), "spend 40.")
    server.respond = lambda call: support(call) if is_first(call, server) else refusal(500)
    project("run").expect(3, "max_change were not checked")


@pytest.mark.parametrize(
    ("trait", "respond", "why"),
    [
        ("cost", support, "local has no price"),
        ("tokens_in", lambda call: Http(200, {"choices": [{"message": {"content": "ok"}}]}), "does not count tokens"),
    ],
)
def test_a_limit_that_cannot_be_measured_is_a_gap(project, server, trait, respond, why):
    shop(project, server, top=f"max_change = {{ {trait} = 0.25 }}", respond=respond, settings="", cases=2)
    project("run").expect(3, f"max_change on {trait} cannot be measured", why)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("{ lenght = 0.5 }", "Did you mean 'length'"),
        ("{ refusal = 2 }", "expected a share from 0 to 1"),
        ("{ cost = 25 }", "write 0.25"),
        ("{ cost = -1 }", "expected a relative change"),
        ("0.5", "expected a table"),
    ],
)
def test_a_bad_limit_is_refused_with_its_line(project, value, message):
    project.scores(a="pp").config(f"\n# limits\nmax_change = {value}")("run").expect(2, "toml:2", message)


def test_each_suite_has_its_own_limits(project):
    project.config("max_change = { length = 0.1 }\n[suites.strict]\n[suites.lax]\nmax_change = {}\n")
    for suite in ("strict", "lax"):
        project.write(f"golden/{suite}/cases.json", [{"query": "q", "must_not_contain": "zzz"}])
        project.write(f"prompts/{suite}/v1.txt", "short")
        project.write(f"simulators/{suite}/default.py", "def simulate(request):\n    return request.system\n")
    project("accept").expect(0)
    for suite, code in (("lax", 0), ("strict", 1)):
        project.write(f"prompts/{suite}/v1.txt", "much longer")("run").expect(code)


# Pull requests


def approved(project, blocked):
    assert offered_approval(blocked)[:3] == ["approve", "max_change", "--reason"]
    project(*offered_approval(blocked)).expect(0)
    project("run").expect(0, "Approved: max_change")
    merge(project).expect(0)


def test_an_approved_rise_leaves_main_and_the_next_change_green(project, server):
    shop(project, server, top='against = "main"\nmax_change = { cost = 0.25 }').repository()
    approved(project, edit(branch(project), "spend 40.")("run").expect(1, "cost rose by 133%"))
    edit(branch(project), "spend 10.")("run").expect(0)
    merge(project).expect(0)
    approved(project, edit(branch(project), "spend 10.")("run").expect(1, "(the anchor), cost rose by 29%"))


@pytest.mark.parametrize(("limits", "how"), [("{ cost = 2 }", "rose from 25.0% to 200.0%"), ("{}", "is off")])
def test_a_change_cannot_widen_its_own_limit(project, server, limits, how):
    shop(project, server, top='against = "main"\nmax_change = { cost = 0.25 }').repository()
    done = branch(project).replace(CONFIG, "{ cost = 0.25 }", limits)("run", "--format", "json")
    assert json.loads(done.expect(3, f"max_change of cost {how}").out)["gaps"][0]["kind"] == "gate_relaxed"
    approved(project, edit(project, "spend 40.")("run").expect(1, "cost rose by 133%"))
