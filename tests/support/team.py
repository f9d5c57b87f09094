"""A repository with the hook installed, on a model that does what its prompt says."""

import random
import threading
from collections import Counter

PROMPT = "prompts/v1.txt"
CONFIG = "prompt-regress.toml"


def obedient(call):
    """Fails the queries that the prompt names after "break", and the model "worse" fails q0 to q2."""
    query = call.query.rstrip("?")
    is_worse = call.body["model"] == "worse" and query in ("q0", "q1", "q2")
    return "wrong" if is_worse or f"break {query}." in call.system else "ok"


def three_models(project, server):
    server.respond = obedient
    table = '[targets.{0}]\napi = "openai"\nbase_url = "{1}"\nmodel = "{0}"\nprice = {{ input = {2} }}\n'
    others = "".join(table.format(name, server.url, price) for name, price in (("mid", 4), ("small", 2), ("worse", 1)))
    return project.model(server, cases=5, settings=f"price = {{ input = 8 }}\n{others}")


def team(project, server, cases=10, top="", respond=obedient):
    server.respond = respond
    project.model(server, cases=cases, top=top).git("init", "-qb", "main")
    project.install_hook()
    land(project)
    return project


def land(project):
    project("stage").expect(0)
    return project.commit_all().expect(0)


def edit(project, line):
    return project.write(PROMPT, f"{project.read(PROMPT)}{line}\n")


def flaky(chances, seed=1):
    """Each request's nth answer is fixed by the seed, whatever the order of the calls."""
    asked, lock = Counter(), threading.Lock()

    def respond(call):
        with lock:
            asked[call.system, call.query] += 1
            luck = random.Random(f"{seed} {call.system} {call.query} {asked[call.system, call.query]}").random()
        return obedient(call) if luck < chances.get(call.query, 1) else "wrong"

    return respond
