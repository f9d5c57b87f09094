"""`add`."""

import pytest


def test_add_continues_the_file_of_the_category(example):
    before = example.read("golden/negation.yaml")
    id = added_id(example, "Which plans lack an SLA?")
    added = f"  - id: {id}\n    query: Which plans lack an SLA?\n    expected_patterns: [sla]\n"
    assert example.read("golden/negation.yaml") == before + added
    assert example.cases()[id]["status"] == "fail"


def added_id(example, query):
    return example("add", query, "--category", "negation", "--pattern", "sla").expect(0, "Added NQ_").out.split()[1]


def test_no_id_is_given_again_on_another_branch_or_after_a_deletion(example):
    before = example.read("golden/negation.yaml")
    ids = [added_id(example.write("golden/negation.yaml", before.encode()), query) for query in ("one", "two")]
    ids += [added_id(example, "two"), added_id(example, "three")]
    assert len(set(ids)) == 4


@pytest.mark.parametrize(
    ("name", "head", "tail"),
    [
        ("a.yaml", "# top\n- query: q  # why\n  expected_intent: ok", ""),
        ("a.yaml", "\ufeffcases:\r\n    -   query: q\r\n        expected_intent: ok\r\n", ""),
        ("a.yaml", "cases:\n- query: q\n", "\n# for all\ndefaults:\n  expected_intent: ok\n"),
        ("a.yaml", "---\n- {query: q, expected_intent: ok}\n", "...\n"),
        ("a.jsonl", '{"query": "q", "expected_intent": "ok"}', ""),
        ("a.json", '{"cases": [\n   {"query": "q", "expected_intent": "ok"}', '\n ], "defaults": {}}\n'),
    ],
)
def test_add_keeps_the_layout_and_the_text(project, name, head, tail):
    query = 'no: "it\'s" #1\n[二] {{x}}\\'
    project.puppet().write(f"golden/{name}", (head + tail).encode())
    flags = ["--id", "007", "--pattern", "a, b", "--pattern", "1.10", "--var", "reply=a, b: 1.10", "--category", "new"]
    project("add", "--query", query, "--file", name, "--field", "expected_intent=a, b: 1.10", *flags).expect(0)
    content = (project.root / "golden" / name).read_bytes()
    assert content.startswith(head.encode()) and content.endswith(tail.encode())
    assert content.count(b"\r\n") in (0, content.count(b"\n"))
    case = project.cases()["007"]
    assert (case["query"], case["category"], case["status"]) == (query, "new", "pass")


def test_add_refuses_what_would_not_load(project):
    original = "[{id: a, query: q, expected_intent: ok}]"
    project.puppet().write("golden/a.yaml", original)
    project("add", "new", "--intent", "ok").expect(2, "keep its layout")
    project("add", "new", "--category", "b").expect(2, "no check", "--intent")
    project("add", "new", "--category", "b", "--intent", "ok", "--id", "a").expect(2, "duplicate id")
    project("add", "new", "--intent", "ok", "--file", "../elsewhere.yaml").expect(2, "in golden/")
    assert [(file.name, file.read_text()) for file in (project.root / "golden").iterdir()] == [("a.yaml", original)]


def test_add_loses_no_check_and_writes_no_file_that_is_ignored(project):
    project("init").expect(0)
    project("add", "q", "--field", "must_not_match=a", "--field", "must_not_match=b").expect(0)
    assert project.read("golden/cases.yaml").endswith("must_not_match: [a, b]\n")
    for flags in (["--file", "golden/~$a.yaml"], ["--file", "golden/.old/a.yaml"]):
        project("add", "r", "--intent", "x", *flags).expect(2, "would not be read")
