import json

import pytest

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
    ("expected_count: 1", '{"count": true}', "count"),
    ("expected_urgent: false", '{"urgent": false}', None),
    ("expected_code: 007", '{"code": "007"}', None),
    ("expected_content: [a, 1]", '{"content": ["a", 1]}', None),
    ("expected_intent: , expected_patterns: x", "x", None),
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


def test_a_guard_shows_the_place_that_tripped_it(project):
    case = {"query": "q", "must_not_contain": "sorry", "vars": {"reply": "word " * 500 + "I am sorry."}}
    assert project.puppet().write("golden/a.json", [case]).case()["failures"][0]["message"].endswith('I am sorry."')


@pytest.mark.parametrize("reply", ['{"a":' * 101 + "1" + "}" * 101, "so " + '{"a":' * 5000])
def test_a_reply_nested_past_the_limit_is_an_error(project, reply):
    project.puppet().write("golden/a.json", [{"query": "q", "must_not_contain": "x", "vars": {"reply": reply}}])
    project("run").expect(3, "nested more than 100")
