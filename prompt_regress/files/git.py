"""The only module that talks to git. It reads stored objects and never touches the work tree."""

import atexit
import os
import posixpath
import subprocess
import weakref
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from prompt_regress.errors import UserError, located
from prompt_regress.files.tree import DiskTree, Tree, too_large
from prompt_regress.formats.values import MAX_FILE_BYTES

PLAIN, EXECUTABLE, LINK, SUBMODULE = "100644", "100755", "120000", "160000"  # the modes of files
_PATH_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")

_hook_variables: dict[str, str] = {}


def take_over_environment() -> None:
    """Move git's variables out of the environment. Call this before leaving the folder in which git started us.

    Git tells a hook about the commit through variables that hold only there. We keep them for our own calls,
    and hide them from users' code, whose git commands would otherwise write into the pending commit.
    """
    if "GIT_DIR" in os.environ:
        _hook_variables["GIT_WORK_TREE"] = os.getcwd()
    for name in _PATH_VARIABLES:
        if value := os.environ.pop(name, ""):
            _hook_variables[name] = os.path.abspath(value)


class UnknownRevision(UserError):
    """Git does not know the revision, as opposed to knowing it and failing to read it."""


class Repository:
    def __init__(self, folder: Path) -> None:
        self.environment = os.environ | _hook_variables | {"LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0"}
        self.top = folder
        top, prefix = self._git("rev-parse", "--show-toplevel", "--show-prefix").split("\n")[:2]
        self.top, self.prefix = Path(top), prefix.removesuffix("/")  # the prefix leads from the top to `folder`

    def hooks_folder(self) -> Path:
        return self.top / self._git("rev-parse", "--git-path", "hooks").removesuffix("\n")

    def shares_its_hooks(self) -> bool:
        """Tell whether the user's or the system's git config gives all repositories one folder of hooks."""
        scope, _, path = self._git("config", "--show-scope", "--type=path", "--default=", "core.hooksPath").partition(
            "\t"
        )
        return scope in ("global", "system") and os.path.isabs(path)

    def shared_folder(self) -> Path:
        """Return git's own directory, which all linked worktrees share."""
        return self.top / self._git("rev-parse", "--git-common-dir").removesuffix("\n")

    def add(self, path: str) -> None:
        self._git("add", "--all", "--", f":(literal){path}")

    def status(self, folder: str) -> dict[str, str]:
        """Map each changed path below the folder to its two letters: for the index, and for the work tree."""
        flags = ("--porcelain", "-z", "--no-renames", "--untracked-files=all")
        rows = self._git("status", *flags, "--", f":(literal){folder or '.'}").split("\0")[:-1]
        return {row[3:]: row[:2] for row in rows}

    def index(self) -> dict[str, tuple[str, str]]:
        """Map each staged path to its mode and object. Unlike `staged`, this writes nothing and works in a merge."""
        rows = (row.partition("\t") for row in self._git("ls-files", "--stage", "-z").split("\0")[:-1])
        return {path: (about[:6], about.split()[1]) for about, _, path in rows}

    def ignored(self, folder: str) -> list[str]:
        """List what git ignores below the folder. A folder that is ignored as a whole stands for its files."""
        flags = ("--others", "--ignored", "--exclude-standard", "--directory", "-z")
        paths = self._git("ls-files", *flags, "--", f":(literal){folder or '.'}").split("\0")[:-1]
        return [path.removesuffix("/") for path in paths]

    def ignored_among(self, paths: list[str]) -> list[str]:
        """Return the paths that `git add` would pass over."""
        folder = posixpath.commonpath(paths) if paths else "."
        flags = ("--others", "--ignored", "--exclude-standard", "-z")
        ignored = set(self._git("ls-files", *flags, "--", f":(literal){folder}").split("\0")) if paths else set()
        return [path for path in paths if path in ignored]

    def hashes(self, files: list[Path], write: bool = False) -> list[str]:
        names = "".join(f"{file.as_posix()}\n" for file in files)
        flags = ("-w", "--stdin-paths") if write else ("--stdin-paths",)
        return self._git("hash-object", *flags, given=os.fsencode(names)).split() if files else []

    def store(self, content: bytes, path: Path) -> str:
        """Write the object that git would make of a file with this content, and return its id."""
        return self._git("hash-object", "-w", "--stdin", f"--path={path.as_posix()}", given=content).strip()

    def unmerged(self) -> dict[str, dict[int, str]]:
        """Map each conflicted path to its objects: 1 is the merge base's, 2 ours, 3 theirs."""
        found: dict[str, dict[int, str]] = {}
        for row in self._git("ls-files", "--unmerged", "-z").split("\0")[:-1]:
            about, _, path = row.partition("\t")
            _, object_id, stage = about.split()
            found.setdefault(path, {})[int(stage)] = object_id
        return found

    def merge_base(self, *others: str) -> str | None:
        """Return the merge base of HEAD and the first of these revisions that exists."""
        for other in others:
            with suppress(UserError):
                return self._git("merge-base", "HEAD", other).strip()
        return None

    def staged(self) -> "Snapshot":
        return Snapshot(self, self._git("write-tree").strip())

    def revision(self, name: str) -> "Snapshot":
        return Snapshot(self, self._git("rev-parse", "--verify", f"{self._object_of(name)}^{{tree}}").strip())

    def changed_since_head(self, snapshot: "Snapshot") -> set[str]:
        try:
            names = self._git("diff-tree", "-r", "-z", "--name-only", "--no-renames", "HEAD", snapshot.id, "--")
        except UserError:
            try:
                self._object_of("HEAD")
            except UnknownRevision:  # the first commit
                return set(snapshot.entries)
            raise
        return set(names.split("\0")[:-1])

    def _object_of(self, name: str) -> str:
        try:
            return self._git("rev-parse", "--verify", "--end-of-options", f"{name}^{{object}}").strip()
        except UserError as error:
            if not error.message.endswith("Needed a single revision"):
                raise
            hint = "Check the name. A shallow clone, as in CI, must fetch it first."
            raise UnknownRevision(f"git does not know the revision {name!r}", hint) from None

    def entries(self, tree_id: str) -> dict[str, tuple[str, str]]:
        """Map each path of a git tree to its mode and object."""
        rows = (
            row.partition("\t") for row in self._git("ls-tree", "-r", "-z", "--full-tree", tree_id).split("\0")[:-1]
        )
        return {path: (about[:6], about.rpartition(" ")[2]) for about, _, path in rows}

    def blob(self, object_id: str, path: str) -> bytes:
        reader = self._reader
        assert reader.stdin and reader.stdout
        reader.stdin.write(f"{object_id}\n".encode())
        reader.stdin.flush()
        about = reader.stdout.readline().split()
        if about[1:2] != [b"blob"]:
            del self._reader
            with located(path):
                self._git("cat-file", "blob", object_id)  # fails too, and says why
            raise UserError("git has no content for this path", "Try again.", file=path)
        if int(about[2]) > MAX_FILE_BYTES:
            del self._reader  # its answer stays unread
            raise too_large(path)
        return reader.stdout.read(int(about[2]) + 1)[:-1]

    @cached_property
    def _reader(self) -> "subprocess.Popen[bytes]":
        pipe = subprocess.PIPE
        reader = subprocess.Popen(
            ["git", "cat-file", "--batch"],
            stdin=pipe,
            stdout=pipe,
            stderr=subprocess.DEVNULL,
            cwd=self.top,
            env=self.environment,
        )
        weakref.finalize(self, reader.__exit__, None, None, None)
        return reader

    def _git(self, *arguments: str, given: bytes = b"") -> str:
        try:
            done = subprocess.run(
                ["git", *arguments], cwd=self.top, env=self.environment, input=given, capture_output=True
            )
        except OSError as error:
            raise UserError(f"cannot run git: {error.strerror}", "Install git, or put it on PATH.") from None
        if done.returncode:
            first, *others = os.fsdecode(done.stderr).strip().split("\n")
            hint = " ".join(filter(None, map(str.strip, others)))  # git knows its own causes best
            if first.startswith("fatal: not a git repository"):
                hint = "This needs a repository: `git init`."
            elif "unmerged" in first:
                hint = "Finish the merge first. `prompt-regress stage` settles the conflicts in its own files."
            raise UserError(f"git {arguments[0]}: {first.removeprefix('fatal: ')}", hint)
        return os.fsdecode(done.stdout)


class Snapshot:
    """All files of the index or of a revision. Paths are relative to the top of the repository."""

    def __init__(self, repository: Repository, tree_id: str) -> None:
        self.repository = repository
        self.id = tree_id
        self.entries = repository.entries(tree_id)
        self.links = {path for path, (mode, _) in self.entries.items() if mode == LINK}
        self.looked_at: set[str] = set()

    def at(self, prefix: str) -> "GitTree":
        return GitTree(self, prefix)

    @cached_property
    def folders(self) -> set[str]:
        found = {""}
        for path in self.entries:
            while (path := path.rpartition("/")[0]) not in found:
                found.add(path)
        return found

    def was_consulted(self, path: str) -> bool:
        """Tell whether anything asked for the path, or for a folder that vanished with it."""
        while path not in self.looked_at:
            path = posixpath.dirname(path)
            if path in self.folders:
                return False
        return True

    def resolve(self, path: str) -> str:
        """Follow symbolic links as a checkout would. One that leaves the repository stays as it is."""
        path = posixpath.normpath(path)
        for _ in range(20):
            link = next((link for link in self.links if f"{path}/".startswith(f"{link}/")), None)
            if link is None:
                break
            self.looked_at.add(link)
            target = os.fsdecode(self.repository.blob(self.entries[link][1], link))
            followed = posixpath.normpath(posixpath.join(posixpath.dirname(link), target) + path[len(link) :])
            if followed.startswith(("/", "../")):
                break
            path = followed
        self.looked_at.add(path)
        return "" if path == "." else path


class GitTree(Tree):
    def __init__(self, snapshot: Snapshot, prefix: str) -> None:
        super().__init__(snapshot.repository.top / prefix)
        self.snapshot = snapshot
        self.prefix = prefix

    def locate(self, path: str) -> str:
        return self.snapshot.resolve(posixpath.join(self.prefix, path))

    def is_file(self, path: str) -> bool:
        return self.locate(path) in self.snapshot.entries

    def is_folder(self, path: str) -> bool:
        return self.locate(path) in self.snapshot.folders

    def files(self, folder: str, seen: tuple[str, ...] = ()) -> list[str]:
        real = posixpath.join(self.locate(folder), "")
        found = []
        for entry in self.snapshot.entries if real not in seen else ():
            if entry.startswith(real) and "/." not in f"/{entry[len(real) :]}":
                path = posixpath.join(folder, entry[len(real) :])
                is_linked_folder = entry in self.snapshot.links and self.is_folder(path)
                found += self.files(path, (*seen, real)) if is_linked_folder else [path]
        return sorted(found)

    def read(self, path: str) -> bytes:
        entry = self.snapshot.entries.get(self.locate(path))
        if not entry or entry[0] == LINK:
            raise UserError("git does not have this file", "Put it inside the repository, and `git add` it.", file=path)
        if entry[0] == SUBMODULE:
            raise UserError("git has no content for this path", "A submodule cannot be read from git.", file=path)
        return self.snapshot.repository.blob(entry[1], path)

    def root_on_disk(self, folder: str) -> Path:
        """Return the work tree if its data files beside the code are the same, or else a temporary copy."""
        disk = DiskTree(self.root)
        data = [path for path in self.files(folder) if not path.endswith(".py")] if folder else []
        if all(disk.is_file(path) and disk.read(path) == self.read(path) for path in data):
            return self.root
        import shutil
        import tempfile

        copy = Path(tempfile.mkdtemp(prefix="prompt-regress-")).resolve()
        atexit.register(shutil.rmtree, copy, ignore_errors=True)
        for path in self.files(folder):
            (copy / path).parent.mkdir(parents=True, exist_ok=True)
            (copy / path).write_bytes(self.read(path))
        return copy
