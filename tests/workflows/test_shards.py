"""`run --shard`."""

import shutil

import pytest

from tests.support.project import Project
from tests.support.server import refusal


def test_shards_on_separate_machines_add_up_to_one_run(project, server, tmp_path):
    server.respond = lambda call: "ok" if call.system == "second" or int(call.query[1:]) % 5 else "wrong"
    project.model(server, cases=100).write("prompts/v2.txt", "second")
    machines = [Project(shutil.copytree(project.root, tmp_path / f"machine{n}")) for n in range(5)]
    for process in [machine.start("run", "--shard", f"{n}/4") for n, machine in enumerate(machines[1:], 1)]:
        assert ("PASS" in process.communicate()[0], process.returncode) == (False, 0)
    assert len(server.calls) == len({(call.system, call.query) for call in server.calls}) == 200
    for machine in machines[1:]:
        assert 15 < machine.json("run", "--shard", f"{machines.index(machine)}/4")["usage"]["replayed"] < 85
        shutil.copytree(machine.root / ".prompt-regress", project.root / ".prompt-regress", dirs_exist_ok=True)
    assert len(project.stored_files("recordings")) == 4
    gathered, alone = project.json("run"), machines[0].json("run")
    repeats = 20 * 2 * 2  # Each case that flipped is asked twice more on each side.
    assert (gathered.pop("usage")["calls"], alone.pop("usage")["calls"]) == (repeats, 200 + repeats)
    assert gathered == alone


@pytest.mark.parametrize("flags", [["0/4"], ["5/4"], ["2"], ["1/2", "--prune"], ["1/2", "--target", "simulator"]])
def test_bad_shards(project, server, flags):
    project.model(server)("run", "--shard", *flags).expect(2)


def test_a_shard_that_could_not_record_says_so(project, server):
    server.respond = lambda call: refusal(401)
    project.model(server)("run", "--shard", "1/1").expect(3, "HTTP 401")
