import os
import signal

import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support.project import Project  # noqa: E402
from tests.support.server import Server  # noqa: E402


def pytest_configure():
    """A shell starts a background job with Ctrl-C ignored, and the commands that tests interrupt would inherit that."""
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, since some tests wait for a timeout or a rate limit."""
    return (os.cpu_count() or 1) + 1


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "my project")


@pytest.fixture
def example(project):
    return project.example()


@pytest.fixture
def server():
    with Server() as running:
        yield running
