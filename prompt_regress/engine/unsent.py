"""Before a pass, each edited line of prompt text must have been sent, by any suite."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from prompt_regress.domain import Template, Version
from prompt_regress.engine.findings import Findings
from prompt_regress.engine.options import Options
from prompt_regress.engine.work import Task
from prompt_regress.gate.comparison import Comparison
from prompt_regress.gate.verdict import Judgement, judge_anew

if TYPE_CHECKING:
    from prompt_regress.formats.passages import Passage


def accounted(judged: Sequence[tuple[Task, Judgement]], options: Options) -> list[Judgement]:
    """Add a gap or a note for each edit that was not sent. `options` are those of the whole command."""
    if options.dry_run or not any(_may_hide_an_edit(one) for _, judgement in judged for one in _all(judgement)):
        return [judgement for _, judgement in judged]
    from prompt_regress.engine.sent_text import SentText

    sent = SentText(
        [(task.suite, _all(judgement)) for task, judgement in judged], bool(options.filter or options.suite)
    )

    def revised(task: Task, comparison: Comparison) -> Comparison:
        return sent.accounted(task.suite, comparison) if _may_hide_an_edit(comparison) else comparison

    return [judge_anew(judgement, partial(revised, task)) for task, judgement in judged]


def with_unsent_edits(found: Sequence[tuple[Task, Findings]], options: Options) -> list[Findings]:
    judgements = accounted([(task, findings.judgement) for task, findings in found], options)
    return [findings._replace(judgement=one) for (_, findings), one in zip(found, judgements, strict=True)]


def as_fixed(task: Task, checked: Comparison, contents: Mapping[str, bytes], others: Collection[Task]) -> Comparison:
    """Account for what is left of an edit once files have these contents. The `others` were not run."""
    if not _may_hide_an_edit(checked):
        return checked
    from prompt_regress.engine.sent_text import SentText

    sent = SentText([(task.suite, [checked])], False, contents, [other.suite for other in others])
    return sent.accounted(task.suite, checked)


def never_sent(judged: Sequence[tuple[Task, Judgement]], options: Options) -> list[list["Passage"]]:
    """List, for each suite, the prompts in its code that no case of any suite sends."""
    if options.filter or all(isinstance(one.baseline.side.version.subject, Template) for _, one in judged):
        return [[] for _ in judged]
    from prompt_regress.engine.sent_text import SentText

    sent = SentText([(task.suite, _all(judgement)) for task, judgement in judged], False)
    return [sent.never_sent(task.suite, judgement.baseline) for task, judgement in judged]


def _all(judgement: Judgement) -> list[Comparison]:
    return [standing.vs_reference for standing in judgement.standings.values()]


def _may_hide_an_edit(comparison: Comparison) -> bool:
    """Tell quickly whether to look closer. A template without conditions sends all of its lines every time."""
    if not comparison.reference:
        return False
    side = comparison.candidate.side
    old, new = comparison.reference.side.version, side.version
    if old.front_matter and old.front_matter != new.front_matter:
        return True
    is_selective = side.target.body_variables is not None or _has_conditions(old) or _has_conditions(new)
    return is_selective and old.subject != new.subject


def _has_conditions(version: Version) -> bool:
    if not isinstance(version.subject, Template):
        return True
    return any("{%" in message.text or "#if" in message.text for message in version.subject.messages)
