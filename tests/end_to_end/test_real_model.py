"""Opt-in: PROMPT_REGRESS_TEST_SERVER names a local server, such as http://127.0.0.1:11434, with the models below.

The tests of the api `ollama` need Ollama itself. With another server, add: -k "not ollama"
"""

import json
import os

import pytest

from tests.support.manual import follow_guide
from tests.support.shared_data import rows

SERVER = os.environ.get("PROMPT_REGRESS_TEST_SERVER", "")
MODEL = os.environ.get("PROMPT_REGRESS_TEST_MODEL", "smollm2-360m")
EMBEDDER = os.environ.get("PROMPT_REGRESS_TEST_EMBEDDER", "all-minilm")
CALLER = os.environ.get("PROMPT_REGRESS_TEST_TOOL_MODEL", "")  # one that can call tools, such as smollm2-1.7b
INTENTS = ["balance", "report_fraud", "weather", "book_flight", "oos"]

pytestmark = pytest.mark.skipif(not SERVER, reason="set PROMPT_REGRESS_TEST_SERVER to a local model server")


def test_two_prompts_on_clinc150(project):
    by_intent = {intent: [row for row in rows("clinc150-test.jsonl") if row["intent"] == intent] for intent in INTENTS}
    cases = [
        {
            "id": row["id"],
            "query": row["text"],
            "category": intent,
            "expected_intent": intent,
            "expected_format": "json",
        }
        for intent in INTENTS
        for row in by_intent[intent][:8]
    ]
    schema = {"type": "object", "properties": {"intent": {"enum": INTENTS}}, "required": ["intent"]}
    response_format = {"type": "json_schema", "json_schema": {"name": "intent", "schema": schema}}
    params = {"temperature": 0, "max_tokens": 30, "response_format": response_format}
    bare = f"Classify the message as one of {', '.join(INTENTS)} (anything else). Reply with JSON."
    shots = [f"{row['text']} -> {json.dumps({'intent': i})}" for i in INTENTS for row in by_intent[i][-2:]]
    project.write("golden/clinc.json", cases).write("prompts/v1.yaml", {"system": bare, "params": params})
    project.write("prompts/v2.yaml", {"system": "\n".join([bare, *shots]), "params": params})

    done = project(
        "diff", "v1", "v2", "--target", f"openai:{MODEL}", "--format", "json", OPENAI_BASE_URL=f"{SERVER}/v1"
    )
    report = done.json
    print(report["reason"], report["usage"])
    for side in (report["baseline"], report["candidate"]):
        assert (side["total"], side["errors"]) == (40, 0)
        assert side["passed"] == sum(json.loads(case["reply"])["intent"] == case["category"] for case in side["cases"])
    assert report["candidate"]["passed"] > 8  # more than one constant answer would get
    assert done.code == (1 if report["blocking"] else 0)


def table(name, api, model, params):
    url = SERVER + "/v1" * api.startswith("openai")
    return f'[targets.{name}]\napi = "{api}"\nbase_url = "{url}"\nmodel = "{model}"\ntimeout = 300\nparams = {params}\n'


@pytest.mark.parametrize("api", ["openai", "anthropic", "ollama"])
def test_each_api_holds_a_conversation_and_reports_its_faults(project, api):
    project.config('target = "t"\n' + table("t", api, MODEL, "{ temperature = 0, max_tokens = 40 }"))
    project.write("prompts/v1.txt", "Answer in one short sentence.").write(
        "golden/a.yaml",
        """
        - {id: fact, query: "What is the capital of France?", expected_patterns: Paris}
        - {id: talk, turns: ["What is the capital of Italy?", "Where is it?"], expected_any: [Italy, Rome, Europe]}
        - {id: long, query: Write a story of 500 words about a lighthouse., must_not_contain: never said}
        """,
    )
    report = project.json("run")
    cases = {case["id"]: case for case in report["versions"]["v1"]["cases"]}
    print(cases, report["usage"])
    assert (cases["fact"]["status"], cases["talk"]["status"]) == ("pass", "pass")
    assert "cut off" in str(cases["long"]["failures"])
    assert report["usage"]["tokens_in"] > 0 < report["usage"]["tokens_out"]
    project.replace("prompt-regress.toml", MODEL, "no-such-model")("run").expect(3, "no-such-model")


@pytest.mark.skipif(not CALLER, reason="set PROMPT_REGRESS_TEST_TOOL_MODEL to a model that can call tools")
@pytest.mark.parametrize(
    ("api", "cap"), [("openai", "max_tokens"), ("openai-responses", "max_output_tokens"), ("ollama", "num_predict")]
)
def test_the_tool_loop(project, api, cap):
    project.config('target = "t"\n' + table("t", api, CALLER, f"{{ temperature = 0, {cap} = 60 }}"))
    order = {"type": "string", "description": "The order number"}
    schema = {"type": "object", "properties": {"order": order}, "required": ["order"]}
    function = {"name": "order_status", "description": "Look up the status of an order", "parameters": schema}
    tool = {"type": "function", **({"function": function} if api == "openai" else function)}
    # A model this small calls nothing unless it is shown how.
    call = '<tool_call>[{"name": "order_status", "arguments": {"order": "NUMBER"}}]</tool_call>'
    system = f"To look up an order, reply only with {call}. Then tell the user the result."
    project.write("prompts/v1.yaml", {"system": system, "params": {"tools": [tool]}})
    project.write(
        "golden/a.yaml",
        """
        - query: Where is my order 1182?
          tool_results: {order_status: {order: 1182, status: shipped, location: Oslo}}
          max_steps: 3
          must_call: [{name: order_status, arguments: {order: 1182}}]
          expected_any: [shipped, Oslo]
        """,
    )
    case = project.case()
    print(case)
    assert case["status"] == "pass"
    assert project.case("--offline") == case


@pytest.mark.parametrize("api", ["openai", "ollama"])
def test_similarity_and_the_judge(project, api):
    judge = table("j", api, MODEL, "{ temperature = 0, max_tokens = 300 }")
    project.config(f'judge = "j"\nembeddings = "e"\n{judge}{table("e", api, EMBEDDER, "{}")}')
    wanted, replies = (
        "You can return it within 30 days.",
        {"good": "It can be returned within 30 days.", "bad": "Bananas are yellow."},
    )
    cases = [
        {"id": f"{field} {name}", "query": "How long can I return it?", "reply": reply, field: value}
        for field, value in (("expected_similar", wanted), ("judge", {"criteria": "faithfulness", "context": wanted}))
        for name, reply in replies.items()
    ]
    found = project.puppet().write("golden/a.json", cases).cases()
    print(found)
    assert [found[f"expected_similar {name}"]["status"] for name in replies] == ["pass", "fail"]
    # A small model's opinion is worth little, but it must arrive in a shape that we read.
    assert [len(found[f"judge {name}"]["judge"]) for name in replies] == [1, 1]
    assert project.cases("--offline") == found


@pytest.mark.skipif(MODEL != "smollm2-360m", reason="the guides name this model")
@pytest.mark.parametrize("guide", ["prompt", "pull-requests"])
def test_the_guides(project, guide):
    follow_guide(guide, project, SERVER)
