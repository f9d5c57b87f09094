"""Confirm, correct or drop the cases that `import`, `audit` and `coverage` wrote."""

from collections import Counter
from contextlib import suppress
from typing import Any

from prompt_regress.checks import CALL_CHECKS, is_check
from prompt_regress.checks.answer import spelling
from prompt_regress.cli import console
from prompt_regress.domain import UNREVIEWED, Case, Outcome, Side
from prompt_regress.engine.engine import Engine
from prompt_regress.errors import UserError
from prompt_regress.formats import yaml
from prompt_regress.formats.values import as_list, verbatim
from prompt_regress.project.cases.editing import WrittenCase

_KEYS = {"y": "confirmed", "c": "corrected", "d": "dropped", "s": "skipped", "q": ""}


def walk_through_cases(cases: list[Case], side: Side, engine: Engine) -> None:
    """Ask about each case, and write each answer at once, so that the walk can be left at any time."""
    outcomes, done = engine.runner.run([side], cases)[0].outcomes, Counter[str]()
    with suppress(EOFError):
        for number, case in enumerate(cases, 1):
            console.say(f"[{number}/{len(cases)}] {case.id} in {case.category}", "strong")
            try:
                if not (action := _decide(WrittenCase(engine.suite, case), outcomes[case.id])):
                    break
                done[action] += 1
            except UserError as error:
                console.show_error(error)
            console.say("")
    left = len(cases) - (done.total() - done["skipped"])
    counts = ", ".join(f"{done[action]:,} {action}" for action in ("confirmed", "corrected", "dropped"))
    console.say(f"{counts}; {left:,} still unreviewed. Next: {engine.options.command(engine.options.after_an_edit)}")


def _decide(written: WrittenCase, outcome: Outcome) -> str:
    _show(written.fields, outcome)
    while (
        key := console.ask("Is this right? [y]es, [c]orrect it, [d]rop it, [s]kip or [q]uit:")[:1].lower()
    ) not in _KEYS:
        pass
    if key == "d":
        written.drop()
    elif key in "yc":
        if UNREVIEWED not in (tags := as_list(written.fields.get("tags"))):
            raise written.refusal  # the tag comes from defaults
        changes = _corrections(written.fields) if key == "c" else {}
        written.change(changes | {"tags": [tag for tag in tags if tag != UNREVIEWED]})
    return _KEYS[key]


def _checks(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if is_check(key) or key in CALL_CHECKS}


def _show(fields: dict[str, Any], outcome: Outcome) -> None:
    say, case = console.say_labelled, outcome.case
    for message in case.history:
        say(message.role, message.text or spelling(message.calls), "faint")
    for name, value in case.vars.items():
        say(name, spelling(value)[:500], "faint")
    say("query", case.query)
    expected = [f"{key}: {spelling(value)}" for key, value in _checks(fields).items()]
    say("expects", "\n".join(expected) or "what the config's [defaults] ask for")
    if outcome.status != "error":
        say("reply now", outcome.reply, "faint")
        say("result", "\n".join(f"{one.check}: {one.message}" for one in outcome.failures) or "pass", "faint")


def _corrections(fields: dict[str, Any]) -> dict[str, Any]:
    """Ask for new values of the checks. A category that was named after the label follows it."""
    changes: dict[str, Any] = {}
    for key, old in (_checks(fields) or {"query": fields["query"]}).items():
        if key == "expected_fields" and isinstance(old, dict):
            changes[key] = {path: _new_value(path, value) for path, value in old.items()}
            pairs = list(zip(old.values(), changes[key].values(), strict=True))
        else:
            changes[key] = _new_value(key, old)
            pairs = [(old, changes[key])]
        for was, new in pairs:
            if "category" in fields and was == fields["category"]:
                changes["category"] = new
    return changes


def _new_value(name: str, old: Any) -> Any:
    typed = console.ask(f"  {name} (Enter keeps {spelling(old)[:60]}):")
    if not typed or isinstance(old, str):
        return typed or old
    return verbatim(yaml.loads_located(typed))
