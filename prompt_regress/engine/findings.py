"""What the commands find, and the reports are made of."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from prompt_regress.domain import CaseState, Selection, Usage
from prompt_regress.engine.forecast import Further
from prompt_regress.engine.work import Task
from prompt_regress.gate.comparison import Gap, Verdict
from prompt_regress.gate.verdict import Judgement

if TYPE_CHECKING:
    from prompt_regress.gate.approvals import Losses
    from prompt_regress.gate.relaxation import Relaxation
    from prompt_regress.store.approvals import Approval


class AgainstBase(NamedTuple):
    """What a change that was held against its base has approved, and what it still lacks."""

    base: str
    approvals: "list[Approval]"
    needed: "Losses"  # for a pass
    by_former_gate: bool  # the base's cases and rules gave the verdict


class Findings(NamedTuple):
    """All that a report is made of."""

    judgement: Judgement
    selection: Selection
    usage: list[Usage]
    seconds: float
    relaxation: "Relaxation | None" = None
    unguarded: Sequence[str] = ()  # lines of the references' prompts, as `coverage` last found them
    edits_since_anchor: Sequence[str] = ()  # commits, if their losses add up past a threshold
    further: Further = Further()  # the samples that a dry run left out
    against: AgainstBase | None = None


class Acceptance(NamedTuple):
    task: Task
    findings: Findings
    refusal: Verdict | None  # why this suite keeps all from being accepted
    states: dict[str, dict[str, CaseState]]  # of each accepted version's cases
    replaced: str | None = None  # the version that shipped until now
    set_aside: int = 0  # recorded replies that `stage` moved to the cache


class Shard(NamedTuple):
    number: int
    of: int
    recorded: int
    gaps: list[Gap]
    usage: list[Usage]
