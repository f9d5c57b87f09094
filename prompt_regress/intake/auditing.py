"""`audit`: apply the config's default checks to a sample of the replies in a log."""

from collections import Counter, OrderedDict
from collections.abc import Iterator
from contextlib import closing
from typing import Any, NamedTuple

from prompt_regress.domain import Draw, Outcome, Reply, Tally, ToolCall, Usage, tally
from prompt_regress.engine.options import Listener
from prompt_regress.engine.responders import Responders
from prompt_regress.engine.runner import Runner
from prompt_regress.engine.work import Task
from prompt_regress.errors import UserError, each_error
from prompt_regress.intake.entries import Entry, EntryReader, LeftOut, Position, text_at
from prompt_regress.intake.importing import as_unreviewed
from prompt_regress.intake.log_file import LogFile
from prompt_regress.intake.masking import Masking, cleaned
from prompt_regress.intake.new_cases import CaseMaker, NewCases
from prompt_regress.intake.spans import ids_of
from prompt_regress.intake.variety import LowestRanked, rank

USUAL_SAMPLE = 200
_MAX_GROUPS = 20
_MIN_PER_GROUP = 30
_REMEMBERED = 100_000  # a trace's spans stand near each other
OTHERS = "(others)"


class Checked(NamedTuple):
    line: int
    fields: dict[str, Any]
    outcome: Outcome


class Share(NamedTuple):
    replies: int  # in the log
    sample: Tally


class Audit(NamedTuple):
    log: LogFile
    overall: Share
    groups: dict[str, Share]
    checked: list[Checked]
    usage: list[Usage]


def audit(
    task: Task, listener: Listener, log: LogFile, reader: EntryReader, by: str | None, mask: Masking | None
) -> Audit:
    maker, options = CaseMaker(task.suite), task.options._replace(only_to_cache=True)
    if not maker.has_checks:
        hint = 'Put one under [defaults] in the config, such as must_not_contain = ["as an AI"] or judge = "relevance".'
        raise UserError("there is no check to apply", hint)
    size = options.sample or USUAL_SAMPLE
    overall, groups, counts = LowestRanked[Position](size), dict[str, LowestRanked[Position]](), Counter[str]()
    for position, entry in _answered(log, reader):
        # All samples share their ranks, so a group's own overlaps with the overall one and both stay uniform.
        order, name = rank(options.seed, str(position)), text_at(entry.record, by) if by else ""
        name = name if name in groups or len(groups) < _MAX_GROUPS else OTHERS
        overall.offer(order, position)
        groups.setdefault(name, LowestRanked(size)).offer(order, position)
        counts[name] += 1
    uniform = {position for _, position in overall.items()}
    members = {
        name: [one for n, (_, one) in enumerate(group.items()) if one in uniform or n < _MIN_PER_GROUP]
        for name, group in groups.items()
    }
    entries = reader.entries_at(log, [position for some in members.values() for position in some])
    with closing(Responders(task.suite, {}, options, listener)) as responders:
        checked = _check(entries, Runner(task.suite, responders), maker, mask)

    def share(replies: int, positions: Any) -> Share:
        return Share(replies, tally(checked[one].outcome for one in positions if one in checked))

    shares = {name: share(count, members[name]) for name, count in counts.most_common()} if by else {}
    shares = {_shown_name(name, mask, number): one for number, (name, one) in enumerate(shares.items(), 1)}
    return Audit(log, share(counts.total(), uniform), shares, list(checked.values()), responders.usage())


def _answered(log: LogFile, reader: EntryReader) -> Iterator[tuple[Position, Entry]]:
    """Yield each reply once, though an agent's span repeats that of the call inside it."""
    seen = OrderedDict[int, None]()
    for position, entry in reader.entries(log):
        if not entry.reply:
            log.leave_out("without a reply", position[0])
            continue
        trace, span, parent = ids_of(entry.record)
        if trace and span:
            asked, about = ("query", entry.fields["query"]), (trace, entry.reply.text)
            is_repeat = any(hash((about, one)) in seen for one in (asked, ("span", parent), ("child of", span)))
            seen.update((hash((about, one)), None) for one in (asked, ("span", span), ("child of", parent)))
            while len(seen) > _REMEMBERED:
                seen.popitem(last=False)
            if is_repeat:
                log.leave_out("that repeat another span of their trace", position[0])
                continue
        yield position, entry


def _shown_name(name: str, mask: Masking | None, number: int) -> str:
    """Mask a group's name, and number it so that two addresses do not get one stand-in."""
    masked: str = cleaned(name, mask)
    return masked if masked == name else f"{masked} ({number})"


def _check(
    entries: dict[Position, Entry], runner: Runner, maker: CaseMaker, mask: Masking | None
) -> dict[Position, Checked]:
    side, all_fields, answered = runner.suite.side(runner.suite.baseline, None), [], []
    for (line, _), entry in entries.items():
        assert entry.reply
        fields, prose, calls = cleaned([entry.fields, entry.reply.prose, list(map(list, entry.reply.calls))], mask)
        try:
            case = maker.make(fields, must_run=False)
        except UserError as error:
            first = each_error(error)[0]
            raise UserError(f"line {line} of the log: {first.message}", f"{first.hint} --map can supply it.") from None
        all_fields.append(fields)
        answered.append((Draw(side, case), (Reply(prose, calls=tuple(ToolCall(*call) for call in calls)),)))
    results = zip(entries, all_fields, runner.grade(list(answered)), strict=True)
    return {position: Checked(position[0], fields, outcome) for position, fields, outcome in results}


def save_failures(found: Audit, new: NewCases) -> None:
    for one in found.checked:
        if one.outcome.status == "fail":
            try:
                new.offer(as_unreviewed(one.fields, {"source": f"{found.log.path.name}:{one.line}"}))
            except LeftOut as reason:
                found.log.leave_out(f"not saved, {reason}", one.line)
    new.save()
