"""`import` and `audit` of production logs, and `review` of the cases that they write."""

import gzip
import json
import re

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from prompt_regress.formats import yaml as our_yaml
from prompt_regress.formats.yaml.writing import field_lines
from prompt_regress.intake.masking import Masker, Masking
from tests.support.logs import SHAPES, bare, call, imported, lines


def test_from_a_log_to_a_gate_in_three_commands(project):
    log = [call("I want my money", '{"intent": "refund"}'), call("hello"), call("hello"), "{broken", "[1]"]
    bare(project).write("calls.jsonl.gz", gzip.compress(lines(*log))).git("init", "-q")
    project("import", "calls.jsonl.gz", "--expect", "intent").expect(0, "Added 2 cases", "2 damaged (first on line 4)")
    project("stage").expect(0)
    project("hook", "install").expect(0)
    project.commit_all().expect(0, "2 cases, 2 of them unreviewed")
    assert project.json("run")["unreviewed"] == 2
    project.replace("simulators/default.py", "money", "cash").commit_all().expect(1, "refund")


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_of_log(project, shape):
    bare(project).write("a.log", b"\xef\xbb\xbf" + lines(SHAPES[shape]).replace(b"\n", b"\r\n"))
    project("import", "a.log", "--expect", "intent").expect(0)
    (case,) = imported(project)
    assert (case["query"], case["expected_intent"], case["category"], case["tags"]) == ("q", "a", "a", ["unreviewed"])
    assert case.keys().isdisjoint(["history", "vars"])


def test_any_lines_through_map_and_where(project):
    reply = {"order": {"total": 12.5, "note": ">5"}, "n": 3}
    rows = [{"in": {"text": f"q{n}", "plan": "pro"}, "out": reply, "ok": n < 2} for n in range(4)]
    bare(project).write("a.jsonl", lines(*rows)).write("simulators/default.py", f"simulate = lambda _: {reply}")
    project("import", "a.jsonl", "--expect", "n").expect(2, "gives a case", "--map", "the fields in, out")
    flags = ["--map", "query=in.text", "--map", "reply=out", "--map", "plan=in.plan", "--where", "ok=true"]
    project("import", "a.jsonl", *flags).expect(2, "would have no check")
    project("import", "a.jsonl", *flags, "--expect", "order.total", "--expect", "order.note", "--expect", "n").expect(0)
    assert [(case["query"], case["vars"]) for case in imported(project)] == [(q, {"plan": "pro"}) for q in ("q0", "q1")]
    assert {case["status"] for case in project.cases().values()} == {"pass"}
    project.replace("simulators/default.py", "12.5", "13")
    assert {case["status"] for case in project.cases().values()} == {"fail"}


def test_what_the_prompt_gave_is_not_sent_twice(project, server):
    shot = [{"role": "user", "content": "Ticket: hi"}, {"role": "assistant", "content": "other"}]
    earlier = [{"role": "user", "content": "Ticket: one"}, {"role": "assistant", "content": "two"}]
    logged = call("Ticket: a\nb\nPlan: pro", "ok", "Answer in Danish.", [*shot, *earlier])
    project.model(server).write("a.jsonl", lines(logged, call("older", "ok")))
    (project.root / "prompts/v1.txt").unlink()
    prompt = {"system": "Answer in {{language}}.", "messages": shot, "user": "Ticket: {{query}}\nPlan: {{plan}}"}
    (project.root / "golden/cases.json").unlink()
    project.write("prompts/v1.yaml", prompt)("import", "a.jsonl", "--expect", "intent").expect(
        0, "1 that would not run"
    )
    project("run").expect(0)
    assert [one.body["messages"] for one in server.calls] == [logged["request"]["messages"]]


def test_what_cannot_be_carried_over_is_listed(project):
    picture = call([{"type": "text", "text": "this?"}, {"type": "image_url", "image_url": {"url": "x"}}])
    looping = call("q")
    looping["request"]["messages"].append({"role": "tool", "tool_call_id": "1", "content": "x"})
    log = lines(
        picture, looping, call("no field", "{}"), call("fine"), '{"a": "' + "x" * 10_000_000 + '"}', call("é\ud800")
    )
    bare(project).write("a.gz", gzip.compress(log) + gzip.compress(lines(call("lost")))[:30])
    done = project("import", "a.gz", "--expect", "intent")
    done.expect(
        0, "Added 2", "1 with an image", "1 from the middle of a tool loop", "1 whose reply has no intent", "2 damaged"
    )


def test_a_sample_covers_rare_labels_and_repeats_itself(project):
    common = [call(f"where is order {n}") for n in range(3000)]
    rare = [call("my money please", '{"intent": "refund"}'), call("the parcel arrived crushed and wet")]
    bare(project).write("a.jsonl", lines(*common[:1500], *rare, *common[1500:]))
    command = ("import", "a.jsonl", "--expect", "intent", "--sample", "3")
    project(*command).expect(0, "Added 3")
    first = project.read("golden/imported.yaml")
    assert "money" in first and "crushed" in first
    project(*command).expect(0, "imported before", "Added no case")
    assert project.read("golden/imported.yaml") == first
    (project.root / "golden/imported.yaml").unlink()
    project(*command).expect(0)
    assert project.read("golden/imported.yaml") == first
    project(*command, "--seed", "1").expect(0, "Added 3")
    assert len({case["query"] for case in imported(project)}) == 6


def test_a_longer_log_adds_only_what_is_new(project):
    bare(project).write("a.jsonl", lines(call("mail a@b.org")))("import", "a.jsonl", "--expect", "intent").expect(0)
    project.write("a.jsonl", lines(call("mail a@b.org"), call("two")))
    project("import", "a.jsonl", "--expect", "intent").expect(0, "Added 1", "1 whose input the golden set has already")


def test_too_many_inputs_want_a_sample(project):
    bare(project).write("a.jsonl", lines(*({"q": f"q{n}"} for n in range(10_001))))
    project("import", "a.jsonl", "--map", "query=q", "--map", "expected_output=q").expect(2, "--sample")


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Ana@X.org, bo@x.org, ana@x.org.", "user1@example.com, user2@example.com, user1@example.com."),
        ("邮箱是li@qq.com，手机13812345678。", "邮箱是user1@example.com，手机555-0101。"),
        ("+1 (415) 555-2671 or 415.555.2671 or +44 20 7946 0958", "555-0101 or 555-0101 or 555-0102"),
        ("card 4242-4242-4242-4242, again 4242424242424242", "card 4000 0000 0000 0001, again 4000 0000 0000 0001"),
        ("4242 4242 4242 4242 12/27", "4000 0000 0000 0001 12/27"),
        ("sk-proj-abcdefghij0123456789 and password: hunter22!", "KEY_1 and password: KEY_2"),
        ('{"text": "hi\\nbo@x.org"}', '{"text": "hi\\nuser1@example.com"}'),
        (
            "postgres://u:postgres@db.example.org/a, redis://:p@ss@h",
            "postgres://u:KEY_1@db.example.org/a, redis://:KEY_2@h",
        ),
        ("Authorization: Basic Ym86c2VzYW1l, basic plan", "Authorization: Basic KEY_1, basic plan"),
        ("\uff42o\uff20x.org\uff0c\uff12\uff10\uff125550143", "user1@example.com\uff0c555-0101"),
        ("202\u2011555\u20110143 or 06 12 34 56 78 \u2013 ok", "555-0101 or 555-0102 \u2013 ok"),
        ('{"phone": 2025550143, "all":[2025550143,1.50]}', '{"phone": "555-0101", "all":["555-0101",1.50]}'),
        ('So: {"phone": 2025550143}', 'So: {"phone": "555-0101"}'),
        ('{"to": "bo\\uff20x.org", "a": "\\u00e9"}', '{"to": "user1@example.com", "a": "\\u00e9"}'),
        ({"password": "hunter22"}, {"password": "KEY_1"}),
        *((text, text) for text in ("1767225600009", "0.4111111111111111", "seats 101 102 103 104", "http://h:80/a@b")),
        *((text, text) for text in ("550e8400-e29b-41d4-a716-446655440000", "12345678-1234-4123-a123-123456789012")),
        *((text, text) for text in ("2026-12-25 10:30", "order 1182, 1234.56789012", "10.120.130.140", "token: none")),
    ],
)
def test_masking(text, masked):
    assert Masker(Masking()).value(text) == masked


def test_a_case_is_masked_as_one(project):
    earlier = [{"role": "user", "content": "I am bo@x.org"}, {"role": "assistant", "content": "Hello"}]
    reply = json.dumps({"to": "al@x.org", "phone": 4155552671})
    bare(project).write("a.jsonl", lines(call("al@x.org, not bo@x.org: 415-555-2671", reply, earlier=earlier)))
    project("import", "a.jsonl", "--expect", "to", "--expect", "phone").expect(0)
    (case,) = imported(project)
    assert case["query"] == "user1@example.com, not user2@example.com: 555-0101"
    assert case["history"][0]["content"] == "I am user2@example.com"
    assert case["expected_fields"] == {"to": "user1@example.com", "phone": "555-0101"}
    project("import", "a.jsonl", "--expect", "to", "--no-mask", "--file", "plain.jsonl").expect(0)
    assert "bo@x.org" in project.read("golden/plain.jsonl")


def test_the_projects_own_secrets_and_patterns_are_masked(project):
    bare(project, "mask = ['EMP-\\d+']").write(".env", "ADMIN_TOKEN=adm-7f3k9x2qzz\n")
    project.write("a.jsonl", lines(call("EMP-12 has adm-7f3k9x2qzz", "Hi EMP-12")))
    project("import", "a.jsonl", "--expect", "output").expect(0)
    (case,) = imported(project)
    assert (case["query"], case["expected_output"]) == ("MASKED_1 has KEY_1", "Hi MASKED_1")
    bare(project, "mask = ['(']")("import", "a.jsonl").expect(2, "prompt-regress.toml:1", "not a regular expression")


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text() | st.text("ab:#?,[{-'\" \n"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(values)
def test_what_is_written_as_yaml_is_read_back(value):
    text = "\n".join(field_lines("key", value))
    assert our_yaml.loads(text) == yaml.safe_load(text) == {"key": value}


@pytest.mark.parametrize("file", ["imported.yaml", "imported.jsonl"])
def test_review_confirms_corrects_and_drops(project, file):
    log = lines(*(call(query) for query in ("hello", "my money", "junk", "later")))
    bare(project).write("a.jsonl", log)("import", "a.jsonl", "--expect", "intent", "--file", file).expect(0)
    order = [case["query"] for case in project.cases().values()]
    answers = {"hello": "y\n", "my money": "c\nrefund\n", "junk": "what\nd\n", "later": "s\n"}
    done = project("review", stdin="".join(answers[query] for query in order))
    done.expect(0, "1 confirmed, 1 corrected, 1 dropped; 1 still unreviewed", 'expected "other", got "refund"')
    cases = {case["query"]: (case["category"], case["status"], case.get("tags")) for case in project.cases().values()}
    assert cases == {
        "hello": ("other", "pass", None),
        "my money": ("refund", "pass", None),
        "later": ("other", "pass", ["unreviewed"]),
    }
    project("import", "a.jsonl", "--expect", "intent", "--file", file).expect(0, "Added no case")


def test_review_keeps_the_rest_of_a_file(project):
    text = "# Mine\ncases:\n- tags:\n  - unreviewed\n  query: a  # why\n  min_length: 1\n"
    text += "\n# Next\n- {query: b, min_length: 1}\n"
    bare(project).write("golden/a.yaml", text.replace("\n", "\r\n").encode())("review", stdin="y\n").expect(0)
    assert (project.root / "golden/a.yaml").read_bytes() == text.replace("\n  - unreviewed", " []").replace(
        "\n", "\r\n"
    ).encode()
    project.write("golden/a.yaml", "- {query: b, min_length: 1, tags: unreviewed}\n")
    project("review", stdin="y\n").expect(0, "Edit it by hand", "1 still unreviewed")


def test_audit_gives_the_share_for_each_group(project):
    log = [call(f"q{n}", "sorry" if n % 10 == 0 else "fine", version="old") for n in range(1000)]
    log += [call(f"r{n}", "sorry" if n % 2 else "fine", version="new") for n in range(20)]
    bare(project, '[defaults]\nmust_not_contain = "sorry"').write("a.jsonl", lines(*log, "{"))
    found = project.json("audit", "a.jsonl", "--by", "version")
    assert (found["replies"], found["checked"], found["left_out"]) == (1020, 200, {"damaged": 1})
    assert found["interval"][0] < 910 / 1020 < found["interval"][1]
    assert (found["groups"]["new"]["checked"], found["groups"]["new"]["share"]) == (20, 0.5)
    assert found == project.json("audit", "a.jsonl", "--by", "version")
    project("audit", "a.jsonl", "--where", "version=new", "--save").expect(0, "50.0%", "Added 10 cases")
    assert project.json("run")["unreviewed"] == 10
    project("audit", "a.jsonl", "--where", "version=new", "--save").expect(0, "Added no case")
    bare(project)("audit", "a.jsonl").expect(2)


def test_audit_masks_for_the_judge_and_records_only_to_the_cache(project, server):
    server.respond = lambda call: json.dumps({"1": {"reason": "r", "pass": "rude" not in call.query}})
    project.model(server, top='judge = "local"', settings='[defaults]\njudge = "It is polite."').repository()
    project.write("../a.jsonl", lines(call("I am bo@x.org", "Hello bo@x.org"), call("hi", "rude")))
    project("audit", "../a.jsonl", "--max-calls", "1").expect(3, "1 could not be checked")
    project("audit", "../a.jsonl").expect(0, "50.0%", "1 call made, 1 replayed")
    assert len(server.calls) == 2
    assert "".join(one.query for one in server.calls).count("user1@example.com") == 2
    assert project.git("status", "--porcelain") == ""


def test_the_params_of_the_logged_requests_are_offered(project, server):
    params = {"temperature": 0, "response_format": {"type": "json_schema", "json_schema": {"$id": "a", "enum": ["b"]}}}
    log = [call(f"r{n}", "ok") for n in range(2)]
    for n, record in enumerate(log):
        record["request"] |= params | {"max_tokens": n + 1, "user": "bo"}
    project.model(server).write("a.jsonl", lines(*log))
    offered = re.search("^params = .*", project("import", "a.jsonl", "--expect", "intent").out, re.MULTILINE)[0]
    project.model(server, settings=offered)("run").expect(0)
    assert server.calls[0].body.items() >= params.items()
    assert not server.calls[0].body.keys() & {"max_tokens", "user"}
