"""Tell whether an edit keeps a changed line of one that was blocked, also with a word or a full stop added."""

import json
import re
from collections.abc import Iterable

from prompt_regress.domain import Code, Result, identity_of
from prompt_regress.gate.steps import steps_of

Change = frozenset[str]  # the words that a changed line brings, or those that it takes away after a minus

_KEPT = 2 / 3
_MOST_CHANGES = 200


def changes_of(reference: Result, candidate: Result) -> tuple[list[Change], list[Change]]:
    """Return what the edit is known by, and all that it may have in common with another.

    It is known by what it adds, since any rewording of a line takes the former wording away.
    """
    old, new = _lines(reference), _lines(candidate)
    added, removed = ([_words(line) for line in sorted(ours - theirs)] for ours, theirs in ((new, old), (old, new)))
    come, gone = frozenset[str]().union(*added), frozenset[str]().union(*removed)
    brought = [words - gone for words in added if words - gone]
    taken = [frozenset(f"-{word}" for word in words - come) for words in removed if words - come]
    known_by = brought or taken or list(filter(None, added))
    return known_by[:_MOST_CHANGES], [*added, *taken]


def keeps(blocked: Iterable[Change], changes: list[Change]) -> bool:
    return any(len(former & change) >= _KEPT * len(former) for former in blocked for change in changes)


def _words(line: str) -> Change:
    return frozenset(re.findall(r"\w+", line.casefold()))


def _lines(result: Result) -> set[str]:
    prompt = result.side.version.template
    texts = [message.text for message in prompt.messages] + [text for _, _, text in prompt.includes]
    texts += [identity_of(result.side), *map(json.dumps, [*prompt.tools, *prompt.params.items()])]
    if isinstance(result.side.version.subject, Code):
        steps = (step for outcome in result.outcomes.values() for step in steps_of(outcome))
        texts += {text for step in steps for text in (step.prompt, step.sent.settings, *step.tools)}
    return {line for text in texts for line in text.splitlines()}


def has_landed(blocked: Iterable[Change], reference: Result) -> bool:
    """Tell whether what ships has a line of a blocked edit, as it does once that was approved."""
    return keeps(blocked, [_words(line) for line in _lines(reference)])
