"""A model whose successive answers a test writes down."""

from collections import Counter

from tests.support.server import refusal


def scripted(project, server, script, cases=6):
    """`script` maps a prompt and a query to its successive answers, such as "fp"; the last one repeats."""
    asked = Counter()

    def respond(call):
        answers = script.get((call.system, call.query), "p")
        with server.lock:
            answer = answers[min(asked[call.system, call.query], len(answers) - 1)]
            asked[call.system, call.query] += 1
        return {"p": "ok", "f": "wrong", "e": refusal(500)}[answer]

    server.respond = respond
    project.model(server, cases=cases, settings="retries = 0")
    return project.write("prompts/v1.txt", "old").write("prompts/v2.txt", "new")
