"""What the checks said of a true reply, kept beside the recording in which its secrets are redacted."""

import json
from collections.abc import Callable
from typing import Any

from prompt_regress.checks import content_of, form
from prompt_regress.checks.answer import CheckBroke, read_answer
from prompt_regress.domain import Answer, Case, Check, Reply, digest
from prompt_regress.errors import UserError
from prompt_regress.store.keys import review_key
from prompt_regress.targets.recorder import Recorder

_Test = Callable[[Any, Answer], str | None]


class NeedsTrueReply(Exception):
    """The check has never seen this reply as it came."""


class KeptResults(Recorder[str, Reply]):
    """A recorder of checks' results. Each is one word, since a check's message may quote a part of the secret."""

    def problem(self, case: Case, check: Check, test: _Test, answer: Answer) -> tuple[str | None, form.Form | None]:
        """Return what is wrong with the true reply, in words that are safe to show, and whether only its form is."""
        names = [part.redaction.names for reply in answer.replies for part in reply.parts if part.redaction]
        about = [review_key(case, answer.replies)[1], names, case.vars, check.field, content_of(check)]
        key = f"{digest(json.dumps(about, default=_spelled))}-checks.0"
        self.former_keys.add(key)  # so that tidying keeps it
        result = kept = self._find(key, case)
        # In a replay this machine's secrets may be others, so what is kept counts for more.
        if not kept or any(reply.called for reply in answer.replies):
            result = _result_of(check, test, answer) or kept
        if not result:
            raise NeedsTrueReply
        if result != kept:
            self._keep(key, case, result)
        if result == "pass":
            return None, None
        hidden = f"{check.field} fails on the part of the reply that is shown as [redacted]"
        return test(check.expected, answer) or hidden, result if result in form.CAUSES else None

    def _find(self, key: str, case: Case) -> str | None:
        for store in self.stores:
            if isinstance(record := store.find([key]).get(key), Reply):
                if not store.is_committed and store is not self.stores[0]:
                    self._keep(key, case, record.prose)
                return record.prose
        return None

    def _keep(self, key: str, case: Case, result: str) -> None:
        if self.mode.calls:
            self.stores[0].add({"case": case.id, "key": key}, Reply(result))


def _result_of(check: Check, test: _Test, shown: Answer) -> str | None:
    """Run the check on the true replies, if this command has seen them."""
    replies = tuple(filter(None, (reply.unredacted() for reply in shown.replies)))
    if len(replies) < len(shown.replies):
        return None
    try:
        answer = read_answer(replies[-1].text, shown.request, replies)
        return (form.wrong_form(check, answer) or "fail") if test(check.expected, answer) else "pass"
    except (CheckBroke, UserError):
        test(check.expected, shown)  # if it breaks here too, its message holds no secret
        raise CheckBroke("the check broke on the part of the reply that is shown as [redacted]") from None


def _spelled(value: Any) -> Any:
    """Describe a part of a check that is no JSON, in the same way on every machine."""
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    return [value.pattern, value.flags] if hasattr(value, "pattern") else repr(value)
