"""The tool as users get it: outside the checkout, with nothing else installed."""

import shutil
import subprocess
import sys
import venv

import pytest

from tests.support.project import Project, copy_checkout


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, tmp_path_factory):
    """The folder of scripts of an empty virtual environment into which the tool was installed."""
    place = Project(tmp_path_factory.mktemp("install"))
    del place.env["PYTHONPATH"]
    source = place.root / "source"
    copy_checkout(source)
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "all"]):
        place.call("git", *command, cwd="source").expect(0)
    origin = str(source) if request.param == "wheel" else f"git+{source.as_uri()}"
    pip = [sys.executable, "-m", "pip", "-q"]
    place.call(*pip, "wheel", "--no-index", "--no-build-isolation", "-w", "dist", origin).expect(0)
    venv.create(place.root / "env", symlinks=sys.platform != "win32")
    (wheel,) = (place.root / "dist").iterdir()
    place.call(*pip, "--python", str(place.root / "env"), "install", "--no-index", str(wheel)).expect(0)
    shutil.rmtree(source, ignore_errors=True)
    return place.root / "env" / ("Scripts" if sys.platform == "win32" else "bin")


def test_the_installed_tool_does_its_job_and_brings_nothing_else(installed, project):
    del project.env["PYTHONPATH"]
    tool = str(installed / "prompt-regress")
    project.call(tool, "init", "--example").expect(0)
    project.call(tool, "run").expect(0, "no worse than when it was accepted")
    project.call(tool, "diff", "v1", "v4").expect(1, "FALSE IMPROVEMENT")
    project.call(tool, "init", "new").expect(0)
    project.call(tool, "-C", "new", "run").expect(0, "100.0%")
    assert list(installed.parent.rglob("prompt_regress/py.typed"))
    listing = "import importlib.metadata as m; print(*(d.name for d in m.distributions()))"
    assert subprocess.check_output([installed / "python", "-I", "-c", listing], text=True).split() == ["prompt-regress"]
