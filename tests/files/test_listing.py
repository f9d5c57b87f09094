import os
import subprocess

import pytest

from prompt_regress.files.listing import listing
from prompt_regress.files.tree import DiskTree

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Windows has no such files")
EMPTY = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"


@pytest.mark.parametrize("name", ["Icon\r", "two\nlines", 'a "quote" and a \\n', "größe.txt"])
def test_an_untracked_file_may_have_any_name(tmp_path, name):
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    (tmp_path / name).touch()
    assert {path: file.blob for path, file in listing(DiskTree(tmp_path)).items()} == {name: EMPTY}


def test_without_git_a_pipe_is_not_read(tmp_path):
    os.mkfifo(tmp_path / "queue")
    (tmp_path / "app.py").touch()
    assert list(listing(DiskTree(tmp_path))) == ["app.py"]
