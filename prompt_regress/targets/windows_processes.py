"""On Windows a program runs in a job object, which holds all that it starts and ends when we do."""

import ctypes
import os
import subprocess
import sys
from ctypes import wintypes
from pathlib import Path
from typing import Any

assert sys.platform == "win32"

_CREATE_SUSPENDED = 0x4
_KILL_ON_JOB_CLOSE = 0x2000
_EXTENDED_LIMITS = 9
_ASSIGN_AND_RESUME = 0x1 | 0x100 | 0x800  # the rights to terminate, to set a quota, and to resume

_kernel = ctypes.WinDLL("kernel32")
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = wintypes.HANDLE
_jobs: dict["subprocess.Popen[bytes]", wintypes.HANDLE] = {}


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only the flags are used."""

    _fields_ = (
        ("times", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_set", ctypes.c_size_t * 2),
        ("processes", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("classes", wintypes.DWORD * 2),
        ("transfers", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    )


def start(words: list[str], **options: Any) -> "subprocess.Popen[bytes]":
    program = _find(words[0], Path(options.get("cwd", ".")).absolute())
    # Suspended, so that it can start nothing before it is in the job.
    process = subprocess.Popen([program, *words[1:]], creationflags=_CREATE_SUSPENDED, **options)
    job = _jobs[process] = wintypes.HANDLE(_kernel.CreateJobObjectW(None, None))
    limits = _Limits(flags=_KILL_ON_JOB_CLOSE)
    _kernel.SetInformationJobObject(job, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits))
    handle = wintypes.HANDLE(_kernel.OpenProcess(_ASSIGN_AND_RESUME, False, process.pid))
    _kernel.AssignProcessToJobObject(job, handle)
    ctypes.WinDLL("ntdll").NtResumeProcess(handle)
    _kernel.CloseHandle(handle)
    return process


def end_with_children(process: "subprocess.Popen[bytes]") -> None:
    if job := _jobs.pop(process, None):
        _kernel.TerminateJobObject(job, 1)
        _kernel.CloseHandle(job)
    process.kill()  # in case Windows refused it the job


def _find(name: str, folder: Path) -> str:
    """Find a program as a shell in `folder` would. Windows itself looks in our own folder, and only tries .exe."""
    endings = os.environ.get("PATHEXT", ".COM;.EXE;.BAT;.CMD").lower().split(";")
    names = [name] if Path(name).suffix.lower() in filter(None, endings) else [name + e for e in endings if e]
    folders = [folder] if os.path.dirname(name) else [folder, *map(Path, os.get_exec_path())]
    return next((str(place / file) for place in folders for file in names if os.path.isfile(place / file)), name)
