"""Turn one entry of a golden file into a `Case`."""

import unicodedata
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from prompt_regress.checks import CALL_FIELDS, KINDS, LATE_CHECKS, CheckBuilder, is_check
from prompt_regress.checks.judge import with_material
from prompt_regress.domain import DERIVED_ID, Attachment, Case, Check, Message, Turn
from prompt_regress.errors import Place, UserError, each_error, located, raise_all
from prompt_regress.formats.values import Map, Typed, as_list, as_mapping, as_parsed, as_text, is_null, verbatim
from prompt_regress.project.cases.field_names import FieldError, meant_field, refuse_typo
from prompt_regress.project.cases.late_fields import checks_of_turn
from prompt_regress.store.keys import input_digest

if TYPE_CHECKING:
    from prompt_regress.project.config.load import Config

_CHAT_KEYS = ("query", "messages", "input", "user_input", "conversations")
_NOT_SKIPPED = ("false", "no", "n", "0", "-", "否")
_IN_A_TURN = ("query", "attachments", *CALL_FIELDS)


class NoCheck(UserError):
    """A case has no check, so it could never fail."""


def _label(value: Any) -> str:
    return as_text(value).strip()


def _skip(value: Any) -> str:
    reason = _label(value)
    return "" if reason.lower() in _NOT_SKIPPED else "no reason given" if reason.lower() == "true" else reason


def _tags(value: Any) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(_label, as_list(value)))))


def _without_checks(value: Any) -> Any:
    for key in value if isinstance(value, Map) else ():
        # `judge`, `custom` and `max_length` are fair names for variables, if a prompt uses them.
        if key.startswith(("expected_", "must_not")) and (key in KINDS or meant_field(key) in KINDS):
            raise UserError(f"{key!r} would never run here", "Line it up with 'query'.", line=value.line_of(key))
    return verbatim(value)


def _vars(value: Any) -> Any:
    if "query" in as_mapping(value, "vars: {name: value}"):
        raise UserError("'query' cannot be a variable", "Line it up with 'vars'.")
    return _without_checks(value)


def _history(value: Any) -> tuple[Message, ...]:
    from prompt_regress.project.cases.history import read_history

    return read_history(value)


def _turns(value: Any, builder: CheckBuilder) -> tuple[Turn, ...]:
    turns = []
    for item in as_list(value):
        if not isinstance(item, Map):
            turns.append(Turn(as_text(item), ()))
            continue
        fields = Fields(item, builder)
        if other := next((key for key in (*fields.known, *fields.strays) if key not in _IN_A_TURN), None):
            hint = "A turn has 'query', checks and 'attachments'. For earlier messages that are fixed, use 'history'."
            raise UserError(f"{other!r} does not belong in a turn", hint, line=item.line_of(other))
        checks = tuple(filter(None, fields.checks.values()))
        attachments: tuple[Attachment, ...] = ()
        if names := fields.strays.pop("attachments", None):
            from prompt_regress.project.cases.attachments import read_attachments

            with located("", item.line_of("attachments")):
                attachments = read_attachments(as_parsed(names, 0), builder.files)
        if about_calls := {key: value for key, value in fields.strays.items() if value not in (None, "")}:
            with located("", item.line):
                checks += checks_of_turn(about_calls)
        turns.append(Turn(fields.known.get("query", ""), checks, attachments))
    return tuple(turns)


_READERS: dict[str, Callable[[Any], Any]] = {
    "id": _label,
    "query": as_text,
    "category": _label,
    "failure_mode": _label,
    "name": _label,
    "tags": _tags,
    "skip": _skip,
    "metadata": _without_checks,
    "vars": _vars,
    "history": _history,
}


class Fields:
    """The fields of a case or of `defaults`, each read and sorted by its use."""

    def __init__(self, entry: Map, builder: CheckBuilder) -> None:
        self.builder = builder
        self.known: dict[str, Any] = {}
        self.checks: dict[str, Check | None] = {}
        self.strays: dict[str, Any] = {}
        errors = []
        for key, value in entry.items():
            try:
                self._read(key, value)
            except UserError as error:
                for one in each_error(error):
                    message = one.message if isinstance(one, FieldError) else f"{key}: {one.message}"
                    place = one.place if one.place.line else Place("", entry.line_of(key))
                    errors.append(UserError(message, one.hint, file=place.file, line=place.line))
        raise_all(errors)

    def over(self, base: "Fields") -> "Fields":
        """Return these defaults, with those of `base` that they do not replace."""
        variables = {name: value for name, value in base.known.get("vars", {}).items() if name not in self.strays}
        joined = {
            "vars": variables | self.known.get("vars", {}),
            "tags": base.known.get("tags", ()) + self.known.get("tags", ()),
        }
        result = Fields(Map(), self.builder)
        result.known = base.known | self.known | joined
        result.checks, result.strays = base.checks | self.checks, base.strays | self.strays
        return result

    def _read(self, key: str, value: Any) -> None:
        if key in KINDS:  # the commonest fields need no look for typos
            self.checks[key] = self.builder.build(key, value)
            return
        if key == "turns":
            if not is_null(value):
                self.known[key] = _turns(value, self.builder)
            return
        if key in _READERS:
            if not is_null(value):
                self.known[key] = _READERS[key](value)
            elif key == "query" and isinstance(value, Typed):
                self.known[key] = value.text
            return
        refuse_typo(key)
        if is_check(key):
            self.checks[key] = self.builder.build(key, value)
        else:
            self.strays[key] = _without_checks(value)


def config_defaults(config: "Config", builder: CheckBuilder) -> Fields:
    """Read the config's [defaults]: a suite's own over those at the top."""
    defaults = Fields(Map(), builder)
    for table in config.defaults:
        entry = Map(table.line_of("defaults"))
        for key, value in table.values.items():
            entry.lines[key] = table.line_of(key)
            entry[key] = as_parsed(value, entry.lines[key])
        with located(table.file, entry.line):
            defaults = Fields(entry, builder).over(defaults)
    return defaults


def _without_chat(entry: Map, defaults: Fields) -> Map:
    """Turn an entry's list of messages, if it has one, into the history and the query."""
    has_query = "query" in entry or "turns" in entry or "query" in defaults.known or "turns" in defaults.known
    for key in _CHAT_KEYS[:1] if has_query else _CHAT_KEYS:
        if isinstance(entry.get(key), list):
            from prompt_regress.project.cases import chats

            if chats.is_chat(entry[key]):
                is_judged = entry["judge"] if "judge" in entry else defaults.checks.get("judge")
                return chats.as_history_and_query(entry, key, bool(is_judged) and not is_null(is_judged))
    return entry


def _with_material(turn: Turn, variables: dict[str, Any]) -> Turn:
    checks = (
        c._replace(expected=with_material(c.expected, variables)) if c.field == "judge" else c for c in turn.checks
    )
    return turn._replace(checks=tuple(checks))


def derived_id(input_digest: str) -> str:
    return DERIVED_ID + input_digest[:10]


def read_case(entry: Map, defaults: Fields, file: str, default_category: str) -> Case:
    if not isinstance(entry.get("query"), str):
        entry = _without_chat(entry, defaults)
    own = Fields(entry, defaults.builder)
    known = defaults.known | own.known
    checks = tuple(filter(None, (defaults.checks | own.checks).values()))
    if "query" in known and "turns" in known:
        raise UserError("this case has both 'query' and 'turns'", "Make the query its first turn.", line=entry.line)
    turns: tuple[Turn, ...] = (Turn(known.get("query", ""), checks),)
    if known.get("turns"):
        *earlier, last = known["turns"]
        own_fields = {check.field for check in last.checks} - own.checks.keys()  # a turn overrides the defaults
        checks = tuple(check for check in checks if check.field not in own_fields)
        turns = (*earlier, last._replace(checks=last.checks + checks))
    if not all(turn.query.strip() for turn in turns):
        usual = ("input", "user_input", "question", "prompt", "text", "user")
        other = next((key for key in usual if key in own.strays), None)
        hint = (
            f"Rename {other!r} to 'query', or put query = \"{other}\" under [columns] in the config."
            if other
            else "Give it one, or remove it. In YAML, quote a query that starts with '#'."
        )
        raise UserError("this case has no query", hint, line=entry.line)
    late_checks = ((defaults.strays | own.strays).get(name) not in (None, "") for name in LATE_CHECKS)
    if not (checks or any(turn.checks for turn in turns) or any(late_checks) or known.get("skip")):
        hint = "Add one, such as expected_intent, expected_patterns or must_not_contain, or `compare: true`."
        raise NoCheck("this case has no check", hint, line=entry.line)

    variables = defaults.strays | defaults.known.get("vars", {}) | own.strays | own.known.get("vars", {})
    if "judge" in [check.field for turn in turns for check in turn.checks]:
        turns = tuple(_with_material(turn, variables) for turn in turns)
    history = known.get("history", ())
    source = input_digest(turns, variables, history)
    return Case(
        id=known.get("id") or derived_id(source),
        category=unicodedata.normalize("NFC", known.get("category") or default_category),
        turns=turns,
        vars=variables,
        history=history,
        input_digest=source,
        place=Place(file, entry.line),
        name=known.get("name", ""),
        failure_mode=known.get("failure_mode", ""),
        tags=tuple(dict.fromkeys(defaults.known.get("tags", ()) + own.known.get("tags", ()))),
        metadata=known.get("metadata"),
        skip=known.get("skip", ""),
        strays=(*defaults.strays, *own.strays),
    )
