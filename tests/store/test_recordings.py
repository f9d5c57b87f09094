import sys
import threading

import pytest

from tests.support.recordings import recorded
from tests.support.server import Http, in_turn


def test_a_replay_needs_no_call_and_no_key_and_gives_the_same_report(project, server):
    project.model(server, cases=5, settings='api_key_env = "MY_KEY"')
    project.replace("prompt-regress.toml", server.url, "${HOST}")
    first, again = project.json("run", MY_KEY="secret", HOST=server.url), project.json("run", "--offline")
    assert (first.pop("usage")["calls"], again.pop("usage")["replayed"], len(server.calls)) == (5, 5, 5)
    assert first == again


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("prompt-regress.toml", '"m"', '"other"', "the target's settings changed"),
        ("prompt-regress.toml", "seed = 1", "seed = 2", "the target's settings changed"),
        ("prompt-regress.toml", "revision = 1", "revision = 2", "the target's settings changed"),
        ("prompts/v1.yaml", "first", "second", "the prompt changed"),
        ("prompts/v1.yaml", "top_p: 1", "top_p: 0.5", "the prompt's params changed"),
        ("golden/cases.json", "q0", "other", "the input is new or changed"),
        ("golden/cases.json", '"ok"', '"other"', None),
        ("golden/cases.json", "c0", "renamed", None),
        ("prompt-regress.toml", "retries = 1", "retries = 2", None),
    ],
)
def test_what_makes_a_recording_stale(project, server, file, old, new, cause):
    project.model(server, settings="revision = 1\nretries = 1\nparams = { seed = 1 }")
    (project.root / "prompts/v1.txt").unlink()
    project.write("prompts/v1.yaml", "system: first\nparams: {top_p: 1}")("run").expect(0)
    project.replace(file, old, new)
    offline = project("run", "v1", "--offline", "-o", "out.xml")
    assert len(server.calls) == 1
    offline.expect(3, cause, "with: prompt-regress run v1\n") if cause else offline.expect(0)
    project("run").expect(0)
    assert len(server.calls) == (2 if cause else 1)


def test_equal_requests_are_sent_once(project, server):
    project.model(server, cases=3).write("prompts/v2.txt", "first prompt")("run").expect(0)
    assert len(server.calls) == 3


def test_an_error_is_not_recorded(project, server):
    server.respond = in_turn(Http(200, {"error": "busy"}), "ok")
    project.model(server, settings="retries = 0")("run").expect(3, "busy")
    assert project.stored_files("recordings") == []
    project("run").expect(0)


def test_refresh_shows_drift_and_replaces_the_recordings(project, server):
    project.model(server, cases=3)("accept").expect(0)
    server.respond = lambda call: "drifted" if call.query == "q1" else "ok"
    project("run").expect(0)
    project("run", "--refresh").expect(1, "drifted")
    project("run", "--offline").expect(1, "drifted", "is confirmed")
    project("run", "--refresh", "--offline").expect(2)


def test_prune_keeps_whatever_the_project_can_still_use(project, server):
    project.model(server, cases=2, top='versions = ["v1"]')("accept").expect(0)
    project.write("prompts/v2.txt", "left out of versions")("run", "v2").expect(0)
    project.write("prompts/v1.txt", "abandoned")("run").expect(0)
    project.write("prompts/v1.txt", "current")("run").expect(0)
    project("run", "--refresh").expect(0)
    for selection in (["v1"], ["--case", "c0"]):
        project("run", "--prune", *selection).expect(2, "filtered")
    project("run", "--prune", "--offline").expect(0, "Pruned 4 recorded replies")
    assert len(recorded(project)) == 6
    project("run", "v1", "v2", "--offline").expect(0)
    project.write("prompts/v1.txt", "not recorded")("run", "--prune", "--offline").expect(3, "nothing was pruned")
    assert len(recorded(project)) == 6


@pytest.mark.parametrize("how", ["kill", "terminate"])
def test_a_killed_run_keeps_what_it_received(project, server, how):
    release = threading.Event()
    server.respond = lambda call: (call.number < 12 or release.wait()) and "ok"
    with project.model(server, cases=20, settings="concurrency = 4").start("run") as process:
        server.wait_for_calls(16)
        getattr(process, how)()
    release.set()
    assert project.json("run")["usage"]["calls"] == 8


def test_a_half_written_last_line_costs_that_reply_only(project, server):
    project.model(server, cases=3)("run").expect(0)
    (file,) = project.stored_files("recordings")
    file.write_bytes(file.read_bytes()[:-20])
    assert project("run").expect(0, "1 call made, 2 replayed").err == ""
    project("run", "--offline").expect(0)


def test_a_newer_recording_is_refused(project, server):
    project.model(server).write(".prompt-regress/recordings/local/1.jsonl", '{"format": 7}\n')("run").expect(
        2, "format 7"
    )


def test_two_runs_at_once(project, server):
    together = threading.Barrier(2, timeout=60)
    server.respond = lambda call: str(together.wait()) and "ok"
    project.model(server, cases=30, settings="concurrency = 1", top='baseline = "v1"')
    halves = [",".join(f"c{n}" for n in range(start, 30, 2)) for start in (0, 1)]
    for process in [project.start("run", "--case", half) for half in halves]:
        assert (process.communicate()[1], process.returncode) == ("", 0)
    project("run", "--offline").expect(0, "30 replayed")


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files")
def test_a_full_disk_stops_the_run_and_corrupts_nothing(project, server):
    def run_with_little_room(*arguments):
        start = (
            "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)); import prompt_regress.__main__"
        )
        return project.call(sys.executable, "-B", "-c", start, *arguments)

    project.model(server, cases=50, settings="concurrency = 1")
    run_with_little_room("run").expect(2, "cannot write")
    received = len(server.calls)
    assert 1 < received < 20
    assert project.json("run")["usage"]["replayed"] == received - 1
    project("accept").expect(0)
    before = {file: file.read_bytes() for file in project.stored_files("baselines")}
    run_with_little_room("accept").expect(2, "cannot write")
    assert {file: file.read_bytes() for file in project.stored_files("baselines")} == before


def test_branches_that_both_recorded_and_pruned_merge_cleanly(project, server):
    project.model(server, cases=5)("run").expect(0)
    project.repository()
    for branch in ("v2", "v3"):
        project.git("checkout", "-qb", branch, "main")
        project.write(f"prompts/{branch}.txt", branch)("run", "--prune").expect(0)
        project.commit_all().expect(0)
    project.git("merge", "-q", "--no-edit", "v2")
    project("run", "--offline").expect(0, "15 replayed")
