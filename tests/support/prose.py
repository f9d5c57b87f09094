"""A model that writes prose, and a judge that compares two of its replies."""

import json
import re

from tests.support.pull_requests import CASES
from tests.support.team import PROMPT


def writer(call):
    """Every reply changes with the prompt. It is rude where the prompt says "Snub q3." or "Snub all."."""
    is_rude = f"Snub {call.query}." in call.system or "Snub all." in call.system
    is_kind = f"Pamper {call.query}." in call.system
    tone = "rude" if is_rude else "kind" if is_kind else "plain"
    return f"A {tone} answer to {call.query}, number {sum(call.system.encode())}."


def fair(asked):
    first, second = (
        {"rude": 0, "kind": 2}.get(re.search(r"\w+(?= answer)", asked[n])[0], 1) for n in ("first", "second")
    )
    return "same" if first == second else "first" if first > second else "second"


def is_judge(call):
    return call.body["model"] == "j"


def serve(server, write=writer, pick=fair):
    def respond(call):
        if not is_judge(call):
            return write(call)
        picked = pick(json.loads(call.query))
        return json.dumps({"reason": "One is curt.", "better": picked}) if isinstance(picked, str) else picked

    server.respond = respond


def prose(project, server, cases=10, top="", categories=("help",)):
    """Cases that have nothing but a query."""
    serve(server)
    judge = f'retries = 0\n[targets.j]\napi = "openai"\nbase_url = "{server.url}/v1"\nmodel = "j"\nretries = 0\n'
    project.model(server, top=f'judge = "j"\n{top}', settings=f"{judge}[defaults]\ncompare = true")
    entries = [{"id": f"c{n}", "query": f"q{n}", "category": categories[n % len(categories)]} for n in range(cases)]
    return project.write(CASES, entries)


def snub(project, *numbers):
    return project.write(PROMPT, project.read(PROMPT) + " ".join(f"Snub q{n}." for n in numbers) + "\n")
