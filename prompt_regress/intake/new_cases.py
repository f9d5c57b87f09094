"""Make cases of plain mappings, and add those that the golden set lacks to it."""

import re
from collections.abc import Mapping
from typing import Any

from prompt_regress.checks import CALL_CHECKS, CheckBuilder
from prompt_regress.checks.answer import fold
from prompt_regress.domain import Case
from prompt_regress.engine.references import input_of
from prompt_regress.errors import Place, UserError, each_error, raise_all
from prompt_regress.files.writing import write_atomically
from prompt_regress.formats.values import as_parsed
from prompt_regress.intake.entries import LeftOut
from prompt_regress.project.cases.appending import with_cases
from prompt_regress.project.cases.entries import config_defaults, read_case
from prompt_regress.project.cases.filled_checks import with_filled_checks
from prompt_regress.project.cases.late_fields import with_late_fields
from prompt_regress.project.load import Suite, check_graders, variables_in_use
from prompt_regress.project.prompts.requests import missing_variables

KNOWN = "whose input the golden set has already"


class CaseMaker:
    """A maker of the case that the same fields would give in a golden file, with the config's [defaults]."""

    def __init__(self, suite: Suite) -> None:
        self.suite = suite
        self.defaults = config_defaults(suite.config, CheckBuilder(suite.tree))
        self.variables = variables_in_use(suite)

    @property
    def has_checks(self) -> bool:
        """Tell whether the defaults give every case a check."""
        return any(self.defaults.checks.values()) or not self.defaults.strays.keys().isdisjoint(CALL_CHECKS)

    @property
    def compares(self) -> bool:
        return bool(self.defaults.strays.get("compare"))

    def make(self, fields: Mapping[str, Any], must_run: bool = True) -> Case:
        """Make a case, or raise what would keep the suite from loading with it or, with `must_run`, from running."""
        (case,), _ = with_filled_checks([read_case(as_parsed(dict(fields), 0), self.defaults, "", "imported")])
        case = with_late_fields(case._replace(place=Place()), self.variables, self.defaults.builder.files, [])
        check_graders(self.suite, [case])
        if must_run and not case.skip:
            raise_all(missing_variables(self.suite.side(self.suite.baseline, None), [case]))
        return case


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
            content, _ = with_cases(self.suite, self.file, self.entries)
            write_atomically(self.suite.tree.root / self.file, [content])

    def _input(self, case: Case) -> str:
        return input_of(case, self.maker.variables)


def _problem(error: UserError) -> str:
    """Word an error without the case's id, so that one cause is counted as one reason."""
    return re.sub(r"case case-\w+", "the case", each_error(error)[0].message)
