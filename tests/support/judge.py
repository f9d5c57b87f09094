"""A project whose replies a server judges and embeds."""

import json

from tests.support.server import Http, refusal

VECTORS = {"wanted": [1, 0], "same": [2, 0], "near": [0.9, 0.4], "middling": [0.7, 0.7], "far": [0, 1]}


def graded(project, server, cases, top=""):
    """A simulator that replies with the query, and a server that judges and embeds."""
    table = f'api = "openai"\nbase_url = "{server.url}"\nretries = 1'
    project.config(
        f'judge = "j"\nembeddings = "e"\n{top}\n[targets.j]\nmodel = "j"\n{table}\n[targets.e]\nmodel = "e"\n{table}'
    )
    project.puppet().write("simulators/default.py", "simulate = lambda request: request.query")
    server.respond = respond
    return project.write("golden/a.json", [{"id": case["query"], **case} for case in cases])


def respond(call):
    if call.path == "/embeddings":
        if "overlong" in call.body["input"]:
            return refusal(400, code="context_length_exceeded")
        data = [
            {"embedding": VECTORS.get(text, [1, 0]), **({"index": n} if n else {})}
            for n, text in enumerate(call.body["input"])
        ]
        return Http(200, {"data": data[::-1]})
    asked = json.loads(call.query)
    return json.dumps(
        {n: {"reason": f"because {n}", "pass": "bad" not in asked["reply"] or n == "1"} for n in asked["criteria"]}
    )
