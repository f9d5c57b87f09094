"""Where and with what one side's code runs."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from re import Pattern
from typing import Any

from prompt_regress.app.masking import RequestMasker
from prompt_regress.app.secrets import known_secrets, without_keys
from prompt_regress.app.upstream import RecordedRelay
from prompt_regress.domain import Code, Sent, Target
from prompt_regress.net.environment import Environment, redact
from prompt_regress.providers import serves
from prompt_regress.targets.responder import Responder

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

    def upstream(self, family: str) -> Target:
        """A target that overrides the app's model takes all of the calls that it can."""
        is_its_own = family != "embeddings" and serves(self.target.api, family)
        return self.target if self.target.override and is_its_own else self.upstreams.get(family, self.target)

    def overrides(self, target: Target) -> dict[str, Any]:
        if not (self.target.override or target.override):
            return {}
        model = target.settings.get("model")
        return ({"model": Environment(target.name).expand(model)} if model else {}) | target.params

    def environment(self) -> dict[str, str]:
        return environment_for(self.folder(), self.all_targets)

    def scrub(self, text: str) -> str:
        """Without secrets, and without the folder's path, which is another in every checkout."""
        text = redact(text, self._secrets, shortest=8).replace(str(self.folder()) + os.sep, "")
        return text.replace(str(self.work_root) + os.sep, "")  # as in an attachment's path

    @cached_property
    def masker(self) -> RequestMasker:
        return RequestMasker(self.volatile, self.scrub, cache(self._source_text))

    @cached_property
    def _secrets(self) -> list[str]:
        return known_secrets(self.work_root)

    def _source_text(self) -> str:
        texts = []
        for file in (self.folder() / source.path for source in self.code.sources):
            with suppress(OSError):
                if file.stat().st_size <= _LARGEST_SOURCE:
                    texts.append(file.read_text(encoding="utf-8", errors="replace"))
        return "\n".join(texts)
