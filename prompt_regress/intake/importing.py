"""Turn the records of a log into new cases."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from prompt_regress.checks import CALL_CHECKS, is_check
from prompt_regress.domain import UNREVIEWED, Code, digest
from prompt_regress.errors import UserError
from prompt_regress.intake.entries import Entry, EntryReader, LeftOut, Position
from prompt_regress.intake.expectations import expectations, is_label, label_in, label_of
from prompt_regress.intake.log_file import LogFile
from prompt_regress.intake.masking import cleaned
from prompt_regress.intake.new_cases import NewCases
from prompt_regress.intake.variety import Candidates, rank
from prompt_regress.project.load import Suite

MOST_CASES = 10_000
_MOST_BYTES = 20_000_000  # of all the inputs of one import
_SHAPING = {
    *("temperature", "top_p", "stop", "max_tokens", "max_completion_tokens", "max_output_tokens"),
    *("response_format", "text", "output_config", "reasoning", "reasoning_effort", "thinking"),
}
_TRIES = 5  # further passes over the log, if picks turn out to be of no use


class Wish(NamedTuple):
    """What to make of a log."""

    expect: Sequence[str] = ()
    sample: int | None = None
    seed: int = 0
    mask: bool = True
    category: str | None = None


def import_log(log: LogFile, reader: EntryReader, wish: Wish, new: NewCases) -> dict[str, Any] | None:
    """Offer the log's cases to `new`. Return the params that shaped all of their replies, and that the suite lacks.

    Return None if this very sample was imported before. Picking another each time would make a script unsafe.
    """
    if not (wish.expect or any(is_check(name) or name in CALL_CHECKS for name in reader.paths) or new.maker.has_checks):
        hint = "Add --expect FIELD to expect that field of each logged reply, or put checks under [defaults]."
        raise UserError("these cases would have no check", hint)
    positions = _varied(log, reader, wish, new) if wish.sample else _all(log, reader, wish)
    name = digest([log.checksum, log.lines, reader.paths, sorted(map(sorted, reader.where.values())), wish], 8)
    if any(isinstance(case.metadata, dict) and case.metadata.get("import") == name for case in new.suite.cases):
        return None
    wanted, params = wish.sample or MOST_CASES, _unset_params(new.suite)
    logged: list[dict[str, Any]] = []
    for _ in range(_TRIES):
        if len(new.entries) == wanted or not (batch := list(islice(positions, wanted + wanted // 2 + 20))):
            break
        entries = reader.entries_at(log, batch)
        for position in (position for position in batch if position in entries and len(new.entries) < wanted):
            about = {"source": f"{log.path.name}:{position[0]}", "import": name}
            try:
                new.offer(_as_case(entries[position], wish, about))
                logged.append({name: value for name, value in entries[position].request.items() if name in params})
            except LeftOut as reason:
                log.leave_out(str(reason), position[0])
    first = next(iter(logged), {})
    return {name: value for name, value in first.items() if all(one.get(name) == value for one in logged)}


def _unset_params(suite: Suite) -> set[str]:
    """Return the params that the suite leaves unset. Code sends its own, and a simulator takes none."""
    prompt, target = suite.versions[suite.baseline].subject, suite.config.target
    return (
        set()
        if isinstance(prompt, Code) or target.can.is_simulated
        else _SHAPING - prompt.params.keys() - target.params.keys()
    )


def _usable(log: LogFile, reader: EntryReader, wish: Wish) -> Iterator[tuple[Position, str, dict[str, Any]]]:
    """Yield each entry that can become a case: its position, its input as one text, and its fields."""
    for position, entry in reader.entries(log):
        try:
            if entry.is_after_tools:
                raise LeftOut("from the middle of a tool loop")
            fields = entry.fields | expectations(entry.reply, wish.expect)
        except LeftOut as reason:
            log.leave_out(str(reason), position[0])
        else:
            yield position, repr([fields["query"], fields.get("history"), fields.get("vars")]), fields


def _all(log: LogFile, reader: EntryReader, wish: Wish) -> Iterator[Position]:
    first_places: dict[bytes, Position] = {}
    size = 0
    for position, whole_input, _ in _usable(log, reader, wish):
        if first_places.setdefault(rank(0, whole_input), position) != position:
            log.leave_out("that repeat an earlier input", position[0])
        elif (size := size + len(whole_input)) > _MOST_BYTES or len(first_places) > MOST_CASES:
            limit = f"{MOST_CASES:,} inputs, or {_MOST_BYTES // 10**6} MB of them"
            raise UserError(f"the log has more than {limit}", "Pick some with --sample, such as --sample 100.")
    return iter(first_places.values())


def _varied(log: LogFile, reader: EntryReader, wish: Wish, new: NewCases) -> Iterator[Position]:
    assert wish.sample
    candidates = Candidates(wish.sample, wish.seed)
    for position, whole_input, fields in _usable(log, reader, wish):
        candidates.offer(position, whole_input, fields["query"], label_in(fields) or str(fields.get("category", "")))
    has_labels = any(candidates.by_label)
    return candidates.most_varied((case.query, label_of(case) if has_labels else "") for case in new.suite.cases)


def _as_case(entry: Entry, wish: Wish, about: dict[str, str]) -> dict[str, Any]:
    fields = cleaned(entry.fields | expectations(entry.reply, wish.expect), wish.mask)
    label = label_in(fields)
    category = wish.category or fields.get("category") or (label if is_label(label) else None)
    return as_unreviewed(fields | ({"category": category} if category else {}), about)


def as_unreviewed(fields: dict[str, Any], about: dict[str, str]) -> dict[str, Any]:
    tags, own = fields.get("tags", []), fields.get("metadata", {})
    return fields | {
        "tags": [*(tags if isinstance(tags, list) else [tags]), UNREVIEWED],
        "metadata": (own if isinstance(own, dict) else {"note": own}) | about,
    }
