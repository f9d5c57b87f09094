"""Turn the records of a log into new cases, with checks that the logged replies pass."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from prompt_regress.checks import LATE_CHECKS, is_check
from prompt_regress.checks.answer import read_answer, spelling
from prompt_regress.domain import UNREVIEWED, Case, Code, Reply, digest
from prompt_regress.errors import UserError
from prompt_regress.formats.values import ABSENT, dig, map_scalars
from prompt_regress.intake.entries import Entry, EntryReader, LeftOut, Position
from prompt_regress.intake.log_file import LogFile
from prompt_regress.intake.masking import Masking, cleaned
from prompt_regress.intake.new_cases import NewCases
from prompt_regress.intake.variety import Candidates, rank
from prompt_regress.project.load import Suite
from prompt_regress.providers.shapes import mapping

MAX_CASES = 10_000
_MAX_BYTES = 20_000_000  # of all the inputs of one import
_GENERATION_PARAMS = {
    *("temperature", "top_p", "stop", "max_tokens", "max_completion_tokens", "max_output_tokens"),
    *("response_format", "text", "output_config", "reasoning", "reasoning_effort", "thinking"),
}
_TRIES = 5  # further passes over the log, if picks turn out to be of no use

_LONGEST_LABEL = 40
_LABELLING = ("expected_intent", "expected_output")


class ImportOptions(NamedTuple):
    """What to make of a log."""

    expect: Sequence[str] = ()
    sample: int | None = None
    seed: int = 0
    mask: Masking | None = Masking()
    category: str | None = None


def import_log(log: LogFile, reader: EntryReader, options: ImportOptions, new: NewCases) -> dict[str, Any] | None:
    """Offer the log's cases to `new`. Return the params that shaped all of their replies, and that the suite lacks.

    Return None if this very sample was imported before. Picking another each time would make a script unsafe.
    """
    is_mapped = any(is_check(name) or name in LATE_CHECKS for name in reader.paths)
    has_checks = options.expect or is_mapped or new.maker.has_checks or new.maker.compares
    if not (has_checks or new.suite.config.judge):
        hint = (
            "Add --expect FIELD to expect that field of each logged reply, or put checks under [defaults]. "
            'Or put judge = "openai:MODEL" at the top of the config, and replies only have to be no worse than before.'
        )
        raise UserError("these cases would have no check", hint)
    positions = _varied(log, reader, options, new) if options.sample else _all(log, reader, options)
    how = [*options[:3], bool(options.mask), options.category]  # no secret may go into the name
    name = digest([log.checksum, log.lines, reader.paths, sorted(map(sorted, reader.where.values())), how], 8)
    if any(isinstance(case.metadata, dict) and case.metadata.get("import") == name for case in new.suite.cases):
        return None
    wanted, params = options.sample or MAX_CASES, _unset_params(new.suite)
    logged: list[dict[str, Any]] = []
    for _ in range(_TRIES):
        if len(new.entries) == wanted or not (batch := list(islice(positions, wanted + wanted // 2 + 20))):
            break
        entries = reader.entries_at(log, batch)
        for position in (position for position in batch if position in entries and len(new.entries) < wanted):
            about = {"source": f"{log.path.name}:{position[0]}", "import": name}
            try:
                new.offer(_as_case(entries[position], options, about) | ({} if has_checks else {"compare": True}))
                logged.append({key: value for key, value in entries[position].request.items() if key in params})
            except LeftOut as reason:
                log.leave_out(str(reason), position[0])
    first = next(iter(logged), {})
    return {key: value for key, value in first.items() if all(one.get(key) == value for one in logged)}


def _unset_params(suite: Suite) -> set[str]:
    """Return the params that the suite leaves unset. Code sends its own, and a simulator takes none."""
    prompt, target = suite.versions[suite.baseline].subject, suite.config.target
    if isinstance(prompt, Code) or target.can.is_simulated:
        return set()
    return _GENERATION_PARAMS - prompt.params.keys() - target.params.keys()


def _usable(
    log: LogFile, reader: EntryReader, options: ImportOptions
) -> Iterator[tuple[Position, str, dict[str, Any]]]:
    """Yield each entry that can become a case: its position, its input as one text, and its fields."""
    for position, entry in reader.entries(log):
        try:
            if entry.is_after_tools:
                raise LeftOut("from the middle of a tool loop")
            fields = entry.fields | expectations(entry.reply, options.expect)
        except LeftOut as reason:
            log.leave_out(str(reason), position[0])
        else:
            yield position, repr([fields["query"], fields.get("history"), fields.get("vars")]), fields


def _all(log: LogFile, reader: EntryReader, options: ImportOptions) -> Iterator[Position]:
    first_places: dict[bytes, Position] = {}
    size = 0
    for position, whole_input, _ in _usable(log, reader, options):
        if first_places.setdefault(rank(0, whole_input), position) != position:
            log.leave_out("that repeat an earlier input", position[0])
        elif (size := size + len(whole_input)) > _MAX_BYTES or len(first_places) > MAX_CASES:
            limit = f"{MAX_CASES:,} inputs, or {_MAX_BYTES // 10**6} MB of them"
            raise UserError(f"the log has more than {limit}", "Pick some with --sample, such as --sample 100.")
    return iter(first_places.values())


def _varied(log: LogFile, reader: EntryReader, options: ImportOptions, new: NewCases) -> Iterator[Position]:
    assert options.sample
    candidates = Candidates(options.sample, options.seed)
    for position, whole_input, fields in _usable(log, reader, options):
        candidates.offer(position, whole_input, fields["query"], label_in(fields) or str(fields.get("category", "")))
    has_labels = any(candidates.by_label)
    return candidates.most_varied((case.query, label_of(case) if has_labels else "") for case in new.suite.cases)


def _as_case(entry: Entry, options: ImportOptions, about: dict[str, str]) -> dict[str, Any]:
    fields = cleaned(entry.fields | expectations(entry.reply, options.expect), options.mask)
    label = label_in(fields)
    category = options.category or fields.get("category") or (label if is_label(label) else None)
    return as_unreviewed(fields | ({"category": category} if category else {}), about)


def as_unreviewed(fields: dict[str, Any], about: dict[str, str]) -> dict[str, Any]:
    tags, own = fields.get("tags", []), fields.get("metadata", {})
    return fields | {
        "tags": [*(tags if isinstance(tags, list) else [tags]), UNREVIEWED],
        "metadata": (own if isinstance(own, dict) else {"note": own}) | about,
    }


def expectations(reply: Reply | None, names: Sequence[str]) -> dict[str, Any]:
    """Return checks on these fields of a reply. `intent` also takes a bare label, and `output` a whole reply."""
    if not names:
        return {}
    try:
        answer = read_answer(reply.text if reply else "")
    except UserError:
        raise LeftOut("whose reply is nested too deeply") from None
    checks: dict[str, Any] = {}
    for name in names:
        value = dig(answer.value, name)
        if name == "intent" and is_label(label := answer.body if answer.value is None else value):
            checks["expected_intent"] = label
        elif name == "output" and value is ABSENT and answer.body:
            checks["expected_output"] = answer.body
        elif value is ABSENT:
            raise LeftOut(f"whose reply has no {name}")
        else:
            checks.setdefault("expected_fields", {})[name] = _as_expected(value)
    return checks


def _as_expected(value: Any) -> Any:
    """Write a value as an expectation, with `==` before a text that would be read as a comparison."""
    is_like_a_comparison = isinstance(value, str) and value.lstrip().startswith(("<", ">", "==", "!="))
    return f"=={value}" if is_like_a_comparison else map_scalars(value, _as_json)


def _as_json(value: Any) -> Any:
    """Turn a reply's whole float into an integer, since a file need not keep its spelling."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def is_label(value: Any) -> bool:
    return isinstance(value, str) and 0 < len(value.strip()) <= _LONGEST_LABEL and value.isprintable()


def label_in(fields: dict[str, Any]) -> str:
    """Return what a case's first expectation wants."""
    values = [*map(fields.get, _LABELLING), *mapping(fields.get("expected_fields")).values()]
    return next((spelling(value) for value in values if value is not None), "")


def label_of(case: Case) -> str:
    for check in case.checks:
        if check.field in _LABELLING:
            return str(check.expected)
        if check.field == "expected_fields":
            return spelling(check.expected[0][1])
    return ""
