"""`run --prune` and `stage` lose no reply that is needed, and nothing is stored that cannot be read."""

import json
import sys
import threading

import pytest

from tests.support.recordings import recorded
from tests.support.server import Http

both_ways = pytest.mark.parametrize("tidy", [("run", "--prune"), ("stage",)], ids=["prune", "stage"])


@pytest.mark.parametrize("file", ["golden/cases.json", "prompts/v2.txt"])
def test_prune_waits_for_a_file_that_was_put_aside(project, server, file):
    project.model(server, cases=3).write("golden/more.json", [{"query": "other", "expected_intent": "ok"}])
    project.write("prompts/v2.txt", "second")("run").expect(0)
    (project.root / file).rename(project.root / f"{file}.bak")
    project("run", "--prune").expect(0, f"nothing was pruned, since {file}.bak")
    assert len(recorded(project)) == 8


def test_prune_waits_for_accepted_cases_that_are_gone(project, server):
    project.model(server, cases=3)("accept").expect(0)
    project.write("golden/cases.json", json.loads(project.read("golden/cases.json"))[:1])
    project("run", "--prune").expect(3, "nothing was pruned, since accepted cases are gone")
    assert len(recorded(project)) == 3


@both_ways
@pytest.mark.parametrize("away", ["golden/cases.json.bak", "elsewhere.json"])
def test_a_file_that_comes_back_costs_no_call(project, server, tidy, away):
    project.model(server, cases=3).write("golden/more.json", [{"query": "other", "expected_intent": "ok"}])
    project.repository().git("rm", "-q", "--cached", "golden/cases.json")
    project.commit().expect(0)
    project("run").expect(0)
    (project.root / "golden/cases.json").rename(project.root / away)
    project(*tidy).expect(0)
    (project.root / away).rename(project.root / "golden/cases.json")
    project("run").expect(0)
    assert len(server.calls) == 4


@both_ways
@pytest.mark.parametrize("ends", ["before", "after"])
def test_a_run_that_is_still_recording(project, server, tidy, ends):
    """It began earlier, on another prompt, and ends just before or after the replies are dropped."""
    release = threading.Event()

    def respond(call):
        if call.number == 1:
            release.wait(60)
        if call.system.startswith("second") and ends == "before":
            release.set()
            other.wait(60)
        return "ok"

    server.respond = respond
    project.model(server, cases=3, settings="concurrency = 1").git("init", "-q")
    with project.start("run") as other:
        server.wait_for_calls(2)
        done = project.write("prompts/v1.txt", "second prompt")(*tidy)
        release.set()
    done.expect(0)
    project.write("prompts/v1.txt", "first prompt\n")("run").expect(0)
    assert len(server.calls) == 6


@both_ways
def test_one_target_as_the_model_and_for_embeddings(project, server, tidy):
    def respond(call):
        texts = call.body.get("input")
        return Http(200, {"data": [{"embedding": [1, 0], "index": n} for n in range(len(texts))]}) if texts else "ok"

    server.respond = respond
    project.model(server, top='embeddings = "local"').git("init", "-q")
    project.write("golden/cases.json", [{"query": "q", "expected_similar": "fine"}])("run").expect(0)
    project(*tidy).expect(0)
    project("run", "--offline").expect(0)
    assert len(recorded(project)) == 3


@both_ways
def test_conversations_accepted_with_several_samples(project, server, tidy):
    server.respond = lambda call: f"ok {call.number}"
    turns = [{"query": query, "expected_patterns": "ok"} for query in ("one", "two", "three")]
    project.model(server).write("golden/cases.json", [{"turns": turns}]).git("init", "-q")
    project("accept", "--repeat", "3").expect(0)
    project.write("prompts/v1.txt", "second prompt")("run", "--repeat", "3").expect(0)
    project(*tidy).expect(0)
    project("run", "--repeat", "3", "--offline").expect(0)
    assert len(recorded(project)) == 18  # After `stage`, the first prompt is the anchor, and keeps its samples.


@both_ways
def test_two_at_once(project, server, tidy):
    project.model(server, cases=4, settings="concurrency = 1").git("init", "-q")
    project("accept").expect(0)
    together = threading.Barrier(2, timeout=60)
    server.respond = lambda call: str(together.wait()) and "ok"
    for process in [project.start(*tidy, "--refresh") for _ in range(2)]:
        errors = process.communicate()[1]
        assert process.returncode == 0 or "index.lock" in errors, errors
    project("run", "--offline").expect(0, "4 replayed")


def test_nothing_is_stored_that_is_too_large_to_read(project, server):
    def with_small_limit(*arguments):
        start = (
            "from prompt_regress.formats import values; values.MAX_FILE_BYTES = 10**6; import prompt_regress.__main__"
        )
        return project.call(sys.executable, "-c", start, *arguments)

    server.respond = lambda call: "ok " + "x" * (300_000 if "long" in call.system else 1)
    project.model(server, cases=4, settings="concurrency = 1").replace("golden/cases.json", "intent", "patterns")
    project("accept").expect(0)
    before = {file: file.read_bytes() for file in project.stored_files("baselines")}
    project.write("prompts/v1.txt", "edited").write("prompts/v2.txt", "long")
    with_small_limit("accept").expect(2, "v2.jsonl", "more than the 1 MB that can be read", "suites")
    assert {file: file.read_bytes() for file in project.stored_files("baselines")} == before
    with_small_limit("run", "--offline").expect(0, "8 replayed")
