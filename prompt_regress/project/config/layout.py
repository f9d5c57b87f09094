"""Where a suite's files are."""

from typing import NamedTuple

from prompt_regress.domain import SOLE_SUITE
from prompt_regress.store import FOLDER, SUITES


class Layout(NamedTuple):
    suite: str = SOLE_SUITE

    @property
    def golden(self) -> str:
        return self._below("golden")

    @property
    def prompts(self) -> str:
        return self._below("prompts")

    @property
    def simulators(self) -> tuple[str, ...]:
        """Return the simulators' folders, in the order in which they are searched."""
        return tuple(dict.fromkeys([self._below("simulators"), "simulators"]))

    @property
    def stored(self) -> str:
        return f"{SUITES}/{self.suite}" if self.suite else FOLDER

    def _below(self, folder: str) -> str:
        return f"{folder}/{self.suite}" if self.suite else folder
