"""A fresh copy of a case's workspace, and the diff of what a command did to it."""

import difflib
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from prompt_regress.app.process import AppFailed
from prompt_regress.app.runtime import Runtime
from prompt_regress.domain import MAX_REPLY_BYTES, Workspace
from prompt_regress.files.git import EXECUTABLE

# Tools leave these behind, with another content each time.
_BY_PRODUCTS = {".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".venv", "node_modules"}


class Copy(NamedTuple):
    folder: Path
    before: dict[str, bytes]

    def diff(self) -> str:
        after = _contents(self.folder)
        changed = sorted(path for path in {*self.before, *after} if self.before.get(path) != after.get(path))
        return "".join(_file_diff(path, self.before.get(path), after.get(path)) for path in changed).removesuffix("\n")

    def without_its_path(self, text: str) -> str:
        """Make paths relative, since the copy stands elsewhere in every run."""
        return text.replace(f"{self.folder}{os.sep}", "").replace(str(self.folder), ".")


@contextmanager
def fresh_copy(workspace: Workspace, runtime: Runtime) -> Iterator[Copy]:
    """Yield the case's files together with this side's own, such as its instructions for an agent."""
    with tempfile.TemporaryDirectory(prefix="prompt-regress-", ignore_cleanup_errors=True) as temporary:
        folder = Path(temporary).resolve() / "workspace"
        folder.mkdir()
        own = [file for file in runtime.code.sources if workspace.is_the_apps(file.path)]
        try:
            for file in (*workspace.files, *own):
                path = folder / file.path.removeprefix(f"{workspace.folder}/")
                if not path.resolve().is_relative_to(folder):  # sources may come from a stored file
                    raise AppFailed(f"{file.path} is outside the workspace")
                path.parent.mkdir(parents=True, exist_ok=True)
                is_own = workspace.is_the_apps(file.path)
                path.write_bytes((runtime.folder() / file.path).read_bytes() if is_own else workspace.read(file.path))
                if file.mode == EXECUTABLE:
                    path.chmod(0o755)
        except OSError as error:
            raise AppFailed(f"cannot copy the workspace {workspace.folder}: {error.strerror}") from None
        yield Copy(folder, _contents(folder))


def _contents(folder: Path) -> dict[str, bytes]:
    found = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in _BY_PRODUCTS]
        for file in (Path(parent, name) for name in (*names, *folders)):
            path = file.relative_to(folder).as_posix()
            try:
                if file.is_symlink():
                    found[path] = b"a link to %b\n" % os.fsencode(os.readlink(file))
                elif file.is_file():
                    found[path] = file.read_bytes()
            except OSError as error:
                raise AppFailed(f"cannot read {path} in the workspace: {error.strerror}") from None
    return found


def _file_diff(path: str, old: bytes | None, new: bytes | None) -> str:
    head = f"--- {'/dev/null' if old is None else f'a/{path}'}\n+++ {'/dev/null' if new is None else f'b/{path}'}\n"
    contents = old or b"", new or b""
    if any(b"\0" in content or len(content) > MAX_REPLY_BYTES for content in contents):
        return f"{head}Binary files differ\n"
    before, after = (re.findall(".*\n|.+", content.decode(errors="replace")) for content in contents)
    lines = list(difflib.unified_diff(before, after))[2:]
    ended = (line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
    return head + "".join(ended).replace("\r\n", "\n")
