"""Collect cases that the golden set lacks, and add them to it."""

import re
from typing import Any

from prompt_regress.checks.answer import fold
from prompt_regress.domain import Case
from prompt_regress.engine.references import input_of
from prompt_regress.errors import UserError, each_error
from prompt_regress.intake.entries import LeftOut
from prompt_regress.project.cases.appending import add_cases
from prompt_regress.project.cases.plain import CaseMaker
from prompt_regress.project.load import Suite

KNOWN = "whose input the golden set has already"


class NewCases:
    def __init__(self, suite: Suite, file: str) -> None:
        self.suite = suite
        self.file = file
        self.maker = CaseMaker(suite)
        self.entries: list[dict[str, Any]] = []
        self.ids = {case.id for case in suite.cases}
        self.inputs = set(map(self._input, suite.cases))
        self.categories = {fold(case.category): case.category for case in suite.cases}

    def offer(self, fields: dict[str, Any], may_repeat_an_input: bool = False) -> None:
        """Take a case, or raise `LeftOut` if it is there already or would keep the suite from running."""
        if isinstance(category := fields.get("category"), str):
            fields = fields | {"category": self.categories.get(fold(category.strip()), category)}
        try:
            case = self.maker.make(fields)
        except UserError as error:
            raise LeftOut(f"that would not run ({_problem(error)})") from None
        if case.id in self.ids or (self._input(case) in self.inputs and not may_repeat_an_input):
            raise LeftOut(KNOWN)
        self.ids.add(case.id)
        self.inputs.add(self._input(case))
        self.categories.setdefault(fold(case.category), case.category)
        self.entries.append({"id": case.id} | fields)

    def save(self) -> None:
        if self.entries:
            add_cases(self.suite, self.file, self.entries)

    def _input(self, case: Case) -> str:
        return input_of(case, self.maker.variables)


def _problem(error: UserError) -> str:
    """Word an error without the case's id, so that one cause is counted as one reason."""
    return re.sub(r"case case-\w+", "the case", each_error(error)[0].message)
