"""The only module that talks to git. It reads stored objects and never touches the work tree."""

import atexit
import os
import posixpath
import re
import subprocess
import threading
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from prompt_regress.errors import UserError, located
from prompt_regress.files.dotenv import is_env_file
from prompt_regress.files.tree import DiskTree, Tree, too_large
from prompt_regress.formats.values import MAX_FILE_BYTES

PLAIN, EXECUTABLE, LINK, SUBMODULE = "100644", "100755", "120000", "160000"  # the modes of files
DIRECTORY = "40000"
MAIN_BRANCHES = ("origin/HEAD", "origin/main", "main", "origin/master", "master")
_PATH_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")

Entry = tuple[str, str]  # a mode and an object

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


class Change(NamedTuple):
    """A path's entry in two git trees, or None where it does not exist."""

    old: Entry | None
    new: Entry | None


class Commit(NamedTuple):
    id: str  # abbreviated
    tree: str
    subject: str


class WorkTreeState(NamedTuple):
    """How the work tree differs from a snapshot. A folder that is untracked or ignored stands for its files."""

    differing: set[str]
    untracked: set[str]
    ignored: set[str]


class Repository:
    def __init__(self, folder: Path) -> None:
        self.environment = os.environ | _hook_variables | {"LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0"}
        self.top = folder
        self.lock = threading.Lock()  # an app's checkout is made in a thread of its own
        top, prefix, own = self._git("rev-parse", "--show-toplevel", "--show-prefix", "--git-dir").split("\n")[:3]
        self.top, self.prefix = Path(top), prefix.removesuffix("/")  # the prefix leads from the top to `folder`
        self.own_folder = folder / own  # git's directory for this work tree alone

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

    def status(self, *folders: str) -> dict[str, str]:
        """Map each changed path below the folders to its two letters: for the index, and for the work tree."""
        flags = ("--porcelain", "-z", "--no-renames", "--untracked-files=all")
        rows = self._git("status", *flags, "--", *_literally(folders)).split("\0")[:-1]
        return {row[3:]: row[:2] for row in rows}

    def index(self, *folders: str) -> dict[str, Entry]:
        """Map each staged path to its mode and object. Unlike `staged`, this writes nothing and works in a merge."""
        listed = self._git("ls-files", "--stage", "-z", "--", *_literally(folders))
        rows = (row.partition("\t") for row in listed.split("\0")[:-1])
        return {path: (about[:6], about.split()[1]) for about, _, path in rows}

    def work_tree_against(self, snapshot: "Snapshot") -> WorkTreeState:
        flags = ("--porcelain", "-z", "--no-renames", "--untracked-files=normal", "--ignored=matching")
        rows = self._git("status", *flags, "--ignore-submodules=all").split("\0")[:-1]
        in_index = self._git("diff-index", "--cached", "--name-only", "-z", snapshot.id, "--").split("\0")[:-1]
        differing = {row[3:] for row in rows if row[1] not in " ?!"}.union(in_index)
        untracked, ignored = ({row[3:].removesuffix("/") for row in rows if row[1] == mark} for mark in "?!")
        return WorkTreeState(differing, untracked, ignored.union(self.untracked_env_files() if untracked else ()))

    def untracked_env_files(self) -> list[str]:
        """Return the .env files that git neither tracks nor ignores. They count as ignored, since they hold secrets."""
        listed = self._git("ls-files", "--others", "--exclude-standard", "-z", "--", "*.env*")
        return list(filter(is_env_file, listed.split("\0")))

    def tracks_text(self, line: str) -> bool:
        """Tell whether the text stands in a tracked file, other than a .env file or one that we stored."""
        try:
            found = self._git("grep", "--cached", "-FIlz", "-f", "-", given=line.encode(errors="replace"))
        except UserError:  # which is how git says that nothing matches
            return False
        return any(not is_env_file(path) and ".prompt-regress/" not in path for path in found.split("\0")[:-1])

    def ignored_among(self, paths: list[str]) -> list[str]:
        """Return the paths that `git add` would pass over. They need not exist yet."""
        given = os.fsencode("".join(f"./{path}\0" for path in paths))
        found = self._git("check-ignore", "--stdin", "-z", given=given, fine=1)
        return [path.removeprefix("./") for path in found.split("\0")[:-1]]

    def hashes(self, files: list[Path], write: bool = False) -> list[str]:
        # In git's quotes, since a name may hold a line end, as the `Icon\r` of a folder on macOS does.
        escapes = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n", "\r": r"\r"})
        names = "".join(f'"{file.as_posix().translate(escapes)}"\n' for file in files)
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

    def fork_point(self, name: str) -> str:
        """Return the latest commit that the work shares with a revision, or with origin's branch of that name."""
        tips, unknown = [], []
        for one in (name, f"refs/remotes/origin/{name}") if not re.match("HEAD|@", name) else (name,):
            try:
                tips.append(self._object_of(one))
            except UnknownRevision as error:
                unknown.append(error)
        if not tips:
            raise unknown[0]
        heads = [self._object_of("HEAD"), *(["MERGE_HEAD"] if (self.own_folder / "MERGE_HEAD").exists() else [])]
        if not (shared := [one for tip in tips for one in self._git("merge-base", tip, *heads, fine=1).split()]):
            if self.is_shallow():
                hint = "Run `git fetch --unshallow`. In CI, set fetch-depth: 0 on GitHub, or GIT_DEPTH: 0 on GitLab."
                raise UserError(f"this shallow clone lacks the commit at which the change branched off {name}", hint)
            raise UserError(f"this branch shares no history with {name}", "Name the branch that it is merged into.")
        latest = self._git("merge-base", "--independent", *shared).split()[0]
        return self._git("rev-parse", "--short=10", latest).strip()

    def is_shallow(self) -> bool:
        return self._git("rev-parse", "--is-shallow-repository").strip() == "true"

    def first_parents(self, start: str, prefix: str, paths: Iterable[str], most: int) -> list[Commit]:
        """Return the latest commits of a branch itself that changed any of these paths in the folder `prefix`."""
        options = ("--first-parent", "--no-show-signature", "--abbrev=10", "--format=%h %T %s", f"--max-count={most}")
        located = (in_repository(prefix, path) for path in paths)
        inside = _literally(path for path in located if not f"{path}/".startswith(("/", "../")))
        lines = self._git("-c", "log.follow=false", "log", *options, start, "--", *inside).split("\n")[:-1]
        return [Commit(*line.split(" ", 2)) for line in lines]

    def commits_of(self, path: str, most: int) -> list[str]:
        """Return the latest commits of any merged branch that changed this file of the project, without merges."""
        options = ("--full-history", "--no-merges", "--abbrev-commit", f"--max-count={most}")
        return self._git("rev-list", *options, "HEAD", "--", *_literally([in_repository(self.prefix, path)])).split()

    def subjects(self, commits: str, path: str) -> list[str]:
        """Name the commits in a range that changed this file of the project, the latest first."""
        options = ("--no-show-signature", "--format=%h %s", commits)
        return self._git("log", *options, "--", *_literally([in_repository(self.prefix, path)])).splitlines()

    def staged(self) -> "Snapshot":
        return Snapshot(self, self._git("write-tree").strip())

    def revision(self, name: str) -> "Snapshot":
        return Snapshot(self, self._git("rev-parse", "--verify", f"{self._object_of(name)}^{{tree}}").strip())

    def project_at(self, name: str) -> "GitTree":
        """Return the folder that this was opened in, as it is at a revision."""
        return self.revision(name).at(self.prefix)

    @contextmanager
    def preview(self) -> Iterator["Snapshot"]:
        """Yield what `git add --all` would stage. The index and the new objects are temporary, so git keeps nothing."""
        import shutil
        import tempfile

        paths = self._git("rev-parse", "--git-path", "index", "--git-path", "objects").split("\n")
        index, objects = (self.top / path for path in paths[:2])
        with tempfile.TemporaryDirectory(prefix="prompt-regress-", ignore_cleanup_errors=True) as temporary:
            with suppress(FileNotFoundError):  # nothing was ever staged
                shutil.copy2(index, Path(temporary, "index"))  # git compares its time with that of each file
            alternates = Path(temporary, "objects", "info", "alternates")
            alternates.parent.mkdir(parents=True)
            alternates.write_bytes(os.fsencode(objects.as_posix()) + b"\n")
            twin = Repository(self.top / self.prefix)
            twin.environment["GIT_INDEX_FILE"] = os.path.join(temporary, "index")
            twin.environment["GIT_OBJECT_DIRECTORY"] = os.path.join(temporary, "objects")
            settings = ("core.looseCompression=0", "core.safecrlf=false", "core.splitIndex=false")
            paths = [".", *(f":(exclude,literal){path}" for path in self.untracked_env_files())]
            with suppress(UserError):  # what cannot be added, such as an unreadable file, cannot be committed either
                twin._git(
                    *(word for one in settings for word in ("-c", one)), "add", "--all", "--ignore-errors", "--", *paths
                )
            yield twin.staged()

    def head(self) -> str:
        """Return the id of the last commit's tree or, before the first commit, that of the empty tree."""
        try:
            return self.revision("HEAD").id
        except UnknownRevision:
            return self._git("hash-object", "-t", "tree", "--stdin").strip()

    def changes(self, old_tree: str, new_tree: str) -> dict[str, Change]:
        fields = self._git("diff-tree", "-r", "-z", "--no-renames", old_tree, new_tree, "--").split("\0")[:-1]
        found = {}
        for about, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old, new, letter = about[1:].split()
            found[path] = Change(None if letter == "A" else (old_mode, old), None if letter == "D" else (new_mode, new))
        return found

    def _object_of(self, name: str) -> str:
        try:
            return self._git("rev-parse", "--verify", "--end-of-options", f"{name}^{{object}}").strip()
        except UserError as error:
            if not error.message.endswith("Needed a single revision"):
                raise
            hint = "Check the name. A shallow clone, as in CI, must fetch it first."
            raise UnknownRevision(f"git does not know the revision {name!r}", hint) from None

    def has_links(self, tree_id: str) -> bool:
        return f"\0{LINK} " in "\0" + self._git("ls-tree", "-r", "-z", "--full-tree", tree_id)

    def children(self, tree_id: str, path: str) -> dict[str, Entry]:
        """Map each name in a git tree to its entry."""
        rows = re.findall(rb"(?s)(\d+) ([^\0]+)\0(.{%d})" % (len(tree_id) // 2), self._read("tree", tree_id, path))
        return {os.fsdecode(name): (mode.decode(), object_id.hex()) for mode, name, object_id in rows}

    def blob(self, object_id: str, path: str) -> bytes:
        return self._read("blob", object_id, path)

    def _read(self, kind: str, object_id: str, path: str) -> bytes:
        with self.lock:
            reader = self._reader
            assert reader.stdin and reader.stdout
            reader.stdin.write(f"{object_id}\n".encode())
            reader.stdin.flush()
            about = reader.stdout.readline().split()
            if about[1:2] != [kind.encode()]:
                del self._reader
                with located(path):
                    self._git("cat-file", kind, object_id)  # fails too, and says why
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

    def _git(self, *arguments: str, given: bytes = b"", fine: int = 0) -> str:
        """Run git. `fine` is an exit code that is no error either."""
        try:
            done = subprocess.run(
                ["git", *arguments], cwd=self.top, env=self.environment, input=given, capture_output=True
            )
        except OSError as error:
            raise UserError(f"cannot run git: {error.strerror}", "Install git, or put it on PATH.") from None
        if done.returncode not in (0, fine):
            first, *others = os.fsdecode(done.stderr).strip().split("\n")
            hint = " ".join(filter(None, map(str.strip, others)))  # git knows its own causes best
            if first.startswith("fatal: not a git repository"):
                hint = "This needs a git repository. Run `git init`."
            elif "unmerged" in first:
                hint = "Finish the merge first. `prompt-regress stage` resolves the conflicts in .prompt-regress/."
            raise UserError(f"git {arguments[0]}: {first.removeprefix('fatal: ')}", hint)
        return os.fsdecode(done.stdout)


def _literally(folders: Iterable[str]) -> list[str]:
    return [f":(literal){folder or '.'}" for folder in folders]


def upwards(path: str) -> Iterator[str]:
    """Yield a path and each folder above it. The last is the top, whose path is empty."""
    while path:
        yield path
        path = path.rpartition("/")[0]
    yield ""


def in_repository(prefix: str, path: str) -> str:
    """Turn a path from the project's folder into one from the top of the repository."""
    joined = posixpath.normpath(posixpath.join(prefix, path))
    return "" if joined == "." else joined


def in_project(prefix: str, path: str) -> str:
    """Turn a path from the top of the repository into one from the project's folder, such as `../shared/a.py`."""
    start = f"{prefix}/" if prefix else ""
    return path[len(start) :] if path.startswith(start) else posixpath.relpath(f"/{path}", f"/{prefix}")


class Snapshot:
    """All files of the index or of a revision. Paths are relative to the top of the repository.

    A folder is read when it is first asked for, so the size of the rest of the repository costs nothing.
    """

    def __init__(self, repository: Repository, tree_id: str) -> None:
        self.repository = repository
        self.id = tree_id
        self.looked_at: set[str] = set()
        self.listed: set[str] = set()  # the folders whose files were asked for
        self._children: dict[str, dict[str, Entry]] = {}

    def at(self, prefix: str) -> "GitTree":
        return GitTree(self, prefix)

    def children(self, folder: str) -> dict[str, Entry]:
        if folder not in self._children:
            entry = self.entry(folder)
            self._children[folder] = (
                self.repository.children(entry[1], folder) if entry and entry[0] == DIRECTORY else {}
            )
        return self._children[folder]

    def entry(self, path: str) -> Entry | None:
        folder, _, name = path.rpartition("/")
        if path.startswith("/"):
            return None
        return self.children(folder).get(name) if path else (DIRECTORY, self.id)

    def mode(self, path: str) -> str | None:
        entry = self.entry(path)
        return entry[0] if entry else None

    def walk(self, path: str) -> Iterator[tuple[str, Entry]]:
        """Yield the file at this path, or those at any depth below it. Links are not followed."""
        if (entry := self.entry(path)) and entry[0] != DIRECTORY:
            yield path, entry
        start = posixpath.join(path, "")
        for name, child in self.children(path).items():
            if child[0] == DIRECTORY:
                yield from self.walk(start + name)
            else:
                yield start + name, child

    @cached_property
    def has_links(self) -> bool:
        return self.repository.has_links(self.id)

    def was_consulted(self, path: str) -> bool:
        """Tell whether anything asked for the path, or for a folder that vanished with it."""
        while path not in self.looked_at:
            path = posixpath.dirname(path)
            if self.mode(path) == DIRECTORY:
                return False
        return True

    def resolve(self, path: str) -> str:
        """Follow symbolic links as a checkout would. One that leaves the repository stays as it is."""
        path = posixpath.normpath(path)
        for _ in range(20):
            link = next((one for one in upwards(path) if self.mode(one) == LINK), None)
            if link is None or not (entry := self.entry(link)):
                break
            self.looked_at.add(link)
            target = os.fsdecode(self.repository.blob(entry[1], link))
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
        return self.snapshot.mode(self.locate(path)) not in (None, DIRECTORY)

    def is_folder(self, path: str) -> bool:
        return self.snapshot.mode(self.locate(path)) == DIRECTORY

    def files(self, folder: str, seen: tuple[str, ...] = ()) -> list[str]:
        located_at = self.locate(folder)
        self.snapshot.listed.add(located_at)
        real, found = posixpath.join(located_at, ""), []
        for entry, (mode, _) in self.snapshot.walk(located_at) if real not in seen else ():
            if entry.startswith(real) and "/." not in f"/{entry[len(real) :]}":
                path = posixpath.join(folder, entry[len(real) :])
                found += self.files(path, (*seen, real)) if mode == LINK and self.is_folder(path) else [path]
        return sorted(found)

    def read(self, path: str) -> bytes:
        entry = self.snapshot.entry(self.locate(path))
        if not entry or entry[0] in (LINK, DIRECTORY):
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
