"""What the requests that code made say about an edit of that code."""

import json

from prompt_regress.domain import App, Code, Outcome, Result, Sent


def requests_of(outcome: Outcome) -> list[Sent]:
    return [step.sent for reply in outcome.transcript for step in reply.steps if step.sent]


def answered_pairs(reference: Result, candidate: Result) -> list[tuple[Outcome, Outcome]]:
    pairs = ((reference.outcomes[id], after) for id, after in candidate.outcomes.items() if id in reference.outcomes)
    return [(a, b) for a, b in pairs if a.is_answered and b.is_answered]


def same_requests(reference: Result, candidate: Result) -> bool:
    """Tell whether both sides made the same requests, in any order, since an app may make several at once."""
    return all(sorted(requests_of(a)) == sorted(requests_of(b)) for a, b in answered_pairs(reference, candidate))


def same_model_replies(reference: Result, candidate: Result) -> bool:
    return all(_said(a, reference) == _said(b, candidate) for a, b in answered_pairs(reference, candidate))


def differ_by_code_alone(reference: Result, candidate: Result) -> bool:
    """Tell whether the model's requests and replies are the same. Then no flip is chance, and none needs sampling."""
    if not (isinstance(reference.side.version.subject, Code) and isinstance(candidate.side.version.subject, Code)):
        return False
    return same_requests(reference, candidate) and same_model_replies(reference, candidate)


def overridden_changes(reference: Result, candidate: Result) -> list[str]:
    """List the app's own settings that changed, but never reach the model since the target replaces them."""
    target = candidate.side.target
    names = [*(["model"] if "model" in target.settings else []), *target.params] if target.override else []
    pairs = answered_pairs(reference, candidate) if names else []
    before, after = ({sent.settings for pair in pairs for sent in requests_of(pair[side])} for side in (0, 1))

    def values(name: str, settings: set[str]) -> set[str]:
        return {json.dumps(json.loads(text).get(name)) for text in settings}

    return [name for name in names if before and not values(name, after) <= values(name, before)]


def _said(outcome: Outcome, result: Result) -> list[str]:
    if isinstance(result.side.version.subject, App):
        return sorted(step.reply.text for reply in outcome.transcript for step in reply.steps)
    return [reply.text for reply in outcome.transcript]
