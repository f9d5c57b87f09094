"""The difference between the requests of two states of an application, as changes that can be undone in the relay."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from prompt_regress.analysis.blame.edit import Change, align, words_of
from prompt_regress.domain import Code, Outcome, Result, Rewrite, Sent
from prompt_regress.errors import UserError
from prompt_regress.files.tree import Tree
from prompt_regress.gate.sent_requests import answered_pairs, requests_of

_MIN_WORDS = 3  # that a line of a template must share with a line of a request
_MIN_SHARE = 0.6
_MIN_ID_LENGTH = 8  # a shorter id of a tool call could be any other text too
_PLACEHOLDER = re.compile(r"\$?\{+[^{}]*\}+|\\n")


def request_changes(reference: Result, candidate: Result, ids: Collection[str] | None = None) -> list[Rewrite]:
    """Return a rewrite that undoes each change.

    A line that both sides send somewhere is no change: the app only took another path.
    """
    pairs = answered_pairs(reference, candidate)
    sent_before, sent_now = (
        {line for pair in pairs for sent in requests_of(pair[side]) for line in _lines(sent)} for side in (0, 1)
    )
    settings_now = {sent.settings for _, after in pairs for sent in requests_of(after)}
    rewrites: dict[Rewrite, None] = {}
    compared: set[tuple[str, str]] = set()
    for before, after in pairs:
        if ids is None or after.case.id in ids:
            for old, new in _comparable_texts(before, after):
                if old != new and (old, new) not in compared:
                    compared.add((old, new))
                    rewrites |= dict.fromkeys(_line_changes(old, new, sent_before, sent_now))
            for old_sent, new_sent in zip(requests_of(before), requests_of(after), strict=False):
                if old_sent.settings not in settings_now:
                    rewrites |= dict.fromkeys(_param_changes(old_sent, new_sent))
    return list(rewrites)


def changed_files(old: Code, new: Code) -> list[str]:
    return sorted({file.path for file in set(old.sources) ^ set(new.sources)})


class RequestEdit:
    def __init__(self, reference: Result, candidate: Result, ids: Collection[str], tree: Tree) -> None:
        old, new = reference.side.version.subject, candidate.side.version.subject
        assert isinstance(new, Code)
        self.code = new
        changed = changed_files(old, new) if isinstance(old, Code) else [file.path for file in new.sources]
        sources = SourceLines(tree, changed)
        # One line of a template makes another line in each case's request.
        groups: dict[object, list[tuple[Rewrite, Change]]] = {}
        for rewrite in request_changes(reference, candidate, ids):
            change = _as_change(rewrite, sources, changed)
            groups.setdefault((change.file, change.line) if change.line else rewrite, []).append((rewrite, change))
        self.steps = [[group[0][1]] for group in groups.values()]
        self._rewrites = [[rewrite for rewrite, _ in group] for group in groups.values()]

    def without(self, steps: Collection[int]) -> Code:
        # Lines are put back first, while those that they follow are still there; the last first, to keep their order.
        rewrites = [rewrite for step in sorted(steps) for rewrite in self._rewrites[step]]
        put_back = [rewrite for rewrite in reversed(rewrites) if rewrite.old is None and not rewrite.param]
        others = [rewrite for rewrite in rewrites if rewrite not in put_back]
        return self.code._replace(rewrites=(*put_back, *others))


def _lines(sent: Sent) -> list[str]:
    return [*sent.system.split("\n"), *sent.rest.split("\n")]


def _comparable_texts(before: Outcome, after: Outcome) -> Iterator[tuple[str, str]]:
    """Pair the texts of both sides' requests.

    Once the model has answered otherwise, the messages differ because of that, and only the system texts count.
    """
    steps = ([step for reply in outcome.transcript for step in reply.steps if step.sent] for outcome in (before, after))
    has_diverged = False
    ids: dict[str, str] = {}  # a provider draws them anew for each call, and some apps quote them in their messages
    for old, new in zip(*steps, strict=False):
        assert old.sent and new.sent
        yield old.sent.system, new.sent.system
        if not has_diverged:
            old_rest = old.sent.rest
            for old_id, new_id in ids.items():
                old_rest = old_rest.replace(old_id, new_id)
            yield old_rest, new.sent.rest
        has_diverged = has_diverged or old.reply.text != new.reply.text
        calls = zip(old.reply.calls, new.reply.calls, strict=False)
        ids |= {was.id: now.id for was, now in calls if len(was.id) >= _MIN_ID_LENGTH}


def _line_changes(old: str, new: str, sent_before: set[str], sent_now: set[str]) -> Iterator[Rewrite]:
    anchor = None
    for was, now in align(old.split("\n"), new.split("\n")):
        is_gone = bool(was and was.strip()) and was not in sent_now
        is_new = bool(now and now.strip()) and now not in sent_before
        if is_new:
            yield Rewrite(now, was if is_gone else None)
        elif is_gone:
            yield Rewrite(None, was, after=anchor)
        anchor = now if now and now.strip() else anchor


def _param_changes(old: Sent, new: Sent) -> Iterator[Rewrite]:
    before, after = json.loads(old.settings), json.loads(new.settings)
    for name in {**before, **after}:
        if _without_descriptions(before.get(name), name) != _without_descriptions(after.get(name), name):
            now, was = (json.dumps(values[name]) if name in values else None for values in (after, before))
            yield Rewrite(now, was, param=name)


def _without_descriptions(value: Any, name: str) -> str:
    """Serialise a param without the descriptions of tools, each of which is a change of its own."""
    text = json.dumps(value)
    return re.sub(r'"description": "(?:[^"\\]|\\.)*"', "", text) if name == "tools" else text


def _as_change(rewrite: Rewrite, sources: "SourceLines", changed: list[str]) -> Change:
    was, now = rewrite.new, rewrite.old
    if rewrite.param:
        file, line = sources.find_word(rewrite.param)
        was, now = (None if text is None else f"{rewrite.param}: {text}" for text in (was, now))
    else:
        file, line = sources.find(now) if now else ("", 0)
    return Change(was and was.strip(), now and now.strip(), line, file or (changed[0] if len(changed) == 1 else ""))


class SourceLines:
    def __init__(self, tree: Tree, paths: list[str]) -> None:
        self.lines: list[tuple[str, int, str]] = []
        for path in paths:
            with suppress(UserError):  # it is gone, or is no text
                self.lines += [(path, n, line) for n, line in enumerate(tree.text(path).split("\n"), 1)]

    @cached_property
    def _own_words(self) -> list[list[str]]:
        return [words_of(_PLACEHOLDER.sub(" ", line)) for _, _, line in self.lines]

    def find_word(self, word: str) -> tuple[str, int]:
        return next(((path, n) for path, n, line in self.lines if re.search(rf"\b{re.escape(word)}\b", line)), ("", 0))

    def find_exactly(self, sent: str) -> tuple[str, int]:
        text = sent.strip()
        return min(((len(line), path, n) for path, n, line in self.lines if text in line), default=(0, "", 0))[1:]

    def find(self, sent: str) -> tuple[str, int]:
        """Find the line that has this text, or else the one that would give it with its placeholders filled."""
        if (exact := self.find_exactly(sent))[1]:
            return exact
        words, best = set(words_of(sent)), (0, "", 0)
        for (path, n, _), own in zip(self.lines, self._own_words, strict=True):
            shared = sum(word in words for word in own)
            is_like = shared >= _MIN_SHARE * min(len(own), len(words)) and shared >= min(_MIN_WORDS, len(own))
            if is_like and shared > best[0]:
                best = (shared, path, n)
        return best[1:]
