"""The one report that the command prints and the library returns."""

import json
from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal

from prompt_regress.errors import UserError, suggest
from prompt_regress.gate.comparison import Verdict
from prompt_regress.reports.terminal import Screen

Format = Literal["text", "json", "markdown", "junit", "html"]

# Each format's file extension.
FORMATS: dict[Format, str] = {"text": ".txt", "json": ".json", "markdown": ".md", "junit": ".xml", "html": ".html"}

UNTOUCHED = "prompt-regress: this commit touches none of the project's files, so nothing was checked."


class Report:
    """The result of a command, in any format. docs/library.md lists what is public."""

    def __init__(
        self,
        verdict: Verdict | None,
        exit_code: int,
        renderer: Callable[[Format, Screen], str],
        is_notice: bool = False,
    ) -> None:
        self.verdict = verdict
        self.exit_code = exit_code
        self._renderer = renderer
        self._is_notice = is_notice  # then it has no form but text and JSON

    @cached_property
    def data(self) -> dict[str, Any]:
        """Return what `--format json` prints."""
        data: dict[str, Any] = json.loads(self.render("json"))
        return data

    def render(self, format: Format = "text", _screen: Screen | None = None) -> str:
        if format not in FORMATS:
            raise UserError(f"unknown format {format!r}", suggest(str(format), FORMATS))
        return self._renderer(format, _screen or Screen())

    def check(self) -> None:
        """Raise `AssertionError` with the text report, unless there is a verdict and its exit code is 0."""
        __tracebackhide__ = True  # for pytest
        if self.exit_code or not self.verdict:
            raise AssertionError(f"\n{self.render()}")

    def __repr__(self) -> str:
        return f"<Report {self.verdict}>"
