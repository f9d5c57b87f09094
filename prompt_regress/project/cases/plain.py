"""Make cases of plain mappings that come from elsewhere than a golden file, such as a log."""

from collections.abc import Mapping
from typing import Any

from prompt_regress.checks import CALL_CHECKS, CheckBuilder
from prompt_regress.domain import Case
from prompt_regress.errors import Place, raise_all
from prompt_regress.formats.values import as_parsed
from prompt_regress.project.cases.entries import config_defaults, read_case
from prompt_regress.project.cases.filled_checks import with_filled_checks
from prompt_regress.project.cases.late_fields import with_late_fields
from prompt_regress.project.load import Suite, check_graders, variables_in_use
from prompt_regress.project.prompts.requests import missing_variables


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

    def make(self, fields: Mapping[str, Any], must_run: bool = True) -> Case:
        """Make a case, or raise what would keep the suite from loading with it or, with `must_run`, from running."""
        (case,), _ = with_filled_checks([read_case(as_parsed(dict(fields), 0), self.defaults, "", "imported")])
        case = with_late_fields(case._replace(place=Place()), self.variables, self.defaults.builder.files, [])
        check_graders(self.suite.config, [case])
        if must_run and not case.skip:
            raise_all(missing_variables(self.suite.side(self.suite.baseline, None), [case]))
        return case
