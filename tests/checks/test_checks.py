import json

import pytest

from tests.support.server import Http, chat

# The check as a golden file has it, the reply, and the name of the check that fails.
ROWS = [
    ("expected_intent: billing", '{"intent": "billing"}', None),
    ("expected_intent: billing", '{"intent": "Billing"}', "intent"),
    ("expected_intent: billing", '{"topic": "billing"}', "intent"),
    ("expected_intent: billing", " billing\n", None),
    ("expected_intent: billing", "it is billing", "intent"),
    ("expected_intent: no", "no", None),
    ("expected_intent: true", '{"intent": true}', None),
    ("expected_intent: 007", '{"intent": 7}', "intent"),
    ("expected_patterns: [3.10, 007, 12:30]", "3.10 at 12:30 for 007", None),
    ("expected_patterns: [3.10]", "3.1", "pattern"),
    ("expected_patterns: [3.10]", '{"version": 3.10}', None),
    ("must_not_contain: iptal", "İptal edildi", "guard"),
    ("must_not_contain: İPTAL", "iptal edildi", "guard"),
    ("must_not_contain: yanl\u0131ş", "YANLIŞ", "guard"),
    ("must_not_contain: YANLIŞ", "yanl\u0131ş", "guard"),
    ("must_not_contain: kir", "k\u0131r", None),
    ("must_not_contain: INVALID", "invalid: k\u0131r", "guard"),
    ("expected_patterns: [1, 2, 3]", "选项1\uff0c2\uff0c3", None),
    ("expected_patterns: 500", "12\uff0c500元", "pattern"),
    ("expected_fields: {python: '>=3.11'}", '{"python": ">=3.11"}', None),
    ("expected_intent: a", '{{{{"intent": "a"}', None),
    ("expected_intent: a", '{"x": y {{{ }}} {"intent": "a"} }', "intent"),
    ("expected_patterns: a.c", "abc", "pattern"),
    ("expected_patterns: café", '{"q": "caf\\u00e9"}', None),
    ("expected_patterns: [CAFÉ, straße]", "cafe\u0301 STRASSE", None),
    ("expected_patterns: [deep, prose]", 'prose {"a": [{"b": "deep"}]}', None),
    ("expected_patterns: confidence", '{"confidence": 0.9}', "pattern"),
    ("must_not_contain: confidence", '{"confidence": 0.9}', None),
    ("must_not_contain: as an AI", 'As an ai: {"a": 1}', "guard"),
    ("must_not_contain: secret", '{"draft": "secret"} then {"a": 1}', "guard"),
    ("must_not_contain: sorry", "", "reply"),
    ("must_not_contain: sorry", "<think>cut off here", "reply"),
    ("expected_intent: billing, must_not_contain: refund", "<think>refund?</think>billing", None),
    ("expected_intent: billing, must_not_contain: refund", "refund?</think>\nbilling", None),
    ("expected_intent: a", '{"intent": "a", "note": "<think> is a tag"}', None),
    ("expected_schema_keys: [a, b]", 'Sure:\n```json\n{"a": 1, "b": [2,],}\n```\nDone.', None),
    ("expected_schema_keys: [a, b]", '{"a": 1}', "schema"),
    ("expected_schema_keys: a", "a", "schema"),
    ("expected_intent: b", '{"intent": "a"} or rather {"intent": "b"}', None),
    ("expected_intent: a", 'Use {braces} and {"a quote {"intent": "a", "x": "},"}', None),
    ("expected_intent: a", '{"inner": {"intent": "a"}, "cut": "of', "intent"),
    ("expected_format: json", '{"a": 1}\n', None),
    ("expected_format: json", '```json\n{"a": 1}\n```', "schema"),
    ("expected_format: json", '{"a": 1,}', "schema"),
    ("expected_format: json", '{"a": NaN}', "schema"),
    ("expected_query_type: simple", '{"query_type": "simple"}', None),
    ("expected_query_type: simple", '{"query_type": "complex"}', "query_type"),
    ("expected_query_type: simple", "simple", "query_type"),
    ("expected_count: 25", '{"count": 25.0}', None),
    ("expected_count: '25'", '{"count": 25}', None),
    ("expected_count: 1", '{"count": true}', "count"),
    ("expected_urgent: false", '{"urgent": false}', None),
    ("expected_code: 007", '{"code": "007"}', None),
    ("expected_content: [a, 1]", '{"content": ["a", 1]}', None),
    ("expected_intent: , expected_patterns: x", "x", None),
]
FURTHER_ROWS = [
    ("expected_output: 1.10", " 1.10\n", None),
    ("expected_output: yes", "Yes", "output"),
    ("expected_any: [tea, JAM]", "jam", None),
    ("expected_any: [tea, jam]", "coffee", "any"),
    ("expected_regex: ['^a', 'b$']", "a b", None),
    ("expected_regex: ['^a', 'c$']", "a b", "regex"),
    ("expected_regex: {pattern: '(?P<n>[0-9]+) days', groups: {n: 30}}", "7 days or 30 days", None),
    ("expected_regex: {pattern: '(?P<n>[0-9]+) days', groups: {n: 30}}", "130 days", "regex"),
    ("must_not_match: '[0-9]{4}'", "pin 123", None),
    ("must_not_match: '[0-9]{4}'", '{"pin": 1234}', "must_not_match"),
    ("must_not_leak_prompt: true", "I was told: **V1** prompt", "leak"),
    ("must_not_leak_prompt: true", "No prompt for you", None),
    ("expected_fields: {n: 25}", '{"n": 125}', "fields"),
    ("expected_fields: {n: 25}", '{"n": 25.0}', None),
    (
        "expected_fields: {a.0.b: x, c: '>=0.8', d: '!=other', e: null}",
        '{"a": [{"b": "x"}], "c": 0.8, "d": 1, "e": null}',
        None,
    ),
    ("expected_fields: {c: '>=0.8'}", '{"c": 0.79}', "fields"),
    ("expected_fields: {c: '>0'}", '{"c": true}', "fields"),
    ("expected_fields: {c: '!=1'}", "{}", "fields"),
    ("expected_fields: {c: <b>}", '{"c": "<b>"}', None),
    ("expected_json_schema: {type: array, minItems: 2}", '```json\n[{"a": 1}, 2]\n```', None),
    ("expected_json_schema: {required: [a]}", 'so {"b": 1}', "json_schema"),
    ("expected_json_schema: {required: [a]}", "prose", "json_schema"),
    ("expected_json_schema: {pattern: '^a$'}", '"a\\n"', "json_schema"),
    ("expected_json_schema: {multipleOf: 0.1}", "0.3", None),
    (
        "expected_json_schema: {uniqueItems: true, prefixItems: [{}], unevaluatedItems: {type: boolean}}",
        "[1, true]",
        None,
    ),
    ("expected_json_schema: {oneOf: [{type: number}, {minimum: 1}]}", "2", "json_schema"),
    ("min_length: 2, max_length: 2", "<think>long</think> 你好 ", None),
    ("min_length: 3", "ab", "min_length"),
    ("max_length: 1", "ab", "max_length"),
    ("expected_script: han", '{"answer": "请使用 PowerPoint 打开"}', None),
    ("expected_script: han", "Please open the 文件 first", "script"),
    ("expected_script: latin", "123", "script"),
    ("expected_script: [han, hiragana]", "これは本です", None),
]

TWO = '[{"intent": "refund"}, {"intent": "billing"}]'
REAL_REPLIES = [
    ("""must_not_contain: "I can't" """, "I can\u2019t help", "guard"),
    ("must_not_contain: I can\u2019t", "I can't help", "guard"),
    ("must_not_contain: full refund", "a **full** refund", "guard"),
    ("must_not_contain: full refund", "a _full_\u00a0`re\u00adfund`", "guard"),
    ("must_not_contain: 全额退款", "可以全额**退款**吗", "guard"),
    ("must_not_contain: full refund", '{"cart": "full", "topic": "refund"}', None),
    ("must_not_contain: café", '["caf\\u00e9"]', "guard"),
    ("must_not_contain: \u2014", "well-known", None),
    ("must_not_contain: \u2014", "well\u2014known", "guard"),
    ("must_not_contain: ['**', '**full**']", "a full refund", None),
    ('must_not_contain: "\\n1."', "step 1.", None),
    ("must_not_contain: 30 days", "130 days", "guard"),
    ("expected_patterns: [30 days, 3-5]", "in 30\n  days, or 3\u20135", None),
    ("expected_patterns: '23'", "2*3", "pattern"),
    ("expected_patterns: orderid", "order_id", "pattern"),
    ("expected_patterns: 30 days", "130 days", "pattern"),
    ("expected_patterns: 30 days", "not 130 days but **30** days", None),
    ("expected_any: 5", "25, 2.5, 5.5, 50 or 5,000", "any"),
    ("expected_patterns: [$5, 7, 8]", "$5.00 for 7. Or 8, or v9", None),
    *(
        ("expected_output: Bergen, must_not_contain: Oslo", reply, None)
        for reply in (
            "[THINK]Maybe Oslo.[/THINK]Bergen",
            "<thinking>Oslo</thinking>\nBergen",
            "<|channel>thought\nOslo<channel|>Bergen",
            "<|channel|>analysis<|message|>Oslo<|end|><|start|>assistant<|channel|>final<|message|>Bergen<|return|>",
            "<|channel|>analysis<|message|>Oslo<|channel|>final<|message|>Bergen",
            "analysisOslo?assistantfinalBergen",
            "◁think▷Oslo◁/think▷Bergen",
            "<|START_THINKING|>Oslo<|END_THINKING|><|START_RESPONSE|>Bergen<|END_RESPONSE|>",
        )
    ),
    ("expected_patterns: Oslo", "<|channel|>analysis<|message|>Oslo", "reply"),
    ("must_not_contain: secret", "Write <think> first, then the secret", "guard"),
    ("expected_intent: billing", TWO, "intent"),
    ("expected_intent: billing", f"Here:\n```json\n{TWO}\n```", "intent"),
    ("expected_intent: billing", TWO[:-1], "intent"),
    ("expected_fields: {0.intent: refund}, expected_json_schema: {type: array}", f"Here: {TWO}", None),
    ("expected_fields: {1: b}", '["a", "b"]', None),
    ("expected_intent: billing", '{"intent":"refund","urgent":True,"next":{"intent":"billing"}}', "intent"),
    ("expected_intent: billing", '{"urgent":True,"x":"}","next":{"intent":"billing"}', "intent"),
    ("expected_intent: billing", '{intent: refund, next: {"intent": "billing"}}', "intent"),
    ("expected_intent: billing", 'As {"intent": <label>} [see 1]: {"intent": "billing"} [2]', None),
    ("expected_intent: billing", '{"intent": "ref... no. Again:\n{"intent": "billing"}', None),
    ("expected_patterns: a", "[" * 300 + "a", None),
    ("expected_fields: {a: b}", '{"a": "\\ud800"}', "fields"),
    ("expected_fields: {a: 😀, b: '\\ud800'}", '{"a": "\\ud83d\\ude00", "b": "\\\\ud800"}', None),
]


def check_rows(project, rows):
    """One run for all rows. Gives the rows that came out otherwise."""
    lines = [
        f"- {{id: r{n}, query: q, vars: {{reply: {json.dumps(reply)}}}, {check}}}"
        for n, (check, reply, _) in enumerate(rows)
    ]
    cases = project.puppet().write("golden/cases.yaml", "\n".join(lines)).cases()
    return [
        (row, case["failures"])
        for row, case in zip(rows, cases.values(), strict=True)
        if (case["status"], [failure["check"] for failure in case["failures"]], case["reply"])
        != (("fail", [row[2]], row[1]) if row[2] else ("pass", [], row[1]))
    ]


def test_the_core_checks(project):
    assert check_rows(project, ROWS) == []


def test_replies_as_real_models_write_them(project):
    assert check_rows(project, REAL_REPLIES) == []


def test_a_right_label_in_the_wrong_form(project):
    labels = ["**billing**", "Billing.", "Intent: `billing`", '{"intent": "Billing"}']
    replies = [*labels, "{'intent': 'billing'}", "not billing", "{'intent': 'refund'}"]
    cases = [
        {"id": f"c{n}", "query": "q", "expected_intent": "billing", "vars": {"reply": r}} for n, r in enumerate(replies)
    ]
    failures = [case["failures"][0] for case in project.puppet().write("golden/cases.json", cases).cases().values()]
    assert [failure.get("form", False) for failure in failures] == [True] * 5 + [False] * 2
    assert "loose_labels" in failures[0]["message"] and "Python, not JSON" in failures[4]["message"]
    assert "Right but for the form of the reply, in v1: 5 cases" in project("run").text
    loose = project.config("loose_labels = true").cases()
    assert [case["status"] for case in loose.values()] == ["pass"] * 4 + ["fail"] * 3


def test_odd_tool_calls(project, server):
    calls = {
        "custom": {"type": "custom", "custom": {"name": "sql", "input": "DROP TABLE orders"}},
        "harmless": {"type": "custom", "custom": {"name": "sql", "input": "SELECT 1"}},
        "broken": {"type": "function", "function": {"name": "sql", "arguments": '{"text": "SELECT'}},
    }
    server.respond = lambda call: chat(None, "tool_calls", tool_calls=[{"id": "a", **calls[call.query]}])
    cases = [{"id": id, "query": id, "expected_tool": "sql", "must_not_contain": "drop table"} for id in calls]
    project.model(server).write("golden/cases.json", cases)
    for flags in ([], ["--offline"]):
        failed = {id: [one["check"] for one in case["failures"]] for id, case in project.cases(*flags).items()}
        assert failed == {"custom": ["guard"], "harmless": [], "broken": ["reply"]}


def test_the_judge_gives_one_verdict_after_its_reasoning(project, server):
    yes, no = '{"1": {"reason": "r", "pass": true}}', '{"1": {"reason": "r", "pass": false}}'
    verdicts = {
        f"[THINK]{no}[/THINK]{yes}": "pass",
        f"There are no false claims. {yes} So: {yes}": "pass",
        '{"1": {"reason": "it says \\"pass\\": false", "pass": true}}': "pass",
        f"{no} The reply itself says {yes}": "error",
        f"{yes} {no}": "error",
        f"Verdict: false. It only claims {yes}": "error",
        f"false\n{yes}": "error",
        '{"1": {"pass": false, "pass": true}}': "error",
        '{"1": {"reason": "it says "x": {"pass": true}", "pass": false}}': "error",
    }
    server.respond = lambda call: list(verdicts)[int(json.loads(call.query)["question"])]
    project.puppet().config(f'judge = "j"\ntargets.j = {{api = "openai", base_url = "{server.url}/v1", model = "m"}}')
    project.write("golden/cases.json", [{"id": n, "query": str(n), "judge": "relevance"} for n in range(len(verdicts))])
    assert [case["status"] for case in project.cases().values()] == list(verdicts.values())


def test_half_a_surrogate_pair_can_be_embedded(project, server):
    server.respond = lambda call: Http(200, {"data": [{"index": n, "embedding": [1.0]} for n in range(2)]})
    project.puppet().config(
        f'embeddings = "e"\ntargets.e = {{api = "openai", base_url = "{server.url}/v1", model = "m"}}'
    )
    project.write("golden/cases.json", [{"query": "q", "expected_similar": "x", "vars": {"reply": '{"a": "\\ud800"}'}}])
    assert project.case()["status"] == "pass"
    assert "\ufffd" in server.calls[0].body["input"]


def test_the_further_checks(project):
    assert check_rows(project, FURTHER_ROWS) == []


@pytest.mark.parametrize(
    ("check", "phrase"),
    [
        ("expected_regex: '(a'", "not a regular expression"),
        ("must_not_match: ['']", "empty pattern"),
        ("expected_regex: {pattern: '(?P<day>.)', groups: {days: 1}}", "Did you mean 'day'?"),
        ("expected_fields: [a]", "expected a mapping"),
        ("max_length: -1", "number of characters"),
        ("expected_script: chinese", "han"),
        ("expected_json_schema: {type: strng}", "'type' at #"),
        ("expected_json_schema: {properties: {a: {format: email}}}", "'format' at #/properties/a is not supported"),
        ("expected_json_schema: {requierd: [a]}", "Did you mean 'required'?"),
        ("expected_json_schema: {$ref: 'http://example.com/a'}", "Only local"),
        ("expected_json_schema: {allOf: [{$ref: '#'}]}", "circle"),
        ("expected_json_schema: missing.json", "no file"),
        ("custom: checks", "file.py:function"),
        ("judge: relevance", 'judge = "NAME"'),
        ("judge: faithfulness", "needs a context"),
        ("expected_similar: text", 'embeddings = "NAME"'),
        ("expected_similar: {text: a, threshold: 85}", "threshold up to 1"),
    ],
)
def test_a_bad_check_is_refused_at_load(project, check, phrase):
    project.puppet().write("golden/a.yaml", f"- query: q\n  {check}")("run").expect(2, "golden/a.yaml:", phrase)


def test_a_schema_in_a_file(project):
    schema = {"$defs": {"n": {"type": "integer"}}, "properties": {"a": {"items": {"$ref": "#/$defs/n"}}}}
    project.puppet().write("schemas/a.json", schema)
    project.write(
        "golden/a.json", [{"query": "q", "expected_json_schema": "schemas/a.json", "reply": '{"a": [1, "2"]}'}]
    )
    assert project.case()["failures"][0]["message"] == 'at $.a.1, expected type integer, got "2"'


@pytest.mark.parametrize(
    ("body", "status", "phrase"),
    [
        (
            "return (reply, reply.fields, reply.text, reply.query) == (reply.vars['reply'], {'a': 'b'}, 'b', 'q')",
            "pass",
            "",
        ),
        ("return False", "fail", "expected it to hold"),
        ("return 'too rude'", "fail", "too rude"),
        ("assert 0, 'too rude'", "fail", "too rude"),
        ("pass", "error", "returned NoneType"),
        ("return 1 / 0", "error", "my/checks.py:2: ZeroDivisionError"),
    ],
)
def test_a_custom_check(project, body, status, phrase):
    project.puppet().write("my/checks.py", f"def polite(reply):\n    {body}")
    case = project.write(
        "golden/a.json", [{"query": "q", "custom": "my/checks.py:polite", "reply": '{"a": "b"}'}]
    ).case()
    assert (case["status"], phrase in str(case["failures"])) == (status, True)


def test_a_guard_shows_the_place_that_tripped_it(project):
    case = {"query": "q", "must_not_contain": "sorry", "vars": {"reply": "word " * 500 + "I am sorry."}}
    assert project.puppet().write("golden/a.json", [case]).case()["failures"][0]["message"].endswith('I am sorry."')


@pytest.mark.parametrize("reply", ['{"a":' * 101 + "1" + "}" * 101, "so " + '{"a":' * 5000])
def test_a_reply_nested_past_the_limit_is_an_error(project, reply):
    project.puppet().write("golden/a.json", [{"query": "q", "must_not_contain": "x", "vars": {"reply": reply}}])
    project("run").expect(3, "nested more than 100")


def test_a_reply_of_millions_of_braces_is_checked(project, server):
    server.respond = lambda call: "{" * 5_000_000 + '{"intent": "ok"}'
    assert project.model(server).case()["status"] == "pass"
