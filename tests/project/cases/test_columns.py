"""Golden files in other tools' shapes, [columns] and [defaults]."""

import csv
import io
import json
import re

import pytest

from prompt_regress.errors import Place
from prompt_regress.files.tree import DiskTree
from prompt_regress.intake.new_cases import CaseMaker
from prompt_regress.project.cases.entries import NoCheck
from prompt_regress.project.load import load_suite
from tests.support.project import REPOSITORY


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def table(*rows):
    writer = csv.DictWriter(text := io.StringIO(), rows[0])
    writer.writeheader()
    writer.writerows({k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in row.items()} for row in rows)
    return text.getvalue().encode()


def chat(**texts):
    return [{"role": role.rstrip("2"), "content": text} for role, text in texts.items()]


def from_the_manual(heading):
    page = (REPOSITORY / "docs/columns.md").read_text(encoding="utf-8")
    return re.search(rf"## {heading}\n.*?```toml\n(.*?)```", page, re.DOTALL)[1]


def loaded(project, suite="", warnings=()):
    found = []
    cases = load_suite(DiskTree(project.root), found, suite).cases
    assert found == list(warnings)
    return {case.query: case for case in cases}


def checks(case):
    return {check.field: check.expected for check in case.checks}


def history(case):
    return [(message.role, message.text) for message in case.history]


def test_columns_apply_to_every_format(project):
    def row(query):
        return {"inputs": {"question": query, "customer": {"plan": "pro"}}, "Label": "ok", "author": "a", "notes": "b"}

    project.puppet().write("prompts/v1.txt", "v1 {{plan}}").config(from_the_manual("Columns"))
    project.write("golden/a.json", {"version": 2, "examples": [row("json")]}).write(
        "golden/b.jsonl", lines(row("jsonl"))
    )
    project.write("golden/c.yaml", f"- {json.dumps(row('yaml'))}").write("golden/d.csv", table(row("csv")))
    cases = loaded(project)
    assert cases.keys() == {"json", "jsonl", "yaml", "csv"}
    for case in cases.values():
        assert (case.category, checks(case), case.vars) == ("ok", {"expected_intent": "ok"}, {"plan": "pro"})
        assert case.metadata == {"author": "a", "notes": "b"}
    project("run").expect(0, "4 cases")


def test_a_check_that_feeds_the_category_still_runs(project):
    project.puppet().config('[columns]\ncategory = "expected_intent"')
    project.write("golden/a.csv", "query,expected_intent\na,ok\nb,other\n")
    assert {case["category"]: case["status"] for case in project.cases().values()} == {"ok": "pass", "other": "fail"}


def test_a_complete_case_keeps_its_fields_and_its_id(project):
    project.puppet().write("prompts/v1.txt", "v1 {{label}}")
    project.write("golden/a.yaml", "- {query: q, expected_output: ok, label: x}")
    before = loaded(project)["q"]
    project.config('[columns]\ncategory = "label"\nmetadata = "expected_output"')
    after = loaded(project)["q"]
    assert (after.id, after.vars, checks(after), after.category) == (before.id, before.vars, checks(before), "x")


def test_a_misspelt_path_is_named(project):
    project.puppet().config('[columns]\nquery = "q"\nmust_not_contain = "rules.baned"')
    project.write("golden/a.jsonl", lines({"q": "a", "expected_intent": "ok", "rules": {"banned": "x"}}))
    project("run").expect(0, "no effect on must_not_contain: no case in golden/ has 'rules.baned'")


def test_deepeval(project):
    unset = "actual_output retrieval_context name comments source_file tools_called expected_tools token_cost"
    unset += " input_token_count output_token_count additional_metadata custom_column_key_values expectations"

    def goldens(kind, context):
        golden = dict.fromkeys(unset.split()) | {"expected_output": "30 days", "context": context}
        tools = [{"name": "search", "input_parameters": {"q": "refund"}}]
        return [golden | {"input": kind}, golden | {"input": f"{kind} tools", "expected_tools": tools, "comments": "x"}]

    project.puppet().config(from_the_manual("deepeval")).write("golden/a.json", goldens("json", ["Within 30 days."]))
    project.write("golden/b.csv", table(*goldens("csv", "Within 30 days.")))
    project.write("golden/c.jsonl", lines(*goldens("jsonl", "Within 30 days.")))
    cases = loaded(project)
    for kind in ("json", "csv", "jsonl"):
        assert list(checks(cases[kind])) == ["judge"]
        assert list(checks(cases[f"{kind} tools"])) == ["judge", "must_call"]
        rubric = checks(cases[kind])["judge"]
        assert (rubric.criteria, rubric.reference) == (("relevance", "completeness"), "30 days")
        assert "Within 30 days." in rubric.context


def test_openai_evals(project, server):
    project.model(server, top=from_the_manual("OpenAI evals"))
    (project.root / "golden/cases.json").unlink()
    messages = chat(system="Be brief.", user="1+1", assistant="2", user2="2+2")
    messages[1]["name"] = "example_user"
    project.write("golden/a.jsonl", lines({"input": messages, "ideal": ["4", "four"]}, {"input": "3+3", "ideal": "6"}))
    server.respond = lambda call: "four"
    assert {case["query"]: case["status"] for case in project.cases().values()} == {"2+2": "pass", "3+3": "fail"}
    sent = next(call.body["messages"] for call in server.calls if call.query == "2+2")
    assert [message["content"].strip() for message in sent] == ["first prompt", "Be brief.", "1+1", "2", "2+2"]


def test_ragas(project):
    talk = [{"content": text, "metadata": None, "type": type} for type, text in (("human", "Hi"), ("ai", "Hello"))]
    talk += [{"content": "Refund?", "type": "human"}]
    project.puppet().config(from_the_manual("ragas")).write(
        "golden/a.jsonl",
        lines(
            {"user_input": "When?", "retrieved_contexts": ["In May."], "response": "June", "reference": "May"},
            {"user_input": talk, "reference_contexts": ["No refunds."], "reference": "No", "synthesizer_name": "s"},
        ),
    )
    cases = loaded(project)
    assert checks(cases["When?"])["judge"] == (("faithfulness", "completeness"), "May", '["In May."]')
    assert history(cases["Refund?"]) == [("user", "Hi"), ("assistant", "Hello")]
    assert checks(cases["Refund?"])["judge"][1:] == ("No", '["No refunds."]')


def test_chat_fine_tuning(project):
    def example(query):
        messages = chat(system="Old prompt", user="Hi", assistant="Hello", user2=query, assistant2="ok")
        messages[2]["weight"] = 0
        messages[3]["content"] = [{"type": "text", "text": query}]
        return {"messages": messages}

    call = {"id": "c1", "type": "function", "function": {"name": "weather", "arguments": '{"city": "Oslo"}'}}
    tools = [*chat(user="Rain?"), {"role": "assistant", "content": None, "tool_calls": [call]}]
    tools += [{"role": "tool", "tool_call_id": "c1", "content": "wet"}, *chat(assistant="Yes")]
    project.puppet().config(from_the_manual("Chat fine-tuning"))
    project.write("golden/a.jsonl", lines(example("jsonl"), {"messages": tools}))
    cases = loaded(project.write("golden/b.csv", table(example("csv"))))
    for case in (cases["jsonl"], cases["csv"]):
        assert history(case) == [("user", "Hi"), ("assistant", "Hello")]
        assert (checks(case), case.metadata) == ({"expected_output": "ok"}, "Old prompt")
    assert (list(checks(cases["Rain?"])), cases["Rain?"].history) == (["expected_output", "must_call"], ())
    assert cases["Rain?"].tool_results == {"weather": ("wet",)}
    assert "Oslo" in str(checks(cases["Rain?"])["must_call"])


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ("", {"expected_output": "ok"}),
        ('[columns]\nquery = "messages"\nexpected_intent = "messages.-1.content"', {"expected_intent": "ok"}),
        ('[columns]\nexpected_intent = "messages.assistant"', {"expected_intent": "ok"}),
        ('judge = "openai:m"\n[defaults]\njudge = "relevance"', {"judge": (("relevance",), "ok", "")}),
    ],
)
def test_the_closing_message_is_the_answer_and_never_history(project, config, expected):
    project.puppet().config(config).write("golden/a.jsonl", lines({"messages": chat(user="q", assistant="ok")}))
    case = loaded(project)["q"]
    assert (checks(case), case.history, case.vars.keys() - {"reference"}) == (expected, (), set())


@pytest.mark.parametrize(
    ("name", "content", "phrase"),
    [
        ("a.csv", "query,__expected\nhi,icontains:bonjour\n", "prompt-regress import"),
        ("a.csv", "query,expected_intent,__expected2\nhi,ok,is-json\n", "prompt-regress import"),
        ("a.csv", "text,__expected\nhi,icontains:bonjour\n", "prompt-regress import"),
        ("a.yaml", "prompts: [x]\ntests: [{vars: {a: b}}]", "prompt-regress import"),
        ("a.yaml", "- {query: a, assert: [{type: is-json}]}", "prompt-regress import"),
        ("a.jsonl", json.dumps([{"query": "a"}], indent=1), "one JSON document"),
        ("a.jsonl", json.dumps([{"query": "a"}]), "one JSON document"),
        ("a.json", {"train": [{"query": "a"}], "test": [{"query": "b"}]}, "any of: train, test"),
        ("a.yaml", "must_not_contain: x\nrows: [{query: a, expected_intent: ok}]", "would apply to no case"),
        ("a.yaml", "default: {tags: x}\nrows: [{query: a, expected_intent: ok}]", "would apply to no case"),
        ("a.jsonl", lines({"input": chat(system="a")}), "none of these messages is the user's"),
        ("a.jsonl", lines({"input": chat(user=[{"type": "image_url"}])}), "not text"),
        ("a.jsonl", lines({"q": "a", "A": "x", "B": "y"}), "'A' and 'B' both give expected_intent"),
        ("a.csv", "q,A,B\na,x,y\n", "a.csv:2: 'A' and 'B' both give expected_intent"),
        ("a.csv", "q,__expected1\na,plain\nb,not-contains: x\n", "a.csv:3: '__expected1' holds an assertion"),
    ],
    ids=range(15),
)
def test_what_cannot_be_read_names_the_cause(project, name, content, phrase):
    project.puppet().config('[columns]\nquery = "q"\nexpected_intent = ["A", "B"]\nexpected_output = "__expected1"')
    assert project.write(f"golden/{name}", content)("run").expect(2, phrase).err.count("error: ") == 1


def test_defaults_are_layered(project):
    project.config("""
        [defaults]
        must_not_contain = ["sorry"]
        max_length = 100
        must_pass = true
        tags = "top"
        vars = { plan = "free" }
        [columns]
        query = "Q"
        [suites.a]
        [suites.b.defaults]
        max_length = 50
        tags = "suite"
        [suites.b.columns]
        query = "text"
    """)
    project.write("prompts/a/v1.txt", "{{plan}}").write("prompts/b/v1.txt", "{{plan}}")
    project.write("golden/a/a.csv", "Q,plan,must_pass\nblank,,\nfilled,pro,no\n")
    project.write(
        "golden/b/b.yaml",
        "defaults: {plan: team, tags: file}\ncases: [{text: plain}, {text: own, max_length: 9, must_not_contain: []}]",
    )
    a, b = loaded(project, "a"), loaded(project, "b")
    assert checks(a["blank"]) == {"must_not_contain": ("sorry",), "max_length": 100}
    assert [(a[q].vars["plan"], a[q].must_pass) for q in ("blank", "filled")] == [("free", True), ("pro", False)]
    assert checks(b["plain"]) == {"must_not_contain": ("sorry",), "max_length": 50}
    assert (b["plain"].vars["plan"], b["plain"].tags) == ("team", ("top", "suite", "file"))
    assert checks(b["own"]) == {"max_length": 9}


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        ('must_not_contains = "x"', "Did you mean must_not_contain?"),
        ("max_length = -1", "number of characters"),
        ('query = "x"', "cannot be the same for every case"),
        ("threshold = 0.2", "is a key of the config"),
        ('judge = "openai:m"', "is a target, not a criterion"),
    ],
)
def test_a_wrong_default_is_one_error_in_the_config(project, line, phrase):
    project.puppet().write("golden/a.yaml", "[{query: a}, {query: b}]").config(f"[defaults]\nmin_length = 1\n{line}")
    assert project("run").expect(2, "prompt-regress.toml:3", phrase).err.count("error: ") == 1


def test_a_change_of_defaults_is_a_change_of_checks(project):
    project.puppet().write("golden/a.yaml", "- {id: one, query: a, expected_intent: ok}")
    project.config('[defaults]\nmust_not_contain = "sorry"')("accept").expect(0)
    project.repository().config('[defaults]\nmust_not_contain = "never said"')
    assert "changed checks" in project("diff", "HEAD:").expect(0).text.lower()
    project.git("add", "-A")
    assert "changed checks" in project("run", "--staged").expect(0).text.lower()


def test_cases_are_made_of_plain_mappings(project):
    project.puppet().write("golden/a.yaml", "- {query: a, expected_n: 1.5, must_pass: true}")
    suite = load_suite(DiskTree(project.root), [])
    with pytest.raises(NoCheck):
        CaseMaker(suite).make({"query": "b"})
    suite = load_suite(DiskTree(project.config("[defaults]\nmax_length = 9").root), [])
    fields = {"query": chat(user="a"), "expected_n": 1.5, "must_pass": True}
    assert CaseMaker(suite).make(fields | {"category": "a"}) == suite.cases[0]._replace(place=Place())


def test_add_takes_the_defaults_and_leaves_another_tools_file_alone(project):
    project.puppet().config('[columns]\nquery = "input"\n[defaults]\nexpected_intent = "ok"')
    project.write("golden/a.jsonl", before := lines({"input": "a"}))("add", "b").expect(0, "golden/added.yaml")
    project.write("golden/c.yaml", "rows:\n  - input: c\nversion: 1\n")("add", "d", "--file", "c.yaml").expect(0)
    assert (project.read("golden/a.jsonl"), loaded(project).keys()) == (before, {*"abcd"})


def test_json_lines_may_be_named_json(project):
    project.puppet().config("").write("golden/a.json", lines(*({"query": q, "min_length": 1} for q in "ab")))
    assert loaded(project).keys() == {"a", "b"}


@pytest.mark.parametrize("key", ["cases", "rows"])
def test_a_files_evaluators_are_said_not_to_run(project, key):
    case = {"name": "one", "inputs": "q", "expected_output": "ok", "metadata": None, "evaluators": []}
    project.puppet().config('[columns]\nquery = "inputs"')
    project.write("golden/a.yaml", {"name": "set", key: [case], "evaluators": [{"IsInstance": "str"}]})
    warning = "the evaluators of golden/a.yaml are not run: put checks in their place, under [defaults]"
    assert checks(loaded(project, warnings=[warning])["q"]) == {"expected_output": "ok"}


def test_calls_of_sharegpt_and_serialised_messages_of_langchain(project):
    book = ("function_call", json.dumps({"name": "book", "arguments": {"n": 2}}))
    turns = [("human", "a"), book, ("observation", "1"), ("gpt", "b"), ("human", "q"), book, ("observation", "2")]
    shared = {"conversations": [{"from": who, "value": text} for who, text in turns]}
    chain = [{"id": [kind], "kwargs": {"content": text}} for kind, text in (("HumanMessage", "r"), ("AIMessage", "ok"))]
    project.puppet().config("").write("golden/a.jsonl", lines(shared, {"messages": chain}))
    cases = loaded(project)
    assert [message.role for message in cases["q"].history] == ["user", "assistant", "tool", "assistant"]
    assert cases["q"].history[1].calls[0][1:] == ("book", {"n": 2})
    assert "must_call" in checks(cases["q"])
    assert checks(cases["r"]) == {"expected_output": "ok"}
