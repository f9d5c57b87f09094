"""The immutable records that flow from files to reports."""

from prompt_regress.domain.calls import *
from prompt_regress.domain.cases import *
from prompt_regress.domain.messages import *
from prompt_regress.domain.names import *
from prompt_regress.domain.results import *
from prompt_regress.domain.rules import *
from prompt_regress.domain.sides import *
from prompt_regress.domain.subjects import *
from prompt_regress.domain.targets import *
