"""Opt-in: PROMPT_REGRESS_TEST_SERVER names a local server, such as http://127.0.0.1:11434, with the models below."""

import json
import os

import pytest
from shared_data import rows

SERVER = os.environ.get("PROMPT_REGRESS_TEST_SERVER", "")
MODEL = os.environ.get("PROMPT_REGRESS_TEST_MODEL", "smollm2-360m")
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
