"""Runs in the application's own Python, which has nothing of ours and may be older: it calls one function.

Usage: worker.py FILE NAME WORK_TREE, in the project's folder. It reads a line of JSON for each case, and writes one.
If it has said that it can, an empty line makes it forget all that happened since it started.
"""

from __future__ import annotations

import functools
import importlib
import importlib.util
import inspect
import json
import os
import sys
import threading
import traceback
from typing import Any

ROOT = os.getcwd()
_MOST_FRAMES = 8
_NEXT_ROUND = 75  # an exit code
_OPENING = {"open", "sqlite3.connect", "os.link", "os.symlink", "os.rename", "shutil.copyfile", "_winapi.CopyFile2"}
_UNSEEN = {
    "subprocess.Popen",
    "os.system",
    "os.exec",
    "os.spawn",
    "os.posix_spawn",
    "os.fork",
    "os.forkpty",
    "os.fwalk",
}
_IMPORTING = ("importlib._bootstrap", "_frozen_importlib", "importlib.metadata", "importlib_metadata")
_ABOUT_THE_MACHINE = {"uname", "file", "/sbin/ldconfig"}  # what `platform` and `ctypes` start for the SDKs
_loop: Any = None


class NoSuchName(Exception):
    pass


class Places:
    """The top of the repository, both in the work tree and in the folder in which the code runs."""

    def __init__(self, work_tree: str) -> None:
        top = work_tree
        while not os.path.exists(os.path.join(top, ".git")) and top != os.path.dirname(top):
            top = os.path.dirname(top)
        self.work_tree = work_tree
        self.work_top = top if os.path.exists(os.path.join(top, ".git")) else work_tree
        self.top = os.path.normpath(os.path.join(ROOT, os.path.relpath(self.work_top, work_tree)))

    def is_stray(self, path: str) -> bool:
        """Tell whether the path is in the work tree, although the code runs elsewhere."""
        return _is_in(path, self.work_top) and not _is_in(path, self.top)

    def in_project(self, path: str) -> str | None:
        """Return the path as seen from the project's folder, or None if it is not the repository's."""
        root = ROOT if _is_in(path, self.top) else self.work_tree if _is_in(path, self.work_top) else None
        return os.path.relpath(path, root).replace(os.sep, "/") if root else None

    def moved(self, path: str) -> str:
        """Lead an editable install, which points at the work tree, to the code that is to be judged."""
        if self.is_stray(path):
            twin = os.path.normpath(os.path.join(ROOT, os.path.relpath(path, self.work_tree)))
            return twin if os.path.exists(twin) else path
        return path


def _is_in(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, "")) and not _is_installed(path[len(folder) :])


def _is_installed(path: str) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.split(os.sep))


_HEARD = frozenset((*_OPENING, *_UNSEEN, "os.listdir", "os.scandir"))  # an app raises thousands of others a second


class Reads:
    """Notes what the application reads in the repository, so that the hook knows which commits cannot affect it."""

    def __init__(self, places: Places) -> None:
        self.places = places
        self.seen: set[tuple[str, str]] = set()
        self.new: list[tuple[str, str]] = []
        self.modules: set[str] = set()
        self.starts_programs = not hasattr(sys, "addaudithook")
        if not self.starts_programs:
            sys.addaudithook(lambda event, arguments: self._hear(event, arguments) if event in _HEARD else None)
        # Asking whether a file exists raises no audit event. On Windows, os.path does not go through os.stat.
        for module, names in ((os, ("stat", "lstat", "access")), (os.path, ("exists", "lexists", "isfile", "isdir"))):
            for name in names:
                if inspect.isbuiltin(original := getattr(module, name)):
                    noting = functools.update_wrapper(functools.partial(self._ask, original), original)
                    setattr(module, name, noting)
                    for able in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
                        able.update([noting] if original in able else [])

    def news(self) -> dict[str, Any]:
        """Return what was read since the last call."""
        if len(sys.modules) != len(self.modules):
            for key, module in list(sys.modules.items()):
                if key not in self.modules and inspect.ismodule(module):
                    self._note("imported", vars(module).get("__file__"))
                self.modules.add(key)
            self.starts_programs |= any(name.startswith("multiprocessing.popen_") for name in self.modules)
        found: dict[str, Any] = {"opened": [], "listed": [], "from_work_tree": [], "opened_in_work_tree": []}
        while self.new:
            kind, path = self.new.pop()
            if name := self.places.in_project(path):
                real = self.places.in_project(os.path.realpath(path)) or name
                found["listed" if kind == "listed" else "opened"] += {name, real}
                if kind in ("imported", "opened") and self.places.is_stray(path):
                    found["from_work_tree" if kind == "imported" else "opened_in_work_tree"].append(name)
        return {**found, "starts_programs": self.starts_programs}

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _OPENING:
            only_writes = event == "open" and arguments[2] & os.O_WRONLY
            self._note("asked" if only_writes else "opened", arguments[0])
        elif event in ("os.listdir", "os.scandir"):
            # Imports list each folder on the path, but look only for modules and packages.
            if not str(sys._getframe(2).f_globals.get("__name__")).startswith(_IMPORTING):
                self._note("listed", "." if arguments[0] is None else arguments[0])
        elif event in _UNSEEN:
            caller = sys._getframe(2).f_globals
            is_ours = caller is globals()  # the fork for each round
            is_known = caller.get("__name__") == "subprocess" and str(arguments[0]) in _ABOUT_THE_MACHINE
            self.starts_programs |= not (is_ours or is_known)

    def _ask(self, original: Any, *arguments: Any, **options: Any) -> Any:
        answer = None
        try:
            answer = original(*arguments, **options)
            return answer
        finally:  # what is missing may become a folder, with any file in it
            self._note("asked" if answer else "listed", arguments[0] if arguments else options.get("path"))

    def _note(self, kind: str, path: Any) -> None:
        try:
            entry = kind, os.path.abspath(os.fsdecode(path))
        except (TypeError, ValueError, OSError):  # such as a file descriptor
            return
        if entry not in self.seen:
            self.seen.add(entry)
            self.new.append(entry)


def main(file: str, name: str, work_tree: str) -> None:
    # The application's own prints and reads must not reach these.
    cases, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.argv[:] = [file]
    places = Places(work_tree)
    reads = Reads(places)

    def send(message: dict[str, Any]) -> None:
        message.update(reads.news())
        answers.write(json.dumps(message, default=_as_data).encode() + b"\n")
        answers.flush()

    try:
        function = _load(file, name, places)
        if not callable(function):  # a constant that had to be worked out
            send({"value": function})
            return
        parameters = inspect.signature(function).parameters
    except BaseException as error:
        send({"error": _describe(error), "missing": isinstance(error, NoSuchName)})
        return
    can_start_anew = _is_safe_to_fork()
    send({"ready": True, "can_start_anew": can_start_anew})
    if can_start_anew:
        _fork_for_each_round()
    for line in cases:
        if not line.strip():  # the round is over
            send({"ready": True})
            os._exit(_NEXT_ROUND)
        try:
            case, threads = json.loads(line), threading.active_count()
            if "input" in case:
                value, took = _finished(function(case["input"])), ["query", "history", "attachments"]
            else:
                arguments, took = _arguments(parameters, case)
                value = _finished(function(**arguments))
            send({"value": value, "took": took, "is_busy": threading.active_count() > threads})
        except BaseException as error:
            send({"error": _describe(error)})


def _is_safe_to_fork() -> bool:
    """Tell whether starting left no thread or connection that the copies would share. Only Linux can tell."""
    if not hasattr(os, "fork"):
        return False
    try:
        handles = [os.path.realpath(f"/proc/self/fd/{name}") for name in os.listdir("/proc/self/fd")]
        return len(os.listdir("/proc/self/task")) == 1 and not any("socket:" in handle for handle in handles)
    except OSError:
        return False


def _fork_for_each_round() -> None:
    """Return in a new child for each round. Importing an SDK takes seconds, and a run may need dozens."""
    while child := os.fork():
        status = os.waitpid(child, 0)[1]
        code = os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status)
        if code != _NEXT_ROUND:
            os._exit(code)


def _load(file: str, name: str, places: Places) -> Any:
    """Return the named value. The file is imported as a module of its package, so that relative imports work."""
    parts = os.path.normpath(file)[: -len(".py")].split(os.sep)
    inside = 1 if parts[0] == "src" and len(parts) > 1 else 0
    packages = [n for n in range(len(parts)) if os.path.isfile(os.path.join(*parts[:n], "", "__init__.py")) and n]
    start = packages[0] - 1 if packages else inside
    if not all(part.isidentifier() for part in parts[start:-1]):
        start = len(parts) - 1
    own = [os.path.join(ROOT, *parts[:start]), ROOT, os.path.join(ROOT, "src")]
    if not packages:  # as for a script
        own.append(os.path.join(ROOT, *parts[:-1]))
    sys.path[:1] = own
    sys.path[:] = [places.moved(path) for path in sys.path]

    value: Any = importlib.import_module(".".join(parts[start:]))
    if os.path.realpath(getattr(value, "__file__", "") or "") != os.path.realpath(file):  # a name such as `email`
        spec = importlib.util.spec_from_file_location("__application__", os.path.abspath(file))
        assert spec and spec.loader
        value = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(value)
    for part in name.split("."):
        if isinstance(value, dict) and part in value:
            value = value[part]
            continue
        if not hasattr(value, part):
            home = getattr(value, "__name__", None)
            names = [
                key
                for key, item in getattr(value, "__dict__", {}).items()
                if callable(item) and getattr(item, "__module__", 0) == home
            ]
            raise NoSuchName(f"{file} has no {name}; it has {', '.join(names) or 'no function'}")
        value = getattr(value, part)
    return value


def _arguments(parameters: Any, case: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Return the arguments that the function names, and which of query, history and attachments are among them.

    A function that needs a single value, under any other name, gets the query.
    """
    offered = {**case["vars"], "query": case["query"], "history": case["history"]}
    if "attachments" in case or ("attachments" in parameters and "attachments" not in offered):
        offered["attachments"] = case.get("attachments", [])
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        arguments = offered
    else:
        arguments = {name: value for name, value in offered.items() if name in parameters}
    missing = [
        name
        for name, parameter in parameters.items()
        if name not in offered and parameter.default is parameter.empty and not str(parameter).startswith("*")
    ]
    took = [name for name in ("query", "history") if name in parameters]
    took += ["attachments"] if "attachments" in arguments else []
    if len(missing) == 1 and "query" not in parameters:
        return {**arguments, missing[0]: case["query"]}, ["query", *took]
    if missing:
        raise TypeError(f"the function takes {', '.join(missing)}, but the case has no such variable")
    return arguments, took


def _finished(value: Any) -> Any:
    """Await a coroutine, and join a stream."""
    global _loop
    if inspect.isasyncgen(value):
        value = _collected(value)
    if inspect.isawaitable(value):
        import asyncio

        if _loop is None:  # one for all cases, since a client stays bound to its first
            _loop = asyncio.new_event_loop()
            asyncio.set_event_loop(_loop)
        return _finished(_loop.run_until_complete(value))
    return "".join(map(str, value)) if inspect.isgenerator(value) else value


async def _collected(stream: Any) -> str:
    return "".join([piece async for piece in stream])


def _as_data(value: Any) -> Any:
    if isinstance(getattr(value, "content", None), str) and not hasattr(value, "role"):  # a framework's message
        return value.content
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(value, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    if hasattr(type(value), "__members__"):  # of an enum
        return value.value
    raise TypeError(f"the function returned {type(value).__name__}, which is neither text nor JSON")


def _describe(error: BaseException) -> str:
    """Return the traceback on one line, with the application's own frames."""
    frames = [
        f"{os.path.relpath(frame.filename, ROOT).replace(os.sep, '/')}:{frame.lineno} in {frame.name}"
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.filename.startswith(ROOT + os.sep) and not _is_installed(frame.filename)
    ]
    summary = " ".join("".join(traceback.format_exception_only(type(error), error)).split())
    if isinstance(error, ImportError):
        summary += f". It ran on {sys.executable}; install the package there, or name another with `python`"
    return f"{' > '.join(frames[-_MOST_FRAMES:])}: {summary}" if frames else summary


if __name__ == "__main__":
    main(*sys.argv[1:])
