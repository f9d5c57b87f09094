import pytest


def test_the_example_is_clean(example):
    example("lint").expect(0, "estimated tokens", "no weak spot")
    assert 100 < example.json("lint")["estimated_tokens"]["v1"] < 200


@pytest.mark.parametrize(
    ("prompt", "cases", "kind", "place"),
    [
        (
            "system: |\n  Example:\n  WHERE is my\n  order",
            "{query: 'Where is my order?', expected_intent: a}",
            "leak",
            "prompts/v1.yaml",
        ),
        (
            "system: |\n  例如\n  例如退款政策是什么",
            "{query: 退款政策是什么？, expected_intent: a}",
            "leak",
            "prompts/v1.yaml:3",
        ),
        ("system: Help them", "{query: Help, expected_intent: a}", None, ""),
        (
            "system: s",
            "{query: 'Hi?', expected_intent: a}\n- {query: hi, expected_intent: b}",
            "conflict",
            "golden/a.yaml",
        ),
        (
            "system: s",
            "{id: a, query: q, expected_patterns: x}\n- {id: b, query: q, must_not_contain: X}",
            "conflict",
            "golden/a.yaml:2",
        ),
        ("system: s", "{id: a, query: q, expected_patterns: x}\n- {id: b, query: q, expected_patterns: y}", None, ""),
        (
            "system: s",
            "{query: q, expected_patterns: no refund, must_not_contain: Refund}",
            "impossible",
            "golden/a.yaml:1",
        ),
        ("system: s", "{query: q, expected_patterns: refund, must_not_contain: no refund}", None, ""),
        ("system: s", "{query: q, min_length: 5, max_length: 4}", "impossible", "golden/a.yaml:1"),
        ("system: '{{name}}'", "{query: q, expected_intent: a}", "missing_variable", "golden/a.yaml:1"),
        ("system: s", "{query: q, expected_intent: a, vars: {name: x}}", "unused_variable", "golden/a.yaml:1"),
        ("system: s\nuser: fixed", "{query: q, expected_intent: a}", "unused_variable", "prompts/v1.yaml"),
        (
            "system: s",
            "\n- ".join(f"{{query: q{n}, expected_intent: a}}" for n in range(20)),
            "large_category",
            "golden/a.yaml",
        ),
    ],
    ids=range(13),
)
def test_lint(project, prompt, cases, kind, place):
    project.write("prompts/v1.yaml", prompt).write("golden/a.yaml", f"- {cases}")("lint").expect(int(bool(kind)), place)
    assert [finding["kind"] for finding in project.json("lint")["findings"]] == [kind] * bool(kind)
