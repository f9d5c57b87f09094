"""Where and with what one side's code runs."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from re import Pattern
from typing import Any

from prompt_regress.app.machine import Machine
from prompt_regress.app.masking import Masker
from prompt_regress.app.recorded_calls import RecordedRelay
from prompt_regress.app.secrets import Secrets, without_keys
from prompt_regress.domain import Case, Code, Sent, Target
from prompt_regress.net.environment import Environment
from prompt_regress.targets.responder import Responder

# A date in one of these is no part of a prompt, and is often today's.
_ABOUT_THE_PROJECT = re.compile(
    r"(?:^|/)(?:readme|changelog|changes|history|news|releases?)(?:\.(?:md|rst|txt))?$|[.-]lock\b|^docs?/", re.I
)
_LARGEST_SOURCE = 1_000_000  # bytes; a larger file holds data, not a prompt


def environment_for(folder: Path, targets: Iterable[Target]) -> dict[str, str]:
    path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    own = {"PROMPT_REGRESS": "1", "PYTHONPATH": path, "PYTHONIOENCODING": "utf-8", "PYTHONUNBUFFERED": "1"}
    return without_keys(dict(os.environ), targets) | own


@dataclass
class Runtime:
    code: Code
    target: Target
    work_root: Path
    folder: Callable[[], Path]  # in which the code stands; the work tree, or a checkout that is made on first use
    python: str | None
    volatile: tuple[Pattern[str], ...]
    upstreams: Mapping[str, Target]
    allow_hosts: tuple[str, ...]
    services: Mapping[str, str]  # URLs, by the variable that the app reads
    secrets: Secrets
    all_targets: Iterable[Target]
    offline: bool
    is_dry_run: bool
    is_former: bool  # of an earlier time, so that its faults are nothing that the user could mend
    is_hook: bool
    observe: Callable[[dict[str, Any]], None]  # each message of a worker; raises `AppFailed` if it shows a fault
    simulator: Responder
    recorder: Callable[[Target], RecordedRelay]  # for what the relay forwards to a target
    accepted_requests: Callable[[str], list[Sent]]  # of a case
    progress: Callable[[int, int], None]
    warn: Callable[[str], None]

    @property
    def is_simulated(self) -> bool:
        return all(target.can.is_simulated for target in (self.target, *self.upstreams.values()))

    def overrides(self, target: Target) -> dict[str, Any]:
        if not (self.target.override or target.override):
            return {}
        model = target.settings.get("model")
        return ({"model": Environment(target.name).expand(model)} if model else {}) | target.params

    def environment(self) -> dict[str, str]:
        return environment_for(self.folder(), self.all_targets)

    def without_folder(self, text: str) -> str:
        """Return the text without the project's folder, which is another in every checkout."""
        return self._own_folders.sub("", text)

    def scrub(self, text: str) -> str:
        return self.without_folder(self.secrets.redact(text))

    def masker(self, case: Case | None) -> Masker:
        return Masker(case, self._machine, self.volatile, self.secrets.redact, self.stands_in_a_source)

    @cached_property
    def stands_in_a_source(self) -> Callable[[str], bool]:
        return cache(lambda text: text in self._source_text)

    @cached_property
    def _machine(self) -> Machine:
        return Machine([self.folder(), self.work_root])

    @cached_property
    def _own_folders(self) -> Pattern[str]:
        folders = sorted({str(self.folder()), str(self.work_root)}, key=len, reverse=True)
        return re.compile(rf"(?:(?<![\w.-])|(?<=\\[nt]))(?:{'|'.join(re.escape(one + os.sep) for one in folders)})")

    @cached_property
    def _source_text(self) -> str:
        texts = []
        for source in self.code.sources:
            with suppress(OSError):
                file = self.folder() / source.path
                if not _ABOUT_THE_PROJECT.search(source.path) and file.stat().st_size <= _LARGEST_SOURCE:
                    texts.append(file.read_text(encoding="utf-8", errors="replace"))
        return "\n".join(texts)
