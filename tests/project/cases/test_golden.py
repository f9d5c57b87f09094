import json

import pytest

CASE = "- query: hi\n  expected_intent: ok\n"


@pytest.mark.parametrize(
    ("name", "content", "phrases"),
    [
        ("a.yaml", CASE + "  must_not_contains: [sorry]", ["a.yaml:3", "Did you mean must_not_contain?"]),
        ("a.yaml", CASE + "  expected_pattern: x", ["a.yaml:3", "expected_patterns"]),
        ("a.yaml", CASE + "  expected_itnent: x", ["a.yaml:3", "expected_intent"]),
        ("a.yaml", CASE + "  expectedPatterns: x", ["a.yaml:3", "expected_patterns"]),
        ("a.yaml", CASE + "  expcted_query_type: x", ["a.yaml:3", "expected_query_type"]),
        ("a.yaml", CASE + "  catagory: x", ["a.yaml:3", "category"]),
        ("a.yaml", CASE + "  expected: x", ["a.yaml:3", "expected_intent"]),
        ("a.yaml", CASE + "  expected_contains: x", ["a.yaml:3", "expected_patterns"]),
        ("a.yaml", CASE + "  not_contains: x", ["a.yaml:3", "must_not_contain"]),
        ("a.yaml", CASE + "  vars:\n    must_not_contain: [x]", ["a.yaml:4", "would never run"]),
        ("a.yaml", CASE + "  vars:\n    max_length: 9", ["a.yaml:1", "would never run"]),
        ("a.yaml", CASE + "  query: again", ["a.yaml:3:3", "first on line 1"]),
        ("a.yaml", CASE + "  expected_patterns: [a, '']", ["a.yaml:3", "empty pattern"]),
        ("a.yaml", CASE + "  expected_patterns: [{a: b}]", ["a.yaml:3", "expected text"]),
        ("a.yaml", CASE + "  expected_format: xml", ["a.yaml:3", "json"]),
        ("a.yaml", CASE + "  history: [{role: robot, content: x}]", ["a.yaml:3", "unknown role"]),
        ("a.yaml", CASE + CASE.replace("ok", "no"), ["a.yaml:3", "duplicate id", "same query", "conflicting"]),
        ("a.yaml", CASE + CASE + "  category: b", ["a.yaml:3", "another category"]),
        ("a.yaml", CASE + CASE + "  tags: holdout", ["a.yaml:3", "held out"]),
        ("a.yaml", (CASE + "  id: x\n") * 2, ["a.yaml:4", "its own id"]),
        ("a.yaml", "- query: hi\n  expected_patterns: []", ["a.yaml:1", "no check"]),
        ("a.yaml", "- input: hi\n  expected_intent: ok", ["a.yaml:1", "Rename 'input'"]),
        ("a.yaml", CASE + "- {query: b, category: A, expected_intent: ok}", ["a.yaml:3", "'A' differs from 'a'"]),
        ("a.yaml", "defaults:\n  category:\xa0x\ncases: []", ["Line 2 has a no-break"]),
        ("a.yaml", "- just text", ["a.yaml:1", "not a mapping"]),
        ("a.yaml", "query: hi", ["a.yaml:1", "list of cases"]),
        ("a.yaml", "default: {category: x}\ncases: []", ["a.yaml:1", "Did you mean 'defaults'"]),
        ("a.yaml", "# nothing yet", ["no case"]),
        ("a.yaml", "- query: caf\xe9".encode("latin-1"), ["a.yaml:1", "not UTF-8"]),
        ("a.yaml", CASE.encode("utf-16"), ["not UTF-8"]),
        ("a.json", '[\n{"query": "a",\n"query": "b"}]', ["a.json:3", "first on line 2"]),
        ("a.json", '[\n{"query": "a"},\n]', ["a.json:", "not valid JSON"]),
        ("a.json", '[\n{"query": "a", "vars": {},\n"tag": "b"}]', ["a.json:3", "tags"]),
        ("a.json", '[{"query": "\\ud83d", "expected_intent": "a"}]', ["surrogate"]),
        ("a.json", "[" * 5000, ["nested more than 100"]),
        ("a.jsonl", '{"query": "a", "expected_intent": "ok"}\n\n{"query": "b"}', ["a.jsonl:3", "no check"]),
        ("a.jsonl", '{"query": "a", "expected_intent": "ok"}\n{"query"', ["a.jsonl:2", "not valid JSON"]),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_bad_input_names_its_place_and_remedy(project, name, content, phrases):
    done = project.puppet().write(f"golden/{name}", content)("run").expect(2, *phrases)
    assert done.out == ""
    assert done.err.splitlines()[-1].startswith("  ")


def test_one_run_reports_every_error(project):
    project.puppet().write("golden/a.yaml", "- {query: a}\n- {query: b, tag: x, catgory: y}")
    project.write("golden/b.yaml", "- [").write("prompts/v2.yaml", "sytem: x").config("treshold = 0.1")
    assert project("run").expect(2).err.count("error: ") == 6


def test_every_format_gives_the_same_cases(project):
    case = {"query": "héllo", "expected_patterns": ["1.10"], "vars": {"reply": "v 1.10"}}
    files = {
        "a.yaml": "\ufeffcases:\r\n- query: héllo\r\n  expected_patterns: 1.10\r\n  vars: {reply: v 1.10}\r\n",
        "a.YML": "defaults: {expected_patterns: [1.10]}\ntest_cases:\n  - {query: héllo, reply: v 1.10}",
        "a.json": json.dumps({"cases": [case]}).replace('"1.10"', "1.10"),
        "a.jsonl": "\ufeff" + json.dumps(case) + "\r\n\r\n",
    }
    seen = []
    for name, content in files.items():
        seen.append(project.puppet().write(f"golden/deep/{name}", content.encode()).case())
        (project.root / "golden/deep" / name).unlink()
    assert seen == [seen[0]] * 4
    assert (seen[0]["status"], seen[0]["category"]) == ("pass", "a")


def test_a_case_overrides_defaults_but_adds_to_their_vars_and_tags(project):
    project.puppet().write(
        "golden/a.yaml",
        """
        defaults: {category: x, expected_intent: other, tags: a, vars: {reply: hi}}
        cases: [{query: q, expected_intent: hi, tags: b, vars: {more: 1}}]
        """,
    )
    case = project.case()
    assert (case["status"], case["category"], case["tags"]) == ("pass", "x", ["a", "b"])


def test_files_that_are_not_read_are_named_unless_they_are_clutter(project):
    project.puppet().write("golden/a.yaml", CASE)
    for name in ("README.md", ".hidden.yaml", "~$book.xlsx", "a.yaml~", "#a.yaml#", "b.yaml.bak"):
        project.write(f"golden/{name}", "[")
    project.write("prompts/README.md", "x").write("prompts/v2.docx", "x")
    warnings = project("run").expect(0).err.splitlines()
    assert [line.split()[1] for line in warnings] == ["golden/b.yaml.bak", "prompts/v2.docx"]


def test_only_clutter_is_left_out_in_silence(project):
    for number, name in enumerate(("#1 priority.jsonl", "readme.jsonl", "#urgent/a.jsonl")):
        project.write(f"golden/{name}", json.dumps({"query": f"q{number}", "expected_intent": "ok"}))
    assert len(project.puppet().cases()) == 3


def test_repeated_rows_are_one_case_and_one_warning(project):
    project.puppet().write("golden/a.csv", "query,expected_intent\n" + "a,ok\nb,ok\n" * 3)
    done = project("run").expect(0, "2 cases", "a.csv:4 repeats golden/a.csv:2", "3 more")
    assert done.err.count("warning: ") == 1


@pytest.mark.parametrize(
    ("name", "head", "row"),
    [
        ("a.yaml", "", "- {query: qN, expected_intent: ok, catgory: x}"),
        ("a.yaml", "", "- {query: qN, expected_intent: ok, max_length: aboutN}"),
        ("a.jsonl", "", "{'query': 'qN'}"),
        ("a.csv", "query;expected_n\n", "qN;N,5"),
        ("a.csv", "id,query,expected_intent\nsame,q,ok\n", "same,qN,ok"),
    ],
)
def test_one_mistake_in_many_cases_is_one_message_with_a_count(project, name, head, row):
    project.puppet().write(f"golden/{name}", head + "\n".join(row.replace("N", str(n)) for n in range(1200)))
    assert len(project("run").expect(2, "1,200 times").err.splitlines()) == 2


@pytest.mark.parametrize(
    "conflict",
    [
        "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> topic\n",
        "<<<<<<< ours\r\na\r\n||||||| base\r\nc\r\n=======\r\nb\r\n>>>>>>> theirs\r\n",
        "<<<<<<<\na\n=======\nb\n>>>>>>>\n",
        "<<<<<<< HEAD\na\n",
        ">>>>>>> 1a2b3c4 (Reword)\n",
    ],
    ids=range(5),
)
def test_conflict_markers_are_named_in_every_kind_of_file(project, conflict):
    files = [
        "prompts/v2.txt",
        "golden/a.csv",
        "golden/b.jsonl",
        "golden/c.yaml",
        "golden/d.json",
        "prompt-regress.toml",
    ]
    for file in files:
        project.write(file, f"# first\n{conflict}".encode())
    project.puppet()("run").expect(2, "the file has a merge conflict (4 times", *(f"{file}:2" for file in files))


def test_a_prompt_may_have_lines_that_look_like_conflict_markers(project):
    prompt = (
        "v1\n<<<<<<< SEARCH\nold\n=======\nnew\n>>>>>>> REPLACE\n<<<<<<< BEGIN\ntext\n>>>>>>> END\nTitle\n=======\n"
    )
    project.puppet().write("golden/a.yaml", CASE).write("prompts/v1.txt", prompt)("run").expect(0)


def test_a_stray_field_gets_one_warning_unless_a_prompt_uses_it(project):
    project.puppet().write(
        "golden/a.yaml", "".join(f"- {{query: q{n}, game: go, expected_intent: ok}}\n" for n in (1, 2))
    )
    assert project("run").expect(0).err.count("'game'") == 1
    assert project.write("prompts/v1.txt", "v1 {{game}}")("run").expect(0).err == ""


def test_filters(project):
    project.puppet().write(
        "golden/a.yaml",
        """
        defaults: {expected_intent: ok}
        cases:
          - {id: one, query: a, category: negation, tags: [quick]}
          - {id: two, query: b, category: negation, skip: false}
          - {id: three, query: c, tags: quick}
          - {id: four, query: d, skip: not ready}
        """,
    )
    assert list(project.cases("--category", "negation")) == ["one", "two"]
    assert list(project.cases("--category", "negation", "--tag", "quick")) == ["one"]
    assert list(project.cases("--case", "two,three", "--case", "one")) == ["one", "three", "two"]
    project("run").expect(0, "3 cases, 1 skipped", "four (not ready)")
    project("run", "--category", "negaton").expect(2, "Did you mean 'negation'?")
    project("run", "--case", "two", "--tag", "quick").expect(2, "no case matches")
    project("run", "--case", "four").expect(2, "skipped")
