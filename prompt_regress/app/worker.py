"""Runs in the application's own Python, which has nothing of ours and may be older: it calls one function.

Usage: worker.py FILE NAME WORK_TREE, in the project's folder. It reads a line of JSON for each case, and writes one.
If it has said that it can, an empty line makes it forget all that happened since it started.
"""

from __future__ import annotations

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
_loop: Any = None


class NoSuchName(Exception):
    pass


def main(file: str, name: str, work_tree: str) -> None:
    # The application's own prints and reads must not reach these.
    cases, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.argv[:] = [file]
    seen: set[str] = set()

    def send(message: dict[str, Any]) -> None:
        message["from_work_tree"] = _imported_from(work_tree, seen) if work_tree != ROOT else []
        answers.write(json.dumps(message, default=_as_data).encode() + b"\n")
        answers.flush()

    try:
        function = _load(file, name, work_tree)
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
    """Only if starting left no thread and no connection that the copies would share. Only Linux tells."""
    try:
        handles = [os.path.realpath(f"/proc/self/fd/{name}") for name in os.listdir("/proc/self/fd")]
        return len(os.listdir("/proc/self/task")) == 1 and not any("socket:" in handle for handle in handles)
    except OSError:
        return False


def _fork_for_each_round() -> None:
    """Returns in each child. Importing an SDK takes seconds, and a drop takes dozens of rounds."""
    while child := os.fork():
        status = os.waitpid(child, 0)[1]
        code = os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status)
        if code != _NEXT_ROUND:
            os._exit(code)


def _load(file: str, name: str, work_tree: str) -> Any:
    """As a module of its package, so that its relative imports work."""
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
    sys.path[:] = [_moved(path, work_tree) for path in sys.path]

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


def _moved(path: str, work_tree: str) -> str:
    """An editable install points at the work tree, but this is the code that is to be judged."""
    if path.startswith(work_tree + os.sep) and "-packages" not in path:
        twin = os.path.join(ROOT, os.path.relpath(path, work_tree))
        return twin if os.path.exists(twin) else path
    return path


def _imported_from(work_tree: str, seen: set[str]) -> list[str]:
    if len(sys.modules) == len(seen):
        return []
    new = {name: module for name, module in list(sys.modules.items()) if name not in seen}
    seen.update(new)
    files = (vars(module).get("__file__") for module in new.values() if inspect.ismodule(module))
    own = (os.path.abspath(file) for file in files if isinstance(file, str) and "-packages" not in file)
    return [
        os.path.relpath(file, work_tree).replace(os.sep, "/") for file in own if file.startswith(work_tree + os.sep)
    ]


def _arguments(parameters: Any, case: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Those that the function names, and which of the query, the history and the attachments that is.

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
    """Awaited if it is a coroutine, and joined if it is a stream."""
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
    """The traceback on one line, with the application's own frames."""
    frames = [
        f"{os.path.relpath(frame.filename, ROOT).replace(os.sep, '/')}:{frame.lineno} in {frame.name}"
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.filename.startswith(ROOT + os.sep) and "-packages" not in frame.filename
    ]
    summary = " ".join("".join(traceback.format_exception_only(type(error), error)).split())
    if isinstance(error, ImportError):
        summary += f". It ran on {sys.executable}; install the package there, or name another with `python`"
    return f"{' > '.join(frames[-_MOST_FRAMES:])}: {summary}" if frames else summary


if __name__ == "__main__":
    main(*sys.argv[1:])
