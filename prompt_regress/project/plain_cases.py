"""Make cases of plain mappings that come from elsewhere than a golden file, such as a log."""

from collections.abc import Mapping
from typing import Any

from prompt_regress.checks import CheckBuilder
from prompt_regress.errors import Place, located
from prompt_regress.formats.values import as_parsed
from prompt_regress.model import Case
from prompt_regress.project.cases import config_defaults, read_case
from prompt_regress.project.late_fields import with_late_fields
from prompt_regress.project.load import Suite, variables_in_use


class CaseMaker:
    """A case is what the same fields would give in a golden file of the suite, with the config's [defaults]."""

    def __init__(self, suite: Suite) -> None:
        self.defaults = config_defaults(suite.config, CheckBuilder(suite.tree))
        self.variables = variables_in_use(suite)
        self.warnings: list[str] = []

    def make(self, fields: Mapping[str, Any], place: Place, category: str) -> Case:
        """Raises `NoCheck` if neither the fields nor the defaults have a check. `category` is the last resort."""
        with located(place.file, place.line):
            case = read_case(as_parsed(dict(fields), place.line), self.defaults, place.file, category)
            return with_late_fields(case, self.variables, self.warnings)
