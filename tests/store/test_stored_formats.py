"""What users stored must open in every later release. Never rewrite tests/stored; add a folder for a new format."""

import shutil

import pytest

from tests.support.project import REPOSITORY


@pytest.fixture
def stored(project):
    shutil.copytree(REPOSITORY / "tests/stored/format_1", project.root, dirs_exist_ok=True)
    return project


def test_format_1_replays_whole(stored):
    report = stored.json("diff", "v1", "--offline")
    assert (report["verdict"], report["new"], report["gaps"]) == ("pass", [], [])
    for side in (report["baseline"], report["candidate"]):
        cases = {case["id"]: case for case in side["cases"]}
        assert (side["passed"], len(cases)) == (5, 5)
        assert (cases["reviewed"]["overruled"], cases["judged"]["judge"][0]["reason"]) == (True, "because 1")
    assert stored.json("run", "--offline", "--repeat", "2")["usage"]["replayed"] == 16
    assert stored.json("run", "--offline", "--target", "service")["versions"]["v1"]["errors"] == 0


def test_format_1_knows_what_shipped_and_on_which_target(stored):
    stored.write("prompts/v0.yaml", stored.read("prompts/v1.yaml"))("run", "v0", "--offline").expect(
        0, "against v1 as accepted"
    )
