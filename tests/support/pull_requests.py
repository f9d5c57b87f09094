"""A repository that is held against its main branch, on a model that does what its prompt says."""

import json
import shlex

from tests.support.team import obedient

CASES = "golden/cases.json"


def on_main(project, server, top="", respond=obedient, settings=""):
    """Ten critical cases, r0 to r9 for the queries q0 to q9, and ten others."""
    server.respond = respond
    project.model(server, top=f'against = "main"\ncritical = ["refund"]\n{top}', settings=f"retries = 0\n{settings}")
    cases = [
        {"id": f"{name[0]}{n}", "category": name, "query": f"q{start + n}", "expected_intent": "ok"}
        for name, start in (("refund", 0), ("other", 10))
        for n in range(10)
    ]
    return project.write(CASES, cases).repository()


def branch(project, name="change"):
    project.git("checkout", "-qB", name, "main")
    return project


def merge(project, name="change"):
    """Squash the branch into main, and return the check of that push."""
    project.commit_all()
    project.git("checkout", "-q", "main")
    project.git("merge", "-q", "--squash", name)
    project.commit().expect(0)
    return project("run", "--against", "HEAD~")


def change_cases(project, change):
    """`change` gets each case, and returns it, another one, or None to delete it."""
    return project.write(CASES, list(filter(None, map(change, json.loads(project.read(CASES))))))


def offered_approval(done):
    (line,) = (line for line in done.text.splitlines() if "prompt-regress approve" in line)
    return shlex.split(line.partition("prompt-regress ")[2])
